/** A List: one row for each element, or with `lazy` for each element in view. */

import { equal } from "../../values/equality.js";
import * as dirty from "../dirty.js";
import { pair } from "../geometry.js";
import { arrangeGrid, gridSize } from "../grid.js";
import { flow, measure, Need, padding, put } from "../layout.js";
import { handleOf } from "../nodes/bindings.js";
import { toText } from "../nodes/formatting.js";
import { isPlainObject } from "../nodes/values.js";
import { readerFor, repeat } from "../reconcile.js";
import { contextOf, lineage, shownPart } from "../widget.js";
import { Column } from "./groups.js";
import { Lines, match } from "./rows.js";
import { ScrollView } from "./scroll_view.js";

/** @import {Node} from "../nodes/node.js" */
/** @import {Mark} from "./rows.js" */

/** Repeats its one child for each element. A row follows its element when the order changes. */
export class List extends Column {
  /** @type {unknown[]} */
  #elements = [];
  /**
   * By index, in the order of `children`. A row is known by its serial, wherever it moves.
   * @type {Map<number, {serial: number, mark: Mark}>}
   */
  #built = new Map();
  #serial = 0;
  /** @type {Lines | null} If it is lazy. */
  #lines = null;

  get role() {
    return "list";
  }

  get _watchesView() {
    return true;
  }

  get #columns() {
    return this.props.columns || 1;
  }

  get #axis() {
    return this.props.horizontal && !this.props.columns ? 0 : 1;
  }

  // Which rows there are

  /** @param {readonly Node[]} nodes */
  _adopt([node]) {
    const { items, sort_by: sortBy, descending, limit, lazy, reverse, columns } = this.props;
    const elements = node ? readerFor(this).elements(items, sortBy, descending, limit) : [];
    const everything = () => [...elements.keys()];
    this.#elements = elements;
    this.#lines = lazy ? (this.#lines ?? new Lines()) : null;
    if (!this.#lines) return this.#build(everything(), this.#follow(everything()));
    if (reverse && !columns) elements.reverse();
    this.#lines.setCount(Math.ceil(elements.length / this.#columns));
    dirty.layout(this);
    // A row in use is followed wherever its element has gone. Others need no such search.
    const inUse = this.#inUse();
    const hasMoved = inUse.some(
      (i) => i >= elements.length || !equal(this.#mark(i), this.#built.get(i)?.mark),
    );
    const kept = this.#follow(hasMoved ? everything() : this.#wanted(this.#lines, inUse));
    const stillInUse = [...kept].flatMap(([i, before]) => (inUse.includes(before) ? i : []));
    this.#build(this.#wanted(this.#lines, stillInUse), kept);
  }

  _viewMoved() {
    const [lines, axis] = [this.#lines, this.#axis];
    if (!lines) return;
    const [view, [start]] = [shownPart(this), padding(this, axis)];
    lines.lookAt(view[axis] - start, view[axis + 2] - start);
    const [wanted, built] = [this.#wanted(lines, this.#inUse()), [...this.#built.keys()]];
    if (equal(wanted, built)) lines.takeDrift();
    else this.#build(wanted, new Map(built.map((index) => [index, index])));
  }

  /** The indexes of the rows that have the focus, or are being dragged. */
  #inUse() {
    const { focus, scene } = contextOf(this);
    const around = [focus.selected ?? [], ...scene.dragOffsets.keys()].flat().flatMap(lineage);
    return [...this.#built.keys()].filter((_, n) => around.includes(this.children[n]));
  }

  /** @type {(lines: Lines, inUse: number[]) => number[]} */
  #wanted({ window: [start, stop] }, inUse) {
    const [columns, count] = [this.#columns, this.#elements.length];
    const whole = new Set([...range(start, stop), ...inUse.map((i) => Math.floor(i / columns))]);
    return [...whole]
      .sort((a, b) => a - b)
      .flatMap((line) => range(line * columns, Math.min((line + 1) * columns, count)));
  }

  /** @param {number[]} indexes */
  #follow(indexes) {
    const before = new Map(Array.from(this.#built, ([index, { mark }]) => [index, mark]));
    return match(before, new Map(indexes.map((index) => [index, this.#mark(index)])));
  }

  /**
   * `kept` gives the former index of each element that has a row already.
   * @type {(indexes: number[], kept: Map<number, number>) => void}
   */
  #build(indexes, kept) {
    const [before, [node]] = [this.#built, this.node.children];
    this.#built = new Map();
    for (const index of indexes) {
      const serial = before.get(kept.get(index) ?? -1)?.serial ?? ++this.#serial;
      this.#built.set(index, { serial, mark: this.#mark(index) });
    }
    const names = Array.from(this.#built.values(), ({ serial }) => `${node.type}:${serial}`);
    const elements = indexes.map((index) => this.#elements[index]);
    repeat(this, node, names, elements);
  }

  /** @type {(index: number) => Mark} */
  #mark(index) {
    const [element, { key_by: by }] = [this.#elements[index], this.props];
    if (by !== undefined)
      return this.#text(readerFor(this).follow(element, by ? by.split(".") : []));
    const handle = handleOf(element);
    if (handle !== element || contextOf(this).host.entityId(element) !== null)
      return this.#text(handle);
    const parts = handle instanceof Map ? [...handle.values()] : handle;
    if (!(Array.isArray(parts) || isPlainObject(parts))) return this.#text(handle);
    return Object.values(parts).map((part) => this.#text(part));
  }

  /** @param {unknown} value */
  #text(value) {
    const entity = contextOf(this).host.entityId(value);
    return entity === null ? toText(value) : `#${entity}`;
  }

  // Where they go

  /** @param {number} axis */
  contentSize(axis) {
    if (this.#lines && axis === this.#axis) {
      const length = this.#measure(this.#lines) + padding(this, axis)[1];
      return new Need(length, length);
    }
    return this.props.columns ? gridSize(this, axis) : super.contentSize(axis);
  }

  /** @param {number} axis */
  _arrange(axis) {
    const lines = axis === this.#axis ? this.#lines : null;
    if (this.props.columns) arrangeGrid(this, axis);
    else if (!lines) super._arrange(axis);
    if (!lines) return;
    this.#measure(lines);
    for (const { line, row } of this.#rowsByLine()) {
      const [start, end] = /** @type {number[]} */ (lines.spans.get(line));
      put(row, axis, padding(this, axis)[0] + start, end - start);
    }
    const drift = lines.takeDrift();
    const views = lineage(this).filter((each) => each instanceof ScrollView);
    views.find((view) => view.axes.includes(axis))?.keepUp(axis, drift);
    dirty.placement(this); // so that it looks again at what is in view
  }

  /** @param {Lines} lines */
  #measure(lines) {
    const [axis, shown, extents] = [this.#axis, new Set(flow(this)), new Map()];
    for (const { line, row } of this.#rowsByLine()) {
      const extent = shown.has(row) ? measure(row, axis).preferred : 0;
      extents.set(line, Math.max(extents.get(line) ?? 0, extent));
    }
    return lines.layOut(extents, pair(this.props.spacing)[axis]);
  }

  #rowsByLine() {
    const lines = Array.from(this.#built.keys(), (index) => Math.floor(index / this.#columns));
    return lines.map((line, n) => ({ line, row: this.children[n] }));
  }
}

/** @type {(start: number, stop: number) => number[]} */
function range(start, stop) {
  return Array.from({ length: stop - start }, (_, n) => start + n);
}
