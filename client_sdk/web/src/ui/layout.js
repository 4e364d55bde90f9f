/**
 * Sizes and positions. Everything here works on one axis: 0 is x and 1 is y.
 *
 * All widths are settled before any height, because wrapped text's height depends on its width.
 */

import { equal } from "../values/equality.js";
import { clamp, insets, pair, same } from "./geometry.js";

/** @import {Box, Point} from "./geometry.js" */
/** @import {Props} from "./nodes/node.js" */
/** @import {Widget} from "./widget.js" */

export const SIZE = Object.freeze(["width", "height"]);
export const POSITION = Object.freeze(["x", "y"]);
const [FIT, MIN, PREFERRED, MAX, FLEX, CONTROL, EXPAND] =
  "fit min preferred max flex control expand"
    .split(" ")
    .map((prefix) => SIZE.map((size) => `${prefix}_${size}`));
const UNFITTED = 100; // the size of a node that is given none, and told not to fit its content

/** @type {ReadonlyMap<string, Point>} */
const SIDES = new Map(
  Object.entries({
    "top-left": [0, 0],
    top: [0.5, 0],
    "top-right": [1, 0],
    left: [0, 0.5],
    center: [0.5, 0.5],
    right: [1, 0.5],
    "bottom-left": [0, 1],
    bottom: [0.5, 1],
    "bottom-right": [1, 1],
  }),
);
/** @type {ReadonlyMap<string, readonly number[]>} */
const FILLS = new Map(
  Object.entries({
    fill: [0, 0, 1, 1],
    "fill-top": [0, 0, 1, 0],
    "fill-bottom": [0, 1, 1, 1],
    "fill-left": [0, 0, 0, 1],
    "fill-right": [1, 0, 1, 1],
  }),
);
const CENTER = [0.5, 0.5];

/** What a node asks for along one axis. */
export class Need {
  constructor(min = 0, preferred = 0, flex = 0) {
    this.min = min;
    this.preferred = preferred;
    this.flex = flex;
  }
}

/** @type {(widget: Widget, axis: number) => Need} */
export function measure(widget, axis) {
  const known = widget._needs[axis];
  if (known) return known;
  const { props } = widget;
  const given = givenSize(props, axis);
  const own = given === null ? widget.contentSize(axis) : new Need(given, given);
  const least = override(props[MIN[axis]], own.min);
  const most = override(props[MAX[axis]], Infinity);
  const preferred = clamp(override(props[PREFERRED[axis]], own.preferred), least, most);
  const need = new Need(least, preferred, override(props[FLEX[axis]], own.flex));
  widget._needs[axis] = need;
  return need;
}

/**
 * @param {Props} props
 * @param {number} axis
 */
export function givenSize(props, axis) {
  const size = props[SIZE[axis]];
  return size === undefined || (props[FIT[axis]] ?? "none") !== "none" ? null : Math.max(0, size);
}

/**
 * @param {number | undefined} given
 * @param {number} otherwise
 */
function override(given, otherwise) {
  return given === undefined || given < 0 ? otherwise : given;
}

/**
 * The padding before the content, and the padding on both sides together.
 * @param {Widget} widget
 * @param {number} axis
 */
export function padding(widget, axis) {
  const sides = insets(widget.props.padding ?? 0);
  return [sides[axis], sides[axis] + sides[axis + 2]];
}

/** @param {Widget} widget */
export function alignment(widget, otherwise = "top-left") {
  return SIDES.get(widget.props.align ?? otherwise) ?? [0, 0];
}

/**
 * The lower anchor, the upper anchor and the pivot.
 * @type {(widget: Widget) => Point[]}
 */
export function anchors(widget) {
  const { props } = widget;
  const given = props.anchor_min ?? props.anchor_max;
  if (given) return [given, props.anchor_max ?? given, props.pivot ?? CENTER];
  const onScreen = widget.parent?._isScreen && !widget._isSpace;
  const name = props.anchor ?? widget._defaultAnchor ?? (onScreen ? "top-left" : "center");
  const [left, top, right, bottom] = FILLS.get(name) ?? insets(SIDES.get(name) ?? CENTER);
  return [[left, top], [right, bottom], props.pivot ?? [(left + right) / 2, (top + bottom) / 2]];
}

/**
 * Place a widget by its own anchors, in the padded rectangle of `parent` or at the origin.
 * @type {(widget: Widget, parent: Widget | null, axis: number) => void}
 */
export function anchor(widget, parent, axis) {
  const { props } = widget;
  const [before, padded] = parent ? padding(parent, axis) : [0, 0];
  const [lows, highs, pivots] = anchors(widget);
  const [low, high, pivot] = [lows[axis], highs[axis], pivots[axis]];
  const placed = !same(lows, highs) || POSITION[axis] in props || "anchor_min" in props;
  const margin = props.margin ?? (parent && !placed ? parent._childMargin : 0);
  const room = (parent ? parent.size[axis] - padded : 0) - 2 * margin;

  const fit = props[FIT[axis]];
  let size = props[SIZE[axis]];
  if (fit === "min") size = measure(widget, axis).min;
  else if (fit === "preferred") size = measure(widget, axis).preferred;
  else if (low !== high) size = room * (high - low) + (size ?? 0);
  else if (size === undefined && fit === "none") size = UNFITTED;
  else if (size === undefined) {
    const need = measure(widget, axis);
    size = parent?._shrinksChildren ? clamp(room, need.min, need.preferred) : need.preferred;
  }
  size = Math.max(props.cover ? room : 0, size, 0); // a ScrollView's content fills it
  const point =
    before + margin + room * (low + (high - low) * pivot) + (props[POSITION[axis]] ?? 0);
  widget._put(axis, point - pivot * size, size);
}

/**
 * @param {Widget} widget
 * @param {number} axis
 */
export function stackSize(widget, axis) {
  const total = new Need();
  for (const child of flow(widget)) {
    const need = measure(child, axis);
    total.min = Math.max(total.min, need.min);
    total.preferred = Math.max(total.preferred, need.preferred);
  }
  const padded = padding(widget, axis)[1];
  return new Need(padded + total.min, padded + total.preferred);
}

/**
 * @param {Widget} widget
 * @param {number} axis
 * @param {number} main
 */
export function lineSize(widget, axis, main) {
  const line = members(widget, axis);
  /** @type {(total: number, own: number) => number} */
  const join = axis === main ? (total, own) => total + own : Math.max;
  let [least, preferred, flex] = [0, 0, 0];
  for (const { need, scale } of line) {
    least = join(least, need.min * scale);
    preferred = join(preferred, need.preferred * scale);
    flex = join(flex, need.flex * scale);
  }
  let padded = padding(widget, axis)[1];
  if (axis === main && line.length) padded += pair(widget.props.spacing)[axis] * (line.length - 1);
  return new Need(least + padded, preferred + padded, flex);
}

/** @type {(widget: Widget, axis: number, main: number) => void} */
export function arrangeLine(widget, axis, main) {
  const { props } = widget;
  const size = widget.size[axis];
  let [cursor, padded] = padding(widget, axis);
  const align = alignment(widget, main ? "top-left" : "left")[axis];
  const controls = props[CONTROL[axis]] ?? true;
  const line = members(widget, axis);

  /** @type {(member: Member, start: number, slot: number) => void} */
  const settle = ({ child, need, scale }, start, slot) => {
    const own = controls ? slot : need.preferred;
    // The child is scaled about its pivot, and its scaled edge must be at the start.
    const shift = scale === 1 ? 0 : own * anchors(child)[2][axis] * (scale - 1);
    child._put(axis, start + (slot - own) * align + shift, own);
  };

  if (axis !== main) {
    const room = size - padded;
    // A Column that is told nothing about it makes its children equally wide.
    const stretches = axis === 0 && !("align" in props || "expand_width" in props);
    for (const member of line) {
      const { child, need, scale } = member;
      const grows = need.flex > 0 || (stretches && child._stretches);
      const slot = clamp(room, need.min, grows ? size : need.preferred);
      settle(member, cursor + (room - slot * scale) * align, slot);
    }
    return;
  }

  const total = lineSize(widget, axis, main);
  const give = total.preferred - total.min;
  const share = give ? clamp((size - total.min) / give, 0, 1) : 0;
  const surplus = Math.max(0, size - total.preferred);
  if (!total.flex) cursor += surplus * align;
  const spacing = pair(props.spacing)[axis];
  for (const member of props.reverse ? line.reverse() : line) {
    const { need, scale } = member;
    let slot = need.min + (need.preferred - need.min) * share;
    if (total.flex) slot += (surplus * need.flex) / total.flex;
    settle(member, cursor, slot);
    cursor += slot * scale + spacing;
  }
}

/** @typedef {{child: Widget, need: Need, scale: number}} Member */

/** @type {(widget: Widget, axis: number) => Member[]} */
function members(widget, axis) {
  const { props } = widget;
  return flow(widget).map((child) => {
    let need = measure(child, axis);
    if (!(props[CONTROL[axis]] ?? true)) {
      const own = givenSize(child.props, axis) ?? need.preferred;
      need = new Need(own, own);
    }
    if (props[EXPAND[axis]]) need = new Need(need.min, need.preferred, Math.max(need.flex, 1));
    return { child, need, scale: props.use_scale ? pair(child.props.scale ?? 1)[axis] : 1 };
  });
}

/** @param {Widget} widget Measure again what has been measured, and return whether it differs. */
export function remeasure(widget) {
  const { _needs: needs } = widget;
  widget._needs = [null, null];
  return needs.some((need, axis) => need && !equal(need, measure(widget, axis)));
}

/** @type {(widget: Widget) => Widget[]} The children that it lays out. */
export const flow = (widget) => widget.children.filter((child) => child._flows);

/** @type {(widget: Widget, axis: number, position: number, size: number) => void} */
export const put = (widget, axis, position, size) => widget._put(axis, position, size);

/** @type {(widget: Widget, insetBy?: string) => Box} Less the insets that a property holds. */
export function localBox({ props, size }, insetBy = "") {
  const [left, top, right, bottom] = insets(props[insetBy] ?? 0);
  return [left, top, size[0] - right, size[1] - bottom];
}
