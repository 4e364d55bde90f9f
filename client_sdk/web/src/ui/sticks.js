/** Sticks on the screen, the gamepad's sticks that move them, and its triggers. */

import * as dirty from "./dirty.js";
import { Event, execute, run } from "./events.js";
import { same } from "./geometry.js";
import { isNumber } from "./nodes/formatting.js";
import { keyName } from "./nodes/keys.js";
import { Node } from "./nodes/node.js";
import { Grant } from "./nodes/values.js";
import { contextOf, Widget } from "./widget.js";

/** @import {Focus} from "./focus.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Keyboard} from "./keyboard.js" */
/** @import {Scene} from "./scene.js" */

/** @type {Point} */
export const REST = Object.freeze([0, 0]);
const INTERVAL = 0.05; // seconds between changes, other than the one to rest
const DEAD_ZONE = 0.15;
const KNOB = 0.4; // of the stick's size
const DRIFT = 0.3; // a gamepad's stick that is within this does not disturb the arrow keys
const PULLED = 0.5;
const LET_GO = 0.3; // lower, so that a trigger held half way does not chatter
const SIDES = ["left", "right"];

export class Stick extends Widget {
  /** As last told. */
  #value = REST;
  /** @internal What its value will be, when it is next told. */
  _tilt = REST;
  /** The holder's. */
  #pull = REST;
  /** The gamepad's. */
  #pad = REST;
  /** @type {number | null} A pointer. */
  #holder = null;
  /** @type {unknown} The handler that is owed the return to rest. */
  #told = null;
  #toldAt = -Infinity;

  get defaults() {
    const look = { radius: 1e6, color: "#ffffff18", border: 2, border_color: "#ffffff40" };
    return { width: 120, height: 120, ...look, gamepad: "left" };
  }

  get value() {
    return this.#value;
  }

  compose() {
    const [low, high] = [(1 - KNOB) / 2, (1 + KNOB) / 2];
    const place = { anchor_min: [low, low], anchor_max: [high, high], width: 0, height: 0 };
    return [new Node("Image", { ...place, radius: 1e6, color: "#ffffffb0", raycast: false })];
  }

  /** @param {Event} event */
  onDown(event) {
    if (event.button !== 0 || this.#holder !== null) return;
    this.#holder = event.pointer;
    this.onDrag(event);
  }

  /** @param {Event} event */
  onDragReady(event) {
    event.immediate = true;
  }

  /** @param {Event} event */
  onDrag({ pointer, button, x, y }) {
    if (pointer !== this.#holder || button !== 0 || Math.min(...this.size) <= 0) return;
    this.#pull = this.toLocal(x, y).map((each, axis) => (2 * each) / this.size[axis] - 1);
    this.#update();
  }

  /** @param {Event} event */
  onUp({ pointer, button }) {
    if (pointer !== this.#holder || button !== 0) return;
    this.#holder = null;
    this.#update();
  }

  /** @internal @type {(pad: Point, isReachable: boolean) => void} */
  _follow(pad, isReachable) {
    this.#pad = isReachable ? pad : REST;
    if (!isReachable) this.#holder = null;
    this.#update();
  }

  /** @internal */
  _tellAgain() {
    const { on_change: handler } = this.props;
    if (same(this.#value, REST) || !this._live || !(handler instanceof Grant)) return;
    this.#told = handler; // after a restart, its token is new
    run(this, handler, new Event("change"));
  }

  #update() {
    const { dead_zone: deadZone, on_change: handler } = this.props;
    const isValid = isNumber(deadZone) && deadZone >= 0 && deadZone < 1;
    const raw = this.#holder === null ? this.#pad : this.#pull;
    const wanted = shape(raw, isValid ? deadZone : DEAD_ZONE);
    this._tilt = wanted;
    const shift = wanted.map((each, axis) => (each * this.size[axis] * (1 - KNOB)) / 2);
    dirty.setShift(this.children[0], shift);

    const isReplaced = this.#told instanceof Grant && handler?.token !== this.#told.token;
    if (!same(this.#value, REST) && (same(wanted, REST) || isReplaced)) {
      this.#value = REST;
      run(this, this.#told, new Event("change"));
    }
    const now = contextOf(this).host.localTime();
    if (same(wanted, this.#value) || now - this.#toldAt < INTERVAL - 1e-9) return;
    [this.#value, this.#told, this.#toldAt] = [wanted, handler, now];
    execute(this, new Event("change"));
  }
}

/**
 * Grow from 0 at the edge of the dead zone to 1 at the rim. Rounding never lengthens it.
 * @type {(raw: Point, deadZone: number) => Point}
 */
function shape(raw, deadZone) {
  const length = Math.hypot(...raw);
  if (length <= deadZone) return REST;
  const scale = (Math.min(length, 1) - deadZone) / (1 - deadZone) / length;
  return raw.map((each) => Math.trunc(each * scale * 1000.000001) / 1000 || 0); // and never -0
}

/** A gamepad's stick goes to the Sticks and Controllers that ask for it, or else navigates. */
export class Sticks {
  /** @type {Map<string, number>} Of the triggers that are past their dead zone. */
  pulls = new Map();
  /** @type {Map<string, Point>} */
  #axes = new Map();
  /** @type {Stick[]} With any that has gone since the last update. */
  #known = [];
  #navigated = REST;
  #scene;
  #focus;
  #keyboard;

  /**
   * @param {Scene} scene
   * @param {Focus} focus
   * @param {Keyboard} keyboard
   */
  constructor(scene, focus, keyboard) {
    this.#scene = scene;
    this.#focus = focus;
    this.#keyboard = keyboard;
  }

  /** @type {(side: string, x: number, y: number) => void} */
  move(side, x, y) {
    if (!SIDES.includes(side) || !Number.isFinite(x + y)) {
      throw new RangeError(`a stick is "left" or "right", at finite x and y: ${[side, x, y]}`);
    }
    this.#axes.set(side, [x, y]);
    this.update();
  }

  /** @type {(side: string, amount: number) => void} */
  pull(side, amount) {
    if (!SIDES.includes(side) || !Number.isFinite(amount)) {
      throw new RangeError(`a trigger is "left" or "right", from 0 to 1: ${[side, amount]}`);
    }
    const [name, keyboard] = [`gamepad${side}trigger`, this.#keyboard];
    const [pull] = shape([Math.max(0, amount), 0], DEAD_ZONE);
    if (pull) this.pulls.set(name, pull);
    else this.pulls.delete(name);
    if (amount >= PULLED && !keyboard.isHeld(name)) keyboard.down(name, null, false, false, false);
    else if (amount <= LET_GO) keyboard.up(name, null);
  }

  /**
   * The sticks that are pushed, by name: the gamepad's, and those shown that count.
   * @param {(stick: Widget) => boolean} counts
   */
  tilts(counts) {
    /** @type {[string, Point][]} */
    const tilts = [...this.#axes].map(([side, raw]) => [`${side}stick`, shape(raw, DEAD_ZONE)]);
    for (const each of this.#scene.sticks)
      if (each instanceof Stick && counts(each)) tilts.push([keyName(each.name ?? ""), each._tilt]);
    return new Map(tilts.filter(([, tilt]) => !same(tilt, REST)));
  }

  releaseAll() {
    this.pulls.clear();
    this.#axes.clear();
    this.update();
  }

  update() {
    const shown = [...this.#scene.sticks].filter((each) => each instanceof Stick);
    const sticks = new Set([...this.#known, ...shown]);
    this.#known = shown;
    const left = this.#axes.get("left") ?? REST;
    let free = Math.hypot(...left) > DRIFT ? left : REST;
    for (const stick of sticks) {
      const [side, isReachable] = [stick.props.gamepad, this.#focus.reachable(stick)];
      stick._follow(this.#axes.get(side) ?? REST, isReachable);
      if (side === "left" && isReachable) free = REST;
    }
    if (free !== REST && this.#keyboard.binds("leftstick")) free = REST;
    if (same(free, this.#navigated)) return;
    this.#navigated = free;
    this.#keyboard.navigate(free[0], free[1]);
  }

  /** The server brought this player's sticks to rest when the connection dropped. */
  pressAgain() {
    for (const stick of this.#known) stick._tellAgain();
  }
}
