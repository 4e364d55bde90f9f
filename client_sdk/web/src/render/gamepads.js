/** Feeds a tree the gamepads, which have no events. Any of them can play. */

import { GAMEPAD } from "../ui/nodes/keys.js";

/** @import {UiTree} from "../ui/tree.js" */

const PRESSED = 0.5;
const SIDES = /** @type {const} */ (["left", "right"]);

export class Gamepads {
  /** @type {Set<string>} */
  #held = new Set();
  #isAllowed = "getGamepads" in navigator;
  #wasConnected = false;
  #tree;

  /** @param {UiTree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  /** @param {boolean} hasFocus Without it they are at rest, or one pad would play every game. */
  poll(hasFocus) {
    const pads = hasFocus ? this.#connected() : [];
    if (!(pads.length || this.#wasConnected)) return;
    this.#wasConnected = pads.length > 0;
    for (const [index, name] of GAMEPAD.entries()) {
      const value = Math.max(0, ...pads.map(({ buttons }) => buttons[index]?.value ?? 0));
      if (name.endsWith("Trigger")) this.#tree.moveTrigger(SIDES[index % 2], value);
      else if (value >= PRESSED && !this.#held.has(name)) {
        this.#held.add(name);
        this.#tree.keyDown(name);
      } else if (value < PRESSED && this.#held.delete(name)) this.#tree.keyUp(name);
    }
    for (const [index, side] of SIDES.entries()) {
      const tilts = pads.map(({ axes }) => [axes[2 * index] ?? 0, axes[2 * index + 1] ?? 0]);
      const [x, y] = tilts.sort((a, b) => Math.hypot(...b) - Math.hypot(...a))[0] ?? [0, 0];
      this.#tree.moveStick(side, x, y);
    }
  }

  /** A device with no standard mapping, such as a throttle, may have its axes far from 0 at rest. */
  #connected() {
    try {
      const pads = this.#isAllowed ? [...navigator.getGamepads()] : [];
      return pads.flatMap((pad) => (pad?.mapping === "standard" ? [pad] : []));
    } catch {
      this.#isAllowed = false; // by the page's permissions policy
      return [];
    }
  }
}
