/** Widgets that lay their children out. */

import { equal } from "../../values/equality.js";
import { Scope } from "../bindings.js";
import { compareLists } from "../geometry.js";
import { arrangeGrid, gridSize } from "../grid.js";
import { Need } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { numbered } from "../nodes/node.js";
import { reconcile } from "../reconcile.js";
import { SPACING } from "../theme.js";
import { Widget } from "../widget.js";

/** @import {Node, Props} from "../nodes/node.js" */

export class Column extends Widget {
  /** @returns {Props} */
  get defaults() {
    return { spacing: SPACING };
  }

  get _mainAxis() {
    return this.props.horizontal ? 0 : 1;
  }
}

export class Row extends Column {
  get defaults() {
    return { spacing: SPACING, horizontal: true };
  }
}

export class Panel extends Column {
  get defaults() {
    return { spacing: 10, padding: 16, color: "panel", radius: 12, border: 1 };
  }
}

export class Spacer extends Widget {
  /** @param {number} axis */
  contentSize(axis) {
    return new Need(0, 0, this.parent?._mainAxis === axis ? 1 : 0);
  }
}

export class Grid extends Widget {
  get defaults() {
    return { spacing: SPACING };
  }

  get _controlsChildren() {
    return true;
  }

  get _hugs() {
    return !("cell" in this.props);
  }

  /** @param {number} axis */
  contentSize(axis) {
    return gridSize(this, axis);
  }

  /** @param {number} axis */
  _arrange(axis) {
    arrangeGrid(this, axis);
  }
}

/** Repeats its one child for each element. A row follows its element when the order changes. */
export class List extends Column {
  get role() {
    return "list";
  }

  /** @param {number} axis */
  contentSize(axis) {
    return this.props.columns ? gridSize(this, axis) : super.contentSize(axis);
  }

  /** @param {number} axis */
  _arrange(axis) {
    if (this.props.columns) arrangeGrid(this, axis);
    else super._arrange(axis);
  }

  /** @param {readonly Node[]} nodes */
  _adopt([node]) {
    const rows = node ? this.#rows() : [];
    const names = numbered(rows.map((row) => `${node.type}:${this.#key(row)}`));
    reconcile(this, names, Array(rows.length).fill(node), (index, child) => {
      const { item, handle } = rows[index];
      if (!child) return rows[index];
      if (!equal(child._scope.item, item)) {
        Object.assign(child._scope, { item, handle });
        this.tree._bindings.outdate(child.walk());
      }
      return child._scope;
    });
  }

  #rows() {
    const { items, sort_by: sortBy, descending, limit } = this.props;
    const { entity } = this._scope;
    /** @type {Scope[]} */
    let rows = [];
    if (items instanceof Map) {
      rows = Array.from(items, ([key, value]) => new Scope(entity, { key, value }, key));
    } else if (Array.isArray(items) || items instanceof Set) {
      const present = [...items].filter((item) => this.#follow(item, "") !== null);
      rows = present.map((item) => new Scope(entity, item, item));
      if (items instanceof Set) rows = this.#sorted(rows, "", 1);
    }
    if (sortBy !== undefined) rows = this.#sorted(rows, sortBy, descending ? -1 : 1);
    else if (descending) rows.reverse();
    return rows.slice(0, limit);
  }

  /** @type {(item: unknown, path: string) => unknown} */
  #follow(item, path) {
    return this.tree._bindings.follow(this, item, path ? path.split(".") : []);
  }

  /** @type {(rows: Scope[], path: string, direction: number) => Scope[]} */
  #sorted(rows, path, direction) {
    return rows
      .map((row) => ({ row, rank: this.#rank(this.#follow(row.item, path)) }))
      .sort((a, b) => direction * compareLists(a.rank, b.rank))
      .map(({ row }) => row);
  }

  /** @param {unknown} given Nothing is first, then numbers and entities, then text by code point. */
  #rank(given) {
    const value = this.tree._host.entityId(given) ?? given;
    if (isNumber(value)) return [1, value];
    return value === null
      ? [0]
      : [2, ...Array.from(toText(value), (char) => char.codePointAt(0) ?? 0)];
  }

  /** @param {Scope} row Elements that cannot be told apart, such as Structs, match by position. */
  #key(row) {
    const by = this.props.key_by;
    const key = by === undefined ? row.handle : this.#follow(row.item, by);
    const entity = this.tree._host.entityId(key);
    return entity === null ? toText(key) : `#${entity}`;
  }
}
