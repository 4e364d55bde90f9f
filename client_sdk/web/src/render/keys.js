/** Feeds a tree the keyboard. */

import { tabbing } from "../ui/tree.js";

/** @import {UiTree} from "../ui/tree.js" */

export class Keys {
  /** @type {Map<string, string>} What each physical key was when it went down: "1" may come up "!". */
  #held = new Map();
  #tabbedOut = false;
  #tree;

  /** @param {UiTree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  /** @param {KeyboardEvent} event Return whether the tree used it. */
  down(event) {
    const { key, code, shiftKey: shift } = event;
    const composed = event.getModifierState("AltGraph");
    if (!key || (event.altKey && key !== "Alt" && !composed)) return false; // the browser's own
    const ctrl = (event.ctrlKey || event.metaKey) && !composed && key !== "Control";
    if (key === "Tab" && !ctrl && this.#crossesEdge(shift)) return !this.#tabbedOut;
    const name = this.#held.get(code || key) ?? key;
    this.#held.set(code || key, name);
    return this.#tree.keyDown(name, { shift, ctrl });
  }

  /** @param {KeyboardEvent} event */
  up({ key, code }) {
    // A Mac reports no release of a key while Command is down.
    for (const each of key === "Meta" ? [...this.#held.keys()] : [code || key]) {
      const name = this.#held.get(each);
      this.#held.delete(each);
      if (name) this.#tree.keyUp(name);
    }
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
