/** Widgets that lay their children out. */

import { arrangeGrid, gridSize } from "../grid.js";
import { Need } from "../layout.js";
import { handleOf } from "../nodes/bindings.js";
import { toText } from "../nodes/formatting.js";
import { numbered } from "../nodes/node.js";
import { readerFor, repeat } from "../reconcile.js";
import { SPACING } from "../theme.js";
import { mainAxisOf, Widget } from "../widget.js";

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
    return new Need(0, 0, this.parent && mainAxisOf(this.parent) === axis ? 1 : 0);
  }
}

export class Grid extends Widget {
  get defaults() {
    return { spacing: SPACING };
  }

  get _controlsChildren() {
    return true;
  }

  get _dependsOnContent() {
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
    const { items, sort_by: sortBy, descending, limit, key_by: keyBy } = this.props;
    const reader = readerFor(this);
    const elements = node ? reader.elements(items, sortBy, descending, limit) : [];
    const path = keyBy ? keyBy.split(".") : [];
    // Elements that cannot be told apart, such as Structs, are matched by position.
    const names = elements.map((element) => {
      const key = keyBy === undefined ? handleOf(element) : reader.follow(element, path);
      const entity = reader.world.entityId(key);
      return `${node.type}:${entity === null ? toText(key) : `#${entity}`}`;
    });
    repeat(this, node, numbered(names), elements);
  }
}
