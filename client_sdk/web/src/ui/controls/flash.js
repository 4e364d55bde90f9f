/** A box that shows for a moment after an entity has emitted its name. */

import { contextOf, Widget } from "../widget.js";

export class Flash extends Widget {
  /** In local time, while it shows. */
  #began = -Infinity;

  get defaults() {
    return { ignore_layout: true, raycast: false, seconds: 0.1 };
  }

  compose() {
    return this.#began > -Infinity ? this.node.children : [];
  }

  shapes() {
    return this.#began > -Infinity ? super.shapes() : [];
  }

  tick() {
    if (contextOf(this).host.localTime() - this.#began < this.props.seconds - 1e-6) return true;
    this.#began = -Infinity;
    this.invalidate();
    return false;
  }

  /** @param {string} name */
  takeEmission(name) {
    if (name !== this.props.on) return;
    this._adopt([]); // so that what is inside starts over
    this.#began = contextOf(this).host.localTime();
    this.invalidate();
    this.tree.animate(this);
  }
}
