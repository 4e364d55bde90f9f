/** Controllers: they turn keys, buttons, sticks and the pointer into one input for each tick. */

import { equal } from "../values/equality.js";
import { InputField } from "./controls/input_field.js";
import { same } from "./geometry.js";
import { Key } from "./keyboard.js";
import { isKey, keyName, STICKS } from "./nodes/keys.js";
import { inTreeOrder } from "./scene.js";
import { REST } from "./sticks.js";

/** @import {Focus} from "./focus.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Keyboard} from "./keyboard.js" */
/** @import {Node, Props} from "./nodes/node.js" */
/** @import {Call, Placeholder} from "./nodes/values.js" */
/** @import {Pointers} from "./pointers.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Sticks} from "./sticks.js" */
/** @import {Context} from "./context.js" */
/** @import {Widget} from "./widget.js" */

const MOST_WAITING = 4; // presses, for one parameter
const STALE = 0.5; // seconds; no step has taken the press, so the entity was gone or the link down

/**
 * @typedef {object} Devices What the player's hands are doing now. Names are in lower case.
 * @property {number} now
 * @property {Set<string>} down Keys and buttons, and the sticks that are pushed.
 * @property {Map<string, number>} pulls Of the triggers, from 0 to 1.
 * @property {Map<string, Point>} tilts
 * @property {Point | null} pointer On the screen.
 */

/**
 * Gives every press a tick of its own, in order, however short it was.
 * Side 0 is the positive one, and 1 is an axis's negative one.
 */
class Latch {
  #now = [0, 0];
  /** As last taken. */
  #last = [0, 0];
  /** @type {{side: number, strength: number, time: number}[]} */
  #waiting = [];

  get hasPress() {
    return this.#waiting.length > 0;
  }

  /** @type {(strengths: number[], time: number) => void} */
  note(strengths, time) {
    this.#waiting = this.#waiting.filter((press) => time - press.time <= STALE);
    for (const [side, strength] of strengths.entries()) {
      if (strength && !this.#now[side] && this.#waiting.length < MOST_WAITING)
        this.#waiting.push({ side, strength, time });
    }
    this.#now = strengths;
  }

  take() {
    const [taken, [next]] = [[...this.#now], this.#waiting];
    for (const { side } of this.#waiting) taken[side] = 0; // it is not down before its turn
    // A second press waits for the tick that shows the first one's release.
    if (next && !this.#last[next.side]) {
      taken[next.side] = this.#now[next.side] || next.strength;
      this.#waiting.shift();
    }
    this.#last = taken;
    return taken[0] - taken[1];
  }
}

/** To the keyboard it is a Key with no handlers, so its keys and buttons do nothing else. */
export class Controller extends Key {
  /** @internal @type {Map<string, Latch>} */
  _latches = new Map();
  /** @type {Map<string, number>} The last of each aim and point. */
  #kept = new Map();
  /** @type {Map<string, Point | null>} The pointer, as a stick left it. */
  #aimedAway = new Map();

  /** @returns {Call} */
  get #step() {
    return this.props.on_tick;
  }

  /** @internal */
  get _entity() {
    return Number(this.#step.handler.target);
  }

  /** @param {Props} before No server has checked a client's own tree. */
  changed(before) {
    /** @type {string[]} */
    const keys = this.props.keys;
    if (equal(before.keys ?? null, keys)) return;
    const known = [...STICKS, ...namesIn(rootOf(this).node)].map(keyName);
    const unknown = keys.filter((key) => !(isKey(key) || known.includes(key)));
    if (unknown.length) console.error(`ui.Controller: no key, button or stick is named ${unknown}`);
  }

  /** @internal @type {(devices: Devices, scene: Scene) => void} */
  _note(devices, scene) {
    const { now, down, pulls, pointer } = devices;
    const strength = (/** @type {readonly string[]} */ names = []) =>
      Math.max(0, ...names.map(keyName).map((name) => pulls.get(name) ?? Number(down.has(name))));
    for (const [name, source] of this.#step.fill) {
      const { kind, positive, negative, controls = [], axis = 0 } = source;
      if (kind === "axis") this.#latch(name).note([strength(positive), strength(negative)], now);
      else if (kind === "held") {
        this.#latch(name).note([Number(controls.some((each) => down.has(keyName(each)))), 0], now);
      } else if (kind === "aim") {
        const [x, y] = this.#heading(name, source, devices, scene);
        // Rounded, or noise in the last bit would keep the client from resting.
        if (x || y)
          this.#kept.set(name, Math.round((Math.atan2(y, x) * 18000) / Math.PI) / 100 || 0);
      } else if (pointer) this.#kept.set(name, scene.camera.toLocal(pointer[0], pointer[1])[axis]);
    }
  }

  /** @param {string} name */
  #latch(name) {
    const latch = this._latches.get(name) ?? new Latch();
    this._latches.set(name, latch);
    return latch;
  }

  /** @type {(name: string, aim: Placeholder, devices: Devices, scene: Scene) => Point} */
  #heading(name, { entity = 0, sticks = [] }, { tilts, pointer }, scene) {
    const tilt = sticks.map((stick) => tilts.get(keyName(stick))).find(Boolean);
    if (tilt) {
      this.#aimedAway.set(name, pointer);
      return tilt;
    }
    const at = scene.positions.get(entity);
    if (!pointer || !at || same(pointer, this.#aimedAway.get(name) ?? null)) return REST;
    this.#aimedAway.delete(name);
    const { view } = scene.camera;
    const drawn = scene.inPixels(at, view[2], entity);
    const heading = pointer.map((each, axis) => each - view[axis] - drawn[axis]);
    return Math.hypot(...heading) >= 0.5 ? heading : REST;
  }

  /** @internal @type {(devices: Devices) => Record<string, unknown>} */
  _take({ tilts }) {
    const taken = { ...this.#step.handler.parameters };
    const along = (/** @type {string} */ stick) =>
      (tilts.get(keyName(stick.slice(0, -2))) ?? REST)[stick.endsWith("x") ? 0 : 1];
    for (const [name, { kind, sticks = [] }] of this.#step.fill) {
      if (kind === "axis") {
        const all = [this.#latch(name).take(), ...sticks.map(along)];
        taken[name] = all.reduce((most, each) => (Math.abs(each) > Math.abs(most) ? each : most));
      } else if (kind === "held") taken[name] = this.#latch(name).take() > 0;
      else if (this.#kept.has(name)) taken[name] = this.#kept.get(name);
    }
    return taken;
  }
}

/** Steers each entity that has a Controller. While none of its own works, it gets no input. */
export class Controllers {
  /** @type {Map<number, () => void>} By entity. */
  #stops = new Map();
  #context;
  #scene;
  #focus;
  #keyboard;
  #pointers;
  #sticks;

  /**
   * @param {Context} context
   * @param {Scene} scene
   * @param {Focus} focus
   * @param {Keyboard} keyboard
   * @param {Pointers} pointers
   * @param {Sticks} sticks
   */
  constructor(context, scene, focus, keyboard, pointers, sticks) {
    this.#context = context;
    this.#scene = scene;
    this.#focus = focus;
    this.#keyboard = keyboard;
    this.#pointers = pointers;
    this.#sticks = sticks;
  }

  /** Start and stop steering as Controllers come and go. Returns them in tree order. */
  follow() {
    const controllers = [...this.#scene.controllers].filter((each) => each instanceof Controller);
    const entities = controllers.sort(inTreeOrder).map((each) => each._entity);
    for (const [entity, stop] of this.#stops) {
      if (!entities.includes(entity) && this.#stops.delete(entity)) stop();
    }
    for (const entity of entities) {
      const sample = () => this.#take(entity);
      if (!this.#stops.has(entity))
        this.#stops.set(entity, this.#context.host.steer(entity, sample));
    }
    return controllers;
  }

  /** Call it after every input, so that none is missed. Returns those that work. */
  update() {
    if (!(this.#scene.controllers.size || this.#stops.size)) return [];
    this.#context.rebuild();
    const { selected } = this.#focus;
    const isTyping = selected instanceof InputField && selected.editing;
    const working = [];
    for (const controller of this.follow()) {
      if (this.#focus.reachable(controller) && !isTyping) {
        const devices = this.#devices(controller);
        controller._note(devices, this.#scene);
        if ([...controller._latches.values()].some((latch) => latch.hasPress))
          this.#context.host.hurry(controller._entity);
        working.push({ controller, devices });
      } else controller._latches.clear();
    }
    return working;
  }

  /** @param {number} entity */
  #take(entity) {
    const own = this.update().filter(({ controller }) => controller._entity === entity);
    return Object.assign({}, ...own.map(({ controller, devices }) => controller._take(devices)));
  }

  /** @type {(controller: Controller) => Devices} */
  #devices(controller) {
    const isNear = (/** @type {Widget} */ widget) =>
      this.#focus.reachable(widget) && rootOf(widget) === rootOf(controller);
    const tilts = this.#sticks.tilts(isNear);
    const buttons = this.#pointers
      .pressed()
      .filter(isNear)
      .map(({ name }) => keyName(name ?? ""));
    const down = new Set([...this.#keyboard.forGame(), ...buttons, ...tilts.keys()]);
    const [now, pointer] = [this.#context.host.localTime(), this.#pointers.aiming()];
    return { now, down, pulls: this.#sticks.pulls, tilts, pointer };
  }
}

/** @type {(widget: Widget) => Widget} */
const rootOf = (widget) => (widget.parent ? rootOf(widget.parent) : widget);

/** @type {(node: Node) => string[]} */
const namesIn = ({ props, children }) => [props.name ?? "", ...children.flatMap(namesIn)];
