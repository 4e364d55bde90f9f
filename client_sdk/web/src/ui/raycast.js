/**
 * Finds the widgets under a point, in the coordinates of their space.
 *
 * Each widget caches a box around its subtree, and one with many children sorts them into a grid
 * of buckets. Both are built on demand, so a frame with no pointer in it pays for neither.
 */

import { Buckets, contains, enclose, unapply, union } from "./geometry.js";
import { localBox } from "./layout.js";
import { lineage } from "./widget.js";

/** @import {Box} from "./geometry.js" */
/** @import {Widget} from "./widget.js" */

const FEW = 16; // children that are quicker to scan than to index

/**
 * A box around all that a subtree draws or can be hit on, without the layers inside.
 * @type {(widget: Widget) => Box}
 */
export function bounds(widget) {
  if (widget._bounds) return widget._bounds;
  let box = enclose(widget._matrix, localBox(widget));
  if ("raycast_padding" in widget.props) {
    box = union(box, enclose(widget._matrix, localBox(widget, "raycast_padding")));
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
  if (widget.children.length > FEW && !widget._buckets) {
    const members = widget._members();
    widget._buckets = new Buckets(bounds(widget), members, members.map(bounds));
  }
  const near = widget._buckets?.at(x, y) ?? widget._members();
  for (let i = near.length - 1; i >= 0; i--) {
    if (reaches(near[i], x, y)) yield* hitsIn(near[i], x, y);
  }
  if (isHit(widget, x, y)) yield widget;
}

/** @type {(widget: Widget, x: number, y: number) => boolean} */
export function isHit(widget, x, y) {
  return isExposed(widget, x, y) && widget._covers(x, y);
}

/**
 * Test one widget: its own rectangle, then the filters on it and above it in its layer.
 * @param {Widget} widget
 * @param {number} x
 * @param {number} y
 */
export function isExposed(widget, x, y) {
  const local = unapply(widget._matrix, x, y);
  if (!local || !contains(localBox(widget, "raycast_padding"), local[0], local[1])) return false;
  if (widget._culled || !isTarget(widget)) return false;
  if (widget._clip && !contains(widget._clip, x, y)) return false;
  const line = lineage(widget);
  if (widget._reversed && !line.some((each) => each.props.hit_reversed)) return false;
  let grouped = true;
  for (const each of line) {
    if (grouped && each.props.blocks_raycasts === false) return false;
    grouped &&= !each.props.ignore_parent_groups;
    if (!passes(each, x, y, each === widget)) return false;
    if (each._layer === each) break;
  }
  return true;
}

/** @param {Widget} widget */
function isTarget(widget) {
  return Boolean(widget.props.raycast ?? widget._blocksPointer);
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
  if (!local || (mask && !contains(localBox(widget), local[0], local[1]))) return false;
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
