/** Decides who gets a key: the focused control, a key binding, or navigation. */

import { equal } from "../values/equality.js";
import { Event, execute, run } from "./events.js";
import { same } from "./geometry.js";
import { Grant } from "./nodes/values.js";
import { inTreeOrder } from "./scene.js";
import { Widget } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {Focus} from "./focus.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Context} from "./widget.js" */

/** @type {ReadonlyMap<string, Point>} */
const ARROWS = new Map(
  Object.entries({ arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] }),
);
const DEAD_ZONE = 0.6;
const FIRST_REPEAT = 0.5; // seconds
const NEXT_REPEAT = 0.1;

/**
 * Case is ignored, so that a key pressed before Shift is still released.
 * @param {string} key
 */
export function keyName(key) {
  return key === " " ? "space" : key.toLowerCase();
}

export class Key extends Widget {
  get defaults() {
    return { ignore_layout: true, raycast: false };
  }
}

/** A Key as it was when pressed. Its release is owed, however the tree changes meanwhile. */
class Press {
  /** @param {Widget} binding */
  constructor(binding) {
    this.binding = binding;
    this.props = binding.props;
    /** @type {string[]} */
    this.keys = this.props.keys?.map(keyName) ?? [];
    this.isGranted = this.props.on_press instanceof Grant && this.props.on_release instanceof Grant;
  }

  /** @param {Press} other */
  isLike(other) {
    return this.binding === other.binding && equal(this.keys, other.keys);
  }
}

export class Keyboard {
  /** @type {Map<string, Press[]>} Each key that is down, with what it pressed. */
  #held = new Map();
  /** @type {Point | null} */
  #direction = null;
  #repeatAt = 0;
  #context;
  #scene;
  #focus;

  /**
   * @param {Context} context
   * @param {Scene} scene
   * @param {Focus} focus
   */
  constructor(context, scene, focus) {
    this.#context = context;
    this.#scene = scene;
    this.#focus = focus;
  }

  /**
   * @param {string} key
   * @param {boolean} shift
   * @param {boolean} ctrl
   */
  down(key, shift, ctrl) {
    const [focus, scene] = [this.#focus, this.#scene];
    const { selected } = focus;
    const held = this.#held.get(key);
    const arrow = ARROWS.get(key);
    if (held && key === "enter") return true; // a repeat would submit a field over and over
    if (selected?.takeKey(key, shift, ctrl)) {
      this.#held.set(key, held ?? []);
      return true;
    }
    if (held && key !== "tab") return held.length > 0 || Boolean(arrow); // the system's repeat
    this.#held.set(key, []);
    if (ctrl) return false;
    // A game keeps its keys after a click on a button, but not once the player tabs to one.
    const navigates = arrow || ["tab", "enter", "space", "escape"].includes(key);
    if (!(selected && focus.visible && navigates) && this.#press(key)) return true;
    if (key === "tab" || arrow) {
      if (arrow) this.navigate(arrow[0], arrow[1]);
      else focus.tab(shift ? -1 : 1);
      return focus.selected !== null;
    }
    if ((key === "enter" || key === "space") && selected) execute(selected, new Event("submit"));
    else if (key !== "escape") return false;
    else if (selected?._hears("cancel")) execute(selected, new Event("cancel"));
    else if (scene.trap) execute(scene.trap, new Event("close"));
    else if (selected) focus.select(null);
    else return false;
    return true;
  }

  /** @param {string} key */
  up(key) {
    const presses = this.#held.get(key) ?? [];
    this.#held.delete(key);
    for (const press of presses) {
      if (this.#presses().includes(press)) continue;
      run(press.binding, press.props.on_release, new Event("release", [0, 0], { key }));
    }
    if (same(ARROWS.get(key) ?? null, this.#direction)) this.#direction = null;
  }

  releaseAll() {
    for (const key of [...this.#held.keys()]) this.up(key);
    this.#direction = null;
  }

  /** @type {(x: number, y: number) => void} */
  navigate(x, y) {
    let direction = null;
    if (x * x + y * y >= DEAD_ZONE ** 2) {
      direction = Math.abs(x) > Math.abs(y) ? [Math.sign(x), 0] : [0, Math.sign(y)];
    }
    if (same(direction, this.#direction)) return;
    this.#direction = direction;
    this.#move(FIRST_REPEAT);
  }

  tick() {
    if (this.#direction && this.#context.host.localTime() >= this.#repeatAt - 1e-9) {
      this.#move(NEXT_REPEAT);
    }
  }

  /** @param {number} wait */
  #move(wait) {
    if (!this.#direction) return;
    this.#repeatAt = this.#context.host.localTime() + wait;
    this.#focus.move(this.#direction[0], this.#direction[1]);
  }

  /** The server let go of this player's keys when the connection dropped. */
  pressAgain() {
    const stale = [...this.#held].filter(([, presses]) => presses.some((each) => each.isGranted));
    for (const [key, presses] of stale) {
      this.#held.set(
        key,
        presses.filter((each) => !each.isGranted),
      );
    }
    for (const [key] of stale) this.#press(key, true);
  }

  /** @param {string} key */
  #press(key, onlyGranted = false) {
    const [focus, scene] = [this.#focus, this.#scene];
    for (const binding of [...scene.keys].sort(inTreeOrder)) {
      const press = new Press(binding);
      if (!press.keys.includes(key) || !focus.reachable(binding)) continue;
      if (onlyGranted && !press.isGranted) continue;
      const earlier = this.#presses().find((each) => each.isLike(press));
      this.#held.get(key)?.push(earlier ?? press);
      if (!earlier) execute(binding, new Event("press", [0, 0], { key }));
    }
    return Boolean(this.#held.get(key)?.length);
  }

  #presses() {
    return [...this.#held.values()].flat();
  }
}
