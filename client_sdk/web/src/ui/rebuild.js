/** Brings dirty widgets up to date: bindings, layout, placement and culling, then graphics. */

import * as dirty from "./dirty.js";
import { WHITE } from "./draw.js";
import {
  AXES,
  apply,
  clamp,
  enclose,
  hasArea,
  IDENTITY,
  intersect,
  multiply,
  pair,
  same,
} from "./geometry.js";
import { anchor, anchors, localBox } from "./layout.js";
import { modify, PLAIN, paint, ring } from "./materials.js";
import { refresh } from "./reconcile.js";
import { ownRect } from "./widget.js";

/** @import {Command} from "./draw.js" */
/** @import {Material} from "./materials.js" */
/** @import {Matrix} from "./geometry.js" */
/** @import {Context} from "./context.js" */
/** @import {Widget} from "./widget.js" */

const MAX_PASSES = 8; // a widget that dirties itself on every rebuild goes on in the next frame
const DISABLED_OPACITY = 0.45;
const DEGREE = Math.PI / 180;

/** How many widgets each phase has rebuilt. */
export class Work {
  layouts = 0;
  placements = 0;
  meshes = 0;
  materials = 0;
}

export class Rebuilder {
  work = new Work();
  /** @type {Widget[]} */
  #laidOut = [];
  /** @type {Widget[]} Just placed, and they watch their view. */
  #watching = [];
  #context;

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
  }

  get pending() {
    const { bindings, layouts, placements, graphics } = this.#context;
    return bindings.outdated.size + layouts.size + placements.size + graphics.size > 0;
  }

  run() {
    const { outdated } = this.#context.bindings;
    for (let pass = 0; pass < MAX_PASSES && this.pending; pass++) {
      for (const widget of byDepth(outdated)) if (outdated.has(widget)) refresh(widget);
      this.#runLayouts();
      for (const widget of byDepth(this.#context.placements)) {
        if (this.#context.placements.has(widget)) this.#place(widget);
      }
      const { graphics } = this.#context;
      this.#context.graphics = new Set();
      for (const widget of graphics) {
        if (widget.visible && !widget._culled && !widget._painted) this.#paint(widget);
      }
      for (const widget of new Set(this.#watching.splice(0)))
        if (widget.visible) widget._viewMoved();
    }
  }

  #runLayouts() {
    const roots = byDepth(this.#context.layouts);
    this.#context.layouts.clear();
    for (const root of roots) {
      if (!root.visible || !root._stale.includes(true)) continue;
      const { parent } = root;
      for (const axis of AXES) {
        if (root._isSpace) root._space.takeRoom(axis);
        else if (parent && !(root._flows && parent._controlsChildren)) anchor(root, parent, axis);
        this.#layOut(root, axis);
      }
    }
    for (const widget of this.#laidOut.splice(0)) widget._laidOut();
  }

  /** @type {(widget: Widget, axis: number) => void} */
  #layOut(widget, axis) {
    widget._stale[axis] = false;
    if (widget.children.length) widget._arrange(axis);
    for (const child of widget.children) {
      if (!child.visible || child._isSpace) continue;
      if (child.props.ignore_layout) anchor(child, widget, axis);
      if (child._stale[axis]) this.#layOut(child, axis);
    }
    if (axis === 0) {
      widget._needs[1] = null;
      widget._stale[1] = true;
    } else {
      this.work.layouts++;
      this.#laidOut.push(widget);
    }
  }

  /**
   * Work out all that a widget inherits. Go down only as far as something changes.
   * @param {Widget} widget
   */
  #place(widget) {
    this.#context.placements.delete(widget);
    if (!widget.visible) return;
    this.work.placements++;
    if (widget._watchesView) this.#watching.push(widget);
    const { props, parent } = widget;
    const group = props.ignore_parent_groups ? null : parent;
    const outer = widget._isSpace ? null : parent;
    const masker = widget._layer === widget ? null : parent;

    const matrix = transform(widget, outer?._matrix ?? IDENTITY);
    const enabled = (props.enabled ?? true) && (group?.enabled ?? true);
    let opacity = clamp(props.opacity ?? 1, 0, 1) * (group?._opacity ?? 1);
    if (widget.selectable && !enabled) opacity *= DISABLED_OPACITY;
    const clip = masker?._innerClip ?? null;
    let innerClip = clip;
    if (props.clip) {
      const own = enclose(matrix, localBox(widget, "clip_padding"));
      innerClip = clip ? intersect(clip, own) : own;
    }
    const brightness = widget._shade * (masker?._brightness ?? 1);
    const turned = Math.cos((props.yaw ?? 0) * DEGREE) < 0;
    const reversed = turned !== Boolean(outer?._reversed);
    const stencil = (masker?._stencil ?? 0) + (props.mask ? 1 : 0);
    const moved = !same(matrix, widget._matrix);
    if (moved) dirty.bounds(widget);
    const unchanged =
      !moved &&
      same(clip, widget._clip) &&
      same(innerClip, widget._innerClip) &&
      opacity === widget._opacity &&
      brightness === widget._brightness &&
      enabled === widget.enabled &&
      reversed === widget._reversed &&
      stencil === widget._stencil;
    if (!unchanged) {
      widget._matrix = matrix;
      widget._clip = clip;
      widget._innerClip = innerClip;
      widget._opacity = opacity;
      widget._brightness = brightness;
      widget.enabled = enabled;
      widget._reversed = reversed;
      widget._stencil = stencil;
      widget._painted = null;
      for (const child of widget.children) this.#place(child);
    }
    widget._culled =
      clip !== null && !props.mask && !hasArea(intersect(clip, enclose(matrix, localBox(widget))));
    if (!widget._painted) this.#context.graphics.add(widget);
    dirty.drawn(widget);
  }

  /** @param {Widget} widget */
  #paint(widget) {
    const { props, _brightness: brightness, _opacity: opacity } = widget;
    const stencil = widget._stencil - (props.mask ? 1 : 0);
    /** @type {Material} */
    let material = { ...PLAIN, tint: [brightness, brightness, brightness, 1], opacity, stencil };
    this.work.materials++;
    try {
      if (!widget._mesh) this.work.meshes++;
      widget._mesh ??= widget.shapes();
      const { focus } = this.#context;
      const hasRing = focus.selected === widget && focus.visible && widget._hasRing;
      const mesh = hasRing ? [...widget._mesh, focusRing(widget)] : widget._mesh;
      for (const modifier of props.modifiers ?? [])
        material = modify(material, modifier, this.#context.colors);
      widget._painted = widget._paint(mesh, material);
    } catch (error) {
      console.error(`thinkwheel: drawing ${widget} failed`, error);
      widget._painted = [];
    }
    dirty.drawn(widget);
  }
}

/**
 * On a filled control it lies inside the edge, where no clip or neighbor can cover it.
 * @param {Widget} widget
 */
function focusRing(widget) {
  const reach = "color" in widget.props && widget.selectable ? 0 : 3;
  return ring(ownRect(widget, widget.color("", "text")), reach, 2);
}

/** @param {Set<Widget>} widgets */
function byDepth(widgets) {
  return [...widgets].sort((a, b) => a._depth - b._depth);
}

/** @type {(widget: Widget, outer: Matrix) => Matrix} */
function transform(widget, outer) {
  const { props, _position: position, _shift: shift, size } = widget;
  const x = position[0] + shift[0];
  const y = position[1] + shift[1];
  if (!("scale" in props || "rotation" in props || "yaw" in props)) {
    return [outer[0], outer[1], outer[2], outer[3], ...apply(outer, x, y)];
  }
  const [wide, scaleY] = pair(props.scale ?? 1);
  const scaleX = wide * Math.cos((props.yaw ?? 0) * DEGREE);
  const angle = (props.rotation ?? 0) * DEGREE;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const turn = [cos * scaleX, sin * scaleX, -sin * scaleY, cos * scaleY];
  const [pivotX, pivotY] = anchors(widget)[2].map((share, axis) => share * size[axis]);
  const [movedX, movedY] = apply([...turn, 0, 0], pivotX, pivotY);
  return multiply(outer, [...turn, x + pivotX - movedX, y + pivotY - movedY]);
}

/**
 * The commands of a subtree, without the layers inside it.
 * @type {(widget: Widget) => readonly Command[]}
 */
export function commands(widget) {
  if (widget._drawn) return widget._drawn;
  const { mask, clip } = widget.props;
  /** @type {Command[]} */
  let inner = [];
  for (const child of widget._members()) for (const command of commands(child)) inner.push(command);
  if (inner.length && mask) {
    const mesh = widget._mesh?.length ? widget._mesh : [ownRect(widget, WHITE)];
    inner = [
      { op: "PushMask", shapes: paint(mesh, widget._matrix, PLAIN) },
      ...inner,
      { op: "PopMask" },
    ];
  }
  const box = widget._innerClip;
  if (inner.length && clip && box) {
    inner = hasArea(box) ? [{ op: "PushClip", box }, ...inner, { op: "PopClip" }] : [];
  }
  const own = widget._culled || mask === "hidden" ? null : widget._painted;
  widget._drawn = own?.length ? [...own, ...inner] : inner;
  return widget._drawn;
}
