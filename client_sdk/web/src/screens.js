/** The trees that the server shows. */

import { fromWire, patch } from "./ui/nodes/wire.js";
import { EventTag } from "./wire/messages.js";

/**
 * @import {Node} from "./ui/nodes/node.js"
 * @import {UiTree} from "./ui/tree.js"
 */

export class Screens {
  #ui;
  /** @type {Map<string, Node>} */
  #trees = new Map();
  /** @type {Set<string>} Shown in a session that was lost, and not yet in this one. */
  #unconfirmed = new Set();

  /** @param {UiTree} ui */
  constructor(ui) {
    this.#ui = ui;
  }

  /** @param {any[][]} events A frame's. */
  handle(events) {
    for (const [tag, key, data] of events) {
      if (tag === EventTag.SHOW) this.#show(key, fromWire(data));
      else if (tag === EventTag.AMEND) this.#amend(key, data);
      else if (tag === EventTag.HIDE) this.#hide(key);
    }
    for (const key of this.#unconfirmed) this.#hide(key);
  }

  /** The server will show again what still stands, which keeps its half-typed text. */
  loseSession() {
    this.#unconfirmed = new Set(this.#trees.keys());
  }

  hideAll() {
    for (const key of this.#trees.keys()) this.#hide(key);
  }

  /** @type {(key: string, tree: Node) => void} */
  #show(key, tree) {
    this.#trees.set(key, tree);
    this.#unconfirmed.delete(key);
    this.#ui.show(key, tree);
  }

  /** @type {(key: string, changes: Map<string, any>) => void} */
  #amend(key, changes) {
    const tree = this.#trees.get(key);
    if (!tree) throw new RangeError(`no UI tree is shown under ${JSON.stringify(key)}`);
    this.#show(key, patch(tree, changes));
  }

  /** @param {string} key */
  #hide(key) {
    this.#trees.delete(key);
    this.#unconfirmed.delete(key);
    this.#ui.hide(key);
  }
}
