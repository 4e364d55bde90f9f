/**
 * Finds the widgets under a point, in the coordinates of their space.
 *
 * Each widget caches a box around its subtree, and one with many children sorts them into a grid
 * of buckets. Both are built on demand, so a frame with no pointer in it pays for neither.
 */

import { AXES, clamp, contains, enclose, unapply, union } from "./geometry.js";

/** @import {Box} from "./geometry.js" */
/** @import {Widget} from "./widget.js" */

const FEW = 16; // children that are quicker to scan than to index

/**
 * A box around all that a subtree draws or can be hit on, without the layers inside.
 * @param {Widget} widget
 * @returns {Box}
 */
export function bounds(widget) {
  if (widget._bounds) return widget._bounds;
  let box = enclose(widget._matrix, widget._localBox());
  if ("raycast_padding" in widget.props) {
    box = union(box, enclose(widget._matrix, widget._localBox("raycast_padding")));
  }
  for (const child of widget._members()) box = union(box, bounds(child));
  widget._bounds = box;
  return box;
}

/**
 * Could anything in the subtree be hit at this point?
 * @param {Widget} widget
 * @param {number} x
 * @param {number} y
 */
export function reaches(widget, x, y) {
  const box = bounds(widget);
  return box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];
}

/**
 * Yield the hits in a subtree, front to back.
 * @param {Widget} widget
 * @param {number} x
 * @param {number} y
 * @returns {Generator<Widget, void>}
 */
export function* hitsIn(widget, x, y) {
  if (widget.children.length > FEW)
    widget._buckets ??= new Buckets(bounds(widget), widget._members());
  const near = widget._buckets?.at(x, y) ?? widget._members();
  for (let i = near.length - 1; i >= 0; i--) {
    if (reaches(near[i], x, y)) yield* hitsIn(near[i], x, y);
  }
  if (isHit(widget, x, y)) yield widget;
}

/**
 * Test one widget: its own rectangle, then the filters on it and above it in its layer.
 * @param {Widget} widget
 * @param {number} x
 * @param {number} y
 */
export function isHit(widget, x, y) {
  const local = unapply(widget._matrix, x, y);
  if (!local || !contains(widget._localBox("raycast_padding"), local[0], local[1])) return false;
  if (widget._culled || !isTarget(widget)) return false;
  if (widget._clip && !contains(widget._clip, x, y)) return false;
  const lineage = widget._lineage();
  if (widget._reversed && !lineage.some((each) => each.props.hit_reversed)) return false;
  let grouped = true;
  for (const each of lineage) {
    if (grouped && each.props.blocks_raycasts === false) return false;
    grouped &&= !each.props.ignore_parent_groups;
    if (!passes(each, x, y, each === widget)) return false;
    if (each._layer === each) break;
  }
  return true;
}

/** @param {Widget} widget */
function isTarget(widget) {
  return Boolean(widget.props.raycast ?? widget._solid);
}

/**
 * @param {Widget} widget
 * @param {number} x
 * @param {number} y
 * @param {boolean} isCandidate
 */
function passes(widget, x, y, isCandidate) {
  const { mask, raycast_filter: filter, alpha_threshold: threshold = 0 } = widget.props;
  if (!(mask || filter || threshold > 0)) return true;
  const local = unapply(widget._matrix, x, y);
  if (!local || (mask && !contains(widget._localBox(), local[0], local[1]))) return false;
  if (threshold > 0 && (isCandidate || (mask && isTarget(widget)))) {
    if (threshold > 1 || widget._alphaAt(local[0], local[1]) < threshold) return false;
  }
  try {
    return typeof filter !== "function" || Boolean(filter(local[0], local[1]));
  } catch (error) {
    console.error(`thinkwheel: the raycast filter of ${widget} failed`, error);
    return false;
  }
}

/** A grid over a box, with cells about as large as the average child. */
export class Buckets {
  /** @type {Map<number, Widget[]>} */
  #cells = new Map();
  #box;
  #counts;

  /**
   * @param {Box} box
   * @param {Widget[]} children
   */
  constructor(box, children) {
    const boxes = children.map(bounds);
    const cells = AXES.map((axis) => {
      const total = boxes.reduce((sum, each) => sum + Math.max(0, each[axis + 2] - each[axis]), 0);
      const fitting = total ? ((box[axis + 2] - box[axis]) * boxes.length) / total : 1;
      return Math.ceil(clamp(fitting, 1, boxes.length));
    });
    // Small children far apart would ask for far more cells than there are children.
    const excess = Math.sqrt(Math.max(1, (cells[0] * cells[1]) / (4 * boxes.length + 1)));
    this.#box = box;
    this.#counts = cells.map((count) => Math.ceil(count / excess));
    for (const child of children) {
      const [left, top, right, bottom] = bounds(child).map((edge, i) => this.#index(i % 2, edge));
      for (let row = top; row <= bottom; row++) {
        for (let column = left; column <= right; column++) {
          const key = row * this.#counts[0] + column;
          if (!this.#cells.get(key)?.push(child)) this.#cells.set(key, [child]);
        }
      }
    }
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  at(x, y) {
    return this.#cells.get(this.#index(1, y) * this.#counts[0] + this.#index(0, x)) ?? [];
  }

  /**
   * @param {number} axis
   * @param {number} value
   */
  #index(axis, value) {
    const [low, high, count] = [this.#box[axis], this.#box[axis + 2], this.#counts[axis]];
    return high > low ? Math.floor(clamp(((value - low) / (high - low)) * count, 0, count - 1)) : 0;
  }
}
