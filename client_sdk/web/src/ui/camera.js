/** The view of the world. It is also the ground: it hears the pointer where nothing else does. */

import { Viewpoint } from "./canvas.js";
import { DRAGS, Event, execute } from "./events.js";
import { AXES, clamp, same, steady } from "./geometry.js";
import { POSITION } from "./layout.js";
import { isNumber } from "./nodes/formatting.js";
import { contextOf } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {Props} from "./nodes/node.js" */

const STEER_INTERVAL = 0.05; // seconds
const PINCH_WAIT = 0.1; // seconds that a brush waits for a second finger, so a pinch leaves no dab
const WHEEL_TO_DOUBLE = 400; // pixels of wheel

export class Camera extends Viewpoint {
  zoom = 1;
  /** How far the player has moved it, in world units. */
  pan = [0, 0];
  /** @type {Point | null} Where the followed entity was last seen. */
  #target = null;
  /** @type {number | null} A pointer. */
  #steerer = null;
  /** @type {Point | null} */
  #steered = null;
  #steeredAt = -Infinity;
  /** @type {Point | null} Where a brush came down, on the screen, until that is steered to. */
  #landed = null;
  /** @type {Map<number, Point>} */
  #fingers = new Map();
  /** Since the first of the fingers landed. */
  #hasPinched = false;
  /** @type {Set<string>} The pointer and the button of each drag that the handlers have. */
  #drags = new Set();

  get defaults() {
    return { ignore_layout: true, raycast: false, zoom: 1 };
  }

  /** @param {Props} before */
  changed(before) {
    const { props } = this;
    if (before.zoom !== props.zoom) this.zoom = props.zoom;
    if (["follow", "x", "y"].some((name) => before[name] !== props[name])) this.pan = [0, 0];
    contextOf(this).scene.dirty = true;
  }

  aim() {
    const { props, tree } = this;
    const entity = isNumber(props.follow)
      ? props.follow
      : contextOf(this).host.entityId(props.follow);
    const seen = entity !== null && contextOf(this).scene.positions.get(entity);
    if (seen) this.#target = [seen[0], seen[1]];
    let target = this.#target && "follow" in this.node.props ? this.#target : [0, 0];
    if (props.zoom_range) this.zoom = clamp(this.zoom, props.zoom_range[0], props.zoom_range[1]);
    let scale = tree.density;
    if (props.view_size && Math.min(...tree.screen) > 0) {
      scale = Math.min(...AXES.map((i) => tree.screen[i] / props.view_size[i]));
    }
    scale *= this.zoom;

    const { scene } = contextOf(this);
    const { map } = scene;
    const bounds = props.bounds === "map" ? map && [0, 0, ...map.data.size] : props.bounds;
    // Where the scene draws it, so that it stands still on the screen.
    if (map) target = scene.inPixels(target, scale, entity).map((each) => each / scale);

    for (const axis of AXES) {
      const half = tree.screen[axis] / 2;
      let home = target[axis] + (props[POSITION[axis]] ?? 0);
      let center = home + this.pan[axis];
      if (bounds) {
        const [low, high] = [bounds[axis], bounds[axis + 2]];
        const reach = Math.min(half / scale, (high - low) / 2);
        home = clamp(home, low + reach, high - reach);
        center = clamp(home + this.pan[axis], low + reach, high - reach);
      }
      this.pan[axis] = center - home;
      const exact = half - center * scale;
      this.view[axis] = map ? steady(exact) : exact;
    }
    this.view[2] = scale;
  }

  /** @param {string} type */
  _hears(type) {
    const { props } = this;
    if (`on_${type}` in props) return true;
    if (type === "scroll") return "zoom_range" in props; // or else the page around it may scroll
    if (!DRAGS.includes(type)) return super._hears(type);
    return Boolean(props.pan) || (this.#fingers.size > 1 && "zoom_range" in props);
  }

  /** @param {Event} event With `pan: "secondary"`, what moves the view is no click or stroke. */
  _keeps(event) {
    if (this.props.pan !== "secondary") return false;
    const press = `${event.pointer} ${event.button}`;
    const isSecondary = this.#isSecondary(event);
    if (event.type === "drag_start" && !isSecondary) this.#drags.add(press);
    if (event.type === "drag_end") return !this.#drags.delete(press);
    return isSecondary && ["drag_start", "drag", "click", "steer"].includes(event.type);
  }

  /** @param {Event} event */
  #isSecondary({ button }) {
    return button !== 0 || this.#hasPinched;
  }

  /** @param {Event} event */
  onDown(event) {
    if (event.touch) this.#fingers.set(event.pointer, [event.x, event.y]);
    this.#hasPinched = this.#fingers.size > 1;
    if (event.button !== 0 || this.#steerer !== null) return;
    const mayPinch = event.touch && this.props.pan === "secondary";
    this.#landed = mayPinch ? [event.x, event.y] : null;
    this.#steerWith(event.pointer, mayPinch ? PINCH_WAIT : 0);
  }

  /** @param {Event} event */
  onUp(event) {
    this.#fingers.delete(event.pointer);
    if (event.button !== 0 || event.pointer !== this.#steerer) return;
    this.#steerer = null;
    if (this.props.pan !== "secondary") return; // a stroke has both its ends, however quick
    if (this.#landed) this.#steerTo(this.#landed, event.pointer);
    this.#steerTo([event.x, event.y], event.pointer);
  }

  /** @param {Event} event */
  onPointerMove(event) {
    if (this.#fingers.size === 2 && this.#fingers.has(event.pointer)) this.#pinch(event);
    else if (this.props.steer === "hover" && this.#steerer === null) this.#steerWith(event.pointer);
  }

  /** @param {Event} event */
  onDrag(event) {
    if (this.#fingers.size > 1) return;
    const { pan } = this.props;
    if (pan === "secondary" ? this.#isSecondary(event) : pan)
      this.#move(event.delta[0], event.delta[1]);
    if (this.#fingers.has(event.pointer)) this.#fingers.set(event.pointer, [event.x, event.y]);
  }

  /** @param {Event} event */
  onScroll(event) {
    this.#zoomAbout(event.x, event.y, 2 ** clamp(-event.delta[1] / WHEEL_TO_DOUBLE, -8, 8));
  }

  /** Steer. The pointer's place in the world also changes when only the camera moves. */
  tick() {
    const pointer = this.#steerer;
    const at = pointer === null ? null : contextOf(this).pointerPosition(pointer);
    if (pointer === null || !at) {
      this.#steerer = null;
      return false;
    }
    if (contextOf(this).host.localTime() - this.#steeredAt >= STEER_INTERVAL - 1e-9)
      this.#steerTo(this.#landed ?? at, pointer);
    return true;
  }

  /** @param {Point} at @param {number} pointer */
  #steerTo(at, pointer) {
    const point = this.toLocal(at[0], at[1]);
    this.#landed = null;
    if (same(point, this.#steered)) return;
    this.#steered = point;
    this.#steeredAt = contextOf(this).host.localTime();
    execute(this, new Event("steer", at, { pointer }));
  }

  /** @param {number} pointer */
  #steerWith(pointer, wait = 0) {
    if (!("on_steer" in this.props)) return;
    this.#steerer = pointer;
    this.#steered = null;
    this.#steeredAt = contextOf(this).host.localTime() + wait - STEER_INTERVAL;
    this.tick();
    this.tree.animate(this);
  }

  /** @param {Event} event */
  #pinch({ pointer, x, y }) {
    const fingers = [...this.#fingers];
    if (fingers[0][0] !== pointer) fingers.reverse();
    const [[, before], [, other]] = fingers;
    this.#fingers.set(pointer, [x, y]);
    if (this.props.pan) this.#move((x - before[0]) / 2, (y - before[1]) / 2);
    const spread = Math.hypot(before[0] - other[0], before[1] - other[1]);
    const factor = Math.hypot(x - other[0], y - other[1]) / spread;
    if (spread) this.#zoomAbout((x + other[0]) / 2, (y + other[1]) / 2, factor);
  }

  /** @type {(x: number, y: number, factor: number) => void} */
  #zoomAbout(x, y, factor) {
    const { props } = this;
    if (!props.zoom_range) return;
    const held = this.toLocal(x, y);
    this.zoom *= factor;
    this.#move(0, 0);
    if (props.pan && !("follow" in props)) {
      const [left, top, scale] = this.view;
      this.#move(x - left - held[0] * scale, y - top - held[1] * scale);
    }
  }

  /**
   * Drag the world by so many pixels.
   * @type {(x: number, y: number) => void}
   */
  #move(x, y) {
    this.pan = [this.pan[0] - x / this.view[2], this.pan[1] - y / this.view[2]];
    this.aim();
    contextOf(this).scene.dirty = true;
  }
}
