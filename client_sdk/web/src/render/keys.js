/** Feeds a tree the keyboard. */

import { isBound, tabbing } from "../ui/internal.js";

/** @import {UiTree} from "../ui/tree.js" */

const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];

export class Keys {
  /** @type {Map<string, {key: string, code: string}>} */
  #held = new Map();
  #tabbedOut = false;
  #tree;

  /** @param {UiTree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  /** @param {KeyboardEvent} event Is it a repeat of a key that the game has, and no field may type? */
  repeatsBinding({ key, code, repeat }) {
    return repeat && isBound(this.#tree, key, code);
  }

  /** @param {KeyboardEvent} event Return whether the tree used it. */
  down(event) {
    const { key, code, shiftKey: shift } = event;
    if (!key) return false; // a form's autofill
    this.#releaseLost(event);
    const composed = event.getModifierState("AltGraph"); // which Windows may give as Ctrl and Alt
    const ctrl = (event.ctrlKey || event.metaKey) && !composed;
    const alt = event.altKey && !composed;
    if (key === "Tab" && !ctrl && !alt && this.#crossesEdge(shift)) return !this.#tabbedOut;
    if (!this.#held.has(code || key)) this.#held.set(code || key, { key, code });
    return this.#tree.keyDown(key, { shift, ctrl, code, alt });
  }

  /** @param {KeyboardEvent} event */
  up(event) {
    this.#release(event.code || event.key);
    this.#releaseLost(event);
  }

  /**
   * Some releases never come: a Mac's while Command is down, the first of two Shifts on Windows,
   * and that of a modifier in a shortcut that the system took.
   * @param {KeyboardEvent} event
   */
  #releaseLost(event) {
    const leftCommand = event.type === "keyup" && event.key === "Meta";
    for (const [id, { key }] of this.#held) {
      if (id === (event.code || event.key)) continue;
      if (MODIFIERS.includes(key) ? !event.getModifierState(key) : leftCommand) this.#release(id);
    }
  }

  /** @param {string} id */
  #release(id) {
    const held = this.#held.get(id);
    this.#held.delete(id);
    if (held) this.#tree.keyUp(held.key, { code: held.code });
  }

  forget() {
    this.#held.clear();
  }

  /**
   * A tree's own tab order is a ring. On a page, Tab must also lead out of it and back in.
   * @param {boolean} backward
   */
  #crossesEdge(backward) {
    const tree = this.#tree;
    const { order, ringShows, isTrapped } = tabbing(tree);
    if (backward) order.reverse();
    const entering = this.#tabbedOut && !tree.selected && order.length > 0;
    const atEnd = ringShows && tree.selected === order.at(-1);
    this.#tabbedOut = atEnd && !isTrapped;
    if (entering) tree.select(order[0]);
    else if (this.#tabbedOut) tree.select(null);
    return entering || this.#tabbedOut;
  }
}
