/** Marks what has to be rebuilt for a widget, phase by phase. `rebuild.js` does the work. */

import { same } from "./geometry.js";
import { contextOf } from "./widget.js";

/** @import {Widget} from "./widget.js" */

/** @param {Widget} widget Dirty it and each ancestor that its size matters to. Queue the topmost. */
export function layout(widget) {
  widget._needs.fill(null);
  widget._stale.fill(true);
  if (widget._flows && widget.parent?._dependsOnContent) layout(widget.parent);
  else contextOf(widget).layouts.add(widget);
}

/** @param {Widget} widget */
export function placement(widget) {
  contextOf(widget).placements.add(widget);
}

/** @param {Widget} widget */
export function vertices(widget) {
  widget._mesh = null;
  material(widget);
}

/** @param {Widget} widget */
export function material(widget) {
  widget._painted = null;
  contextOf(widget).graphics.add(widget);
}

// An ancestor's cache is built from its children's, so climbing can stop at one that has none.

/** @param {Widget} widget */
export function drawn(widget) {
  contextOf(widget).scene.dirty = true;
  widget._drawn = null;
  if (widget._layer !== widget && widget.parent?._drawn) drawn(widget.parent);
}

/** @param {Widget} widget */
export function bounds(widget) {
  widget._bounds = widget._buckets = null;
  if (widget._layer !== widget && widget.parent?._bounds) bounds(widget.parent);
}

/** @type {(widget: Widget, shift: number[]) => void} Move it, with no new layout. */
export function setShift(widget, shift) {
  if (same(shift, widget._shift)) return;
  widget._shift = shift;
  placement(widget);
}

/** @type {(widget: Widget, shade: number) => void} Multiply the brightness of its subtree. */
export function setShade(widget, shade) {
  if (shade === widget._shade) return;
  widget._shade = shade;
  placement(widget);
}
