/** Turns presses and moves into hovers, clicks and drags. A mouse and a finger share one path. */

import { DRAGS, Event, execute, executeHierarchy, findHandler, route } from "./events.js";
import { keyName, MOUSE } from "./nodes/keys.js";

/** @import {Point} from "./geometry.js" */
/** @import {Focus} from "./focus.js" */
/** @import {Keyboard} from "./keyboard.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Context} from "./context.js" */
/** @import {Tree, Widget} from "./widget.js" */

const DRAG_THRESHOLD = 10; // density-independent units
const DOUBLE_CLICK = 0.3; // seconds
const SLOW_DOUBLE_CLICK = 0.5;
const CLICKS = ["click", "middle_click", "right_click"];
const MOUSE_KEYS = MOUSE.map(keyName);

class Press {
  clicks = 1;
  /** @type {Widget | null} It is owed an up. */
  target = null;
  /** @type {Widget | null} */
  clickTarget = null;
  /** @type {Widget | null} */
  dragTarget = null;
  immediate = false;
  dragging = false;
  isOnGround = false;
  /** @type {number | null} */
  member = null;

  /**
   * @param {number} button
   * @param {Point} start
   */
  constructor(button, start) {
    this.button = button;
    this.start = start;
  }
}

export class Pointer {
  touch = false;
  /** @type {Widget[]} The hit, then its route. */
  hovered = [];
  /** @type {Map<number, Press>} */
  presses = new Map();

  /**
   * @param {number} id
   * @param {Point} at
   */
  constructor(id, at) {
    this.id = id;
    this.at = at;
  }

  get hit() {
    return this.hovered.at(0) ?? null;
  }

  /**
   * @param {string} type
   * @param {Press | null} [press]
   * @param {Point} [delta]
   */
  event(type, press = null, delta = [0, 0]) {
    const event = new Event(type, this.at, { pointer: this.id, touch: this.touch, delta });
    if (!press) return event;
    const { button, start, clicks, member, dragging, dragTarget } = press;
    if (dragging && dragTarget && "drag_data" in dragTarget.props) event.dragged = dragTarget;
    return Object.assign(event, { button, start, clicks, member });
  }
}

export class Pointers {
  /** @type {Map<number, Pointer>} */
  #pointers = new Map();
  /** @type {Map<number, {widget: Widget | null, time: number, clicks: number}>} By button. */
  #lastPress = new Map();
  /** @type {{trap: Widget | null, at: Point, time: number}} */
  #lastAim = { trap: null, at: [0, 0], time: -Infinity };
  #tree;
  #scene;
  #focus;
  #keyboard;
  #hit;

  /**
   * @param {Tree & {_context: Context}} tree
   * @param {Scene} scene
   * @param {Focus} focus
   * @param {Keyboard} keyboard
   * @param {(x: number, y: number) => Widget | null} hit
   */
  constructor(tree, scene, focus, keyboard, hit) {
    this.#tree = tree;
    this.#scene = scene;
    this.#focus = focus;
    this.#keyboard = keyboard;
    this.#hit = hit;
  }

  /** @param {number} id */
  position(id) {
    return this.#pointers.get(id)?.at ?? null;
  }

  all() {
    return [...this.#pointers.values()];
  }

  /** The Buttons that a finger or the left button is holding down. */
  pressed() {
    const targets = this.all().flatMap(({ presses }) => presses.get(0)?.target ?? []);
    return targets.filter(({ node }) => node.type === "Button");
  }

  /** Where a finger that landed on the ground is, or else the mouse. */
  aiming() {
    const finger = this.all().find(({ touch, presses }) => touch && presses.get(0)?.isOnGround);
    return (finger ?? this.all().find(({ touch }) => !touch))?.at ?? null;
  }

  /**
   * @param {number} id
   * @param {boolean} touch
   * @param {Point} at
   */
  move(id, touch, at) {
    const pointer = this.#pointers.get(id) ?? new Pointer(id, at);
    this.#pointers.set(id, pointer);
    const delta = [at[0] - pointer.at[0], at[1] - pointer.at[1]];
    const arrived = !pointer.hovered.length;
    pointer.at = at;
    pointer.touch = touch;
    this.#hover(pointer, this.#hit(at[0], at[1]));
    if (delta[0] || delta[1] || (arrived && !touch)) {
      for (const each of pointer.hovered) execute(each, pointer.event("pointer_move", null, delta));
      for (const press of [...pointer.presses.values()]) this.#drag(pointer, press, delta);
      this.#roll(pointer);
    }
    return pointer;
  }

  /**
   * A thumb goes from one of a Controller's Buttons to the next without lifting.
   * @param {Pointer} pointer
   */
  #roll(pointer) {
    const press = pointer.presses.get(0);
    if (!press || !this.#steers(press.target)) return;
    const button = pointer.hovered.find((each) => this.#steers(each));
    if (!button || button === press.target) return;
    execute(press.target, pointer.event("up", press));
    [press.target, press.clickTarget] = [button, null];
    execute(button, pointer.event("down", press));
  }

  /** @param {Widget | null} widget */
  #steers(widget) {
    if (!(widget?._live && widget.name && widget.node.type === "Button")) return false;
    const name = keyName(widget.name);
    return [...this.#scene.controllers].some(({ props }) => props.keys.includes(name));
  }

  /** @type {(id: number, touch: boolean, at: Point, button: number) => void} */
  down(id, touch, at, button) {
    const pointer = this.move(id, touch, at);
    this.#release(pointer, button, null); // if its release happened where nobody could see it
    if (button === 0 && this.#isStray(at)) return;
    const isOnGround = landsOnGround(pointer, button);
    if (isOnGround && !touch && this.#keyboard.binds(MOUSE_KEYS[button])) {
      this.#focus.pressed(null, button);
      this.#keyboard.pressMouse(MOUSE_KEYS[button], at);
      return;
    }
    if (!CLICKS[button]) return;
    const { hit } = pointer;
    const press = Object.assign(new Press(button, at), { isOnGround });
    press.member = hit?._memberAt(at) ?? null;
    pointer.presses.set(button, press);
    this.#focus.pressed(hit, button);
    const receiver = ifLive(findHandler(hit, "down", "up"));
    press.clickTarget = ifLive(findHandler(hit, CLICKS[button]));
    press.target = receiver ?? press.clickTarget;

    const time = this.#tree._context.host.localTime();
    const widget = press.clickTarget ?? receiver;
    const last = this.#lastPress.get(button);
    if (last?.widget === widget && time - last.time < DOUBLE_CLICK) press.clicks = last.clicks + 1;
    this.#lastPress.set(button, { widget, time, clicks: press.clicks });
    execute(receiver, pointer.event("down", press));

    press.dragTarget = draggable(route(hit));
    const ready = pointer.event("drag_ready", press);
    execute(press.dragTarget, ready);
    press.immediate = ready.immediate;
  }

  /** @type {(id: number, touch: boolean, at: Point, button: number) => void} */
  up(id, touch, at, button) {
    const pointer = this.move(id, touch, at);
    this.#release(pointer, button, pointer.hit);
    if (touch) this.cancel(id);
    else this.#keyboard.releaseMouse(MOUSE_KEYS[button], at);
  }

  /**
   * Release a pointer over nothing, and forget it.
   * @param {number} id
   */
  cancel(id) {
    const pointer = this.#pointers.get(id);
    if (!pointer) return;
    this.#pointers.delete(id);
    for (const button of [...pointer.presses.keys()]) this.#release(pointer, button, null);
    if (!pointer.touch)
      for (const name of MOUSE_KEYS) this.#keyboard.releaseMouse(name, pointer.at);
    this.#hover(pointer, null);
  }

  cancelAll() {
    for (const id of [...this.#pointers.keys()]) this.cancel(id);
  }

  /**
   * Return whether anything heard it.
   * @param {Point} at
   * @param {Point} delta
   */
  wheel(at, delta) {
    const hit = this.#hit(at[0], at[1]);
    return executeHierarchy(hit, new Event("scroll", at, { delta })) !== null;
  }

  /** Follow what has moved under pointers that have not. */
  rehover() {
    for (const pointer of [...this.#pointers.values()]) {
      this.#hover(pointer, this.#hit(pointer.at[0], pointer.at[1]));
    }
  }

  /** @param {Point} at Is it the second half of a double click that opened or closed a dialog? */
  #isStray(at) {
    const [last, { trap }] = [this.#lastAim, this.#scene];
    const time = this.#tree._context.host.localTime();
    const distance = Math.hypot(at[0] - last.at[0], at[1] - last.at[1]);
    const isNear = distance < DRAG_THRESHOLD * this.#tree.density;
    if (trap !== last.trap && isNear && time - last.time < SLOW_DOUBLE_CLICK) return true;
    this.#lastAim = { trap, at, time };
    return false;
  }

  /** @type {(pointer: Pointer, hit: Widget | null) => void} */
  #hover(pointer, hit) {
    const before = pointer.hovered;
    const after = route(hit);
    pointer.hovered = after;
    for (const each of before) if (!after.includes(each)) execute(each, pointer.event("exit"));
    for (const each of after) if (!before.includes(each)) execute(each, pointer.event("enter"));
  }

  /** @type {(pointer: Pointer, press: Press, delta: Point) => void} */
  #drag(pointer, press, delta) {
    const { density } = this.#tree;
    const moved = [pointer.at[0] - press.start[0], pointer.at[1] - press.start[1]];
    const isFar = Math.hypot(...moved) >= DRAG_THRESHOLD * density;
    if (isFar && pointer.touch && press.target?.node.type === "Camera")
      this.#forgetClicksInPinch(press.target);
    if (press.dragTarget && !press.dragging && (isFar || press.immediate))
      this.#startDrag(pointer, press, moved);
    if (!press.dragging) return;
    const event = pointer.event("drag", press, delta);
    if (event.dragged) {
      this.#scene.dragOffsets.set(event.dragged, moved);
      this.#scene.dirty = true;
    }
    execute(press.dragTarget, event);
  }

  /** @param {Widget} camera The world moves with the fingers, so each is still on what it pressed. */
  #forgetClicksInPinch(camera) {
    const presses = this.all().flatMap(({ touch, presses }) => (touch && presses.get(0)) || []);
    const fingers = presses.filter(({ target }) => target === camera);
    if (fingers.length > 1 && (camera.props.pan || "zoom_range" in camera.props))
      for (const press of fingers) press.clickTarget = null;
  }

  /** @type {(pointer: Pointer, press: Press, moved: Point) => void} */
  #startDrag(pointer, press, moved) {
    press.dragging = true;
    while (press.dragTarget) {
      const event = pointer.event("drag_start", press, moved);
      const wasLive = press.dragTarget._live;
      execute(press.dragTarget, event);
      if (wasLive && !event._declined) break;
      press.dragTarget = draggable(route(press.dragTarget).slice(1));
    }
    press.dragging = press.dragTarget !== null;
    if (!press.dragging) return;
    press.clickTarget = null;
    if (press.target !== press.dragTarget) {
      execute(press.target, pointer.event("up", press));
      press.target = null;
    }
  }

  /** @type {(pointer: Pointer, button: number, hit: Widget | null) => void} */
  #release(pointer, button, hit) {
    const press = pointer.presses.get(button);
    if (!press) return;
    pointer.presses.delete(button);
    execute(press.target, pointer.event("up", press));
    if (press.clickTarget && hit && this.#isClick(pointer, press, hit)) {
      execute(press.clickTarget, pointer.event(CLICKS[button], press));
    }
    if (press.dragging && press.dragTarget) {
      if (this.#scene.dragOffsets.delete(press.dragTarget)) this.#scene.dirty = true;
      executeHierarchy(hit, pointer.event("drop", press));
      execute(press.dragTarget, pointer.event("drag_end", press));
    }
  }

  /**
   * A member that walks away from a press, or into it, does not change what was clicked.
   * @type {(pointer: Pointer, press: Press, hit: Widget) => boolean}
   */
  #isClick({ at }, { start, button, member, clickTarget }, hit) {
    if (member !== null || this.#scene.swarms.has(hit))
      return Math.hypot(at[0] - start[0], at[1] - start[1]) < DRAG_THRESHOLD * this.#tree.density;
    return clickTarget === findHandler(hit, CLICKS[button]);
  }
}

/**
 * Or on whatever in the world has no use for the button. There, a Key has the mouse.
 * @type {(pointer: Pointer, button: number) => boolean}
 */
function landsOnGround({ hovered }, button) {
  if (!CLICKS[button]) return true;
  const uses = ["down", "up", CLICKS[button], ...DRAGS];
  const wants = (/** @type {Widget} */ each) =>
    !each._space.inWorld || "drag_data" in each.props || uses.some((type) => each._hears(type));
  return !hovered.some((each) => each.node.type !== "Camera" && wants(each));
}

/** @param {Widget | null} widget */
function ifLive(widget) {
  return widget?._live ? widget : null;
}

/** @param {Widget[]} widgets */
function draggable(widgets) {
  const drags = (/** @type {Widget} */ each) =>
    "drag_data" in each.props || DRAGS.some((type) => each._hears(type));
  return widgets.find((each) => each._live && drags(each)) ?? null;
}
