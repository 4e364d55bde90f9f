/** Buttons and toggles. */

import * as dirty from "../dirty.js";
import { Event, execute } from "../events.js";
import { Node } from "../nodes/node.js";
import { truthy } from "../props.js";
import { NO_PROPS } from "../reconcile.js";
import { RADIUS, SPACING } from "../theme.js";
import { lineage } from "../widget.js";
import { Column } from "./groups.js";
import { Control, Selectable } from "./selectable.js";

/** @import {Props} from "../nodes/node.js" */

const DOT = [{ width: 8, height: 8, radius: 4 }];
const TICK = [
  { height: 2.5, radius: 1, width: 6.5, x: -3.2, y: 1.9, rotation: 45 },
  { height: 2.5, radius: 1, width: 12, x: 1.6, y: 0, rotation: -48 },
];

export class Button extends Selectable {
  get defaults() {
    return { spacing: SPACING, color: "accent", radius: RADIUS, padding: [16, 8], align: "center" };
  }

  get role() {
    return "button";
  }

  get _mainAxis() {
    return 0;
  }

  compose() {
    return this.node.children.map((child) =>
      child.type === "Text" ? new Node("Text", { wrap: false, ...child.props }) : child,
    );
  }

  /** A click stops here even if the node has no handler. */
  onClick() {}

  onSubmit() {
    execute(this, new Event("click", this.screenCenter));
  }
}

export class Toggle extends Control {
  get defaults() {
    return { spacing: SPACING, padding: [0, 4], radius: 5 };
  }

  /** @returns {string} */
  get role() {
    return this.group ? "radio" : "checkbox";
  }

  get _mainAxis() {
    return 0;
  }

  /** @returns {ToggleGroup | undefined} */
  get group() {
    return lineage(this).find((each) => each instanceof ToggleGroup);
  }

  /** @param {unknown} value */
  normalize(value) {
    return truthy(value);
  }

  /** @param {Props} before */
  changed(before) {
    super.changed(before);
    if (before === NO_PROPS) this.group?.review(null);
    else if (before.value !== this.props.value) this.group?.review(this.value ? this : null);
  }

  compose() {
    const { value: on, group } = this;
    const box = {
      key: "box",
      width: 20,
      height: 20,
      radius: group ? 10 : 5,
      color: on ? "accent" : "field",
      border: on ? 0 : 1.5,
      border_color: "muted",
    };
    const mark = (group ? DOT : TICK).map(
      (each) => new Node("Image", { ...each, opacity: on ? 1 : 0 }),
    );
    return [new Node("Image", box, mark), ...this.node.children];
  }

  onClick() {
    if (this.group) this.group.flip(this);
    else this.edit(!this.value);
  }

  onSubmit() {
    execute(this, new Event("click", this.screenCenter));
  }
}

export class ToggleGroup extends Column {
  /** @type {Toggle | null} */
  #winner = null;

  get defaults() {
    return { spacing: [16, 4] };
  }

  get role() {
    return "radiogroup";
  }

  /** @returns {Toggle[]} */
  get toggles() {
    return this.walk()
      .filter((each) => each instanceof Toggle)
      .filter((each) => each.group === this);
  }

  get value() {
    const { toggles } = this;
    const index = toggles.findIndex((toggle) => toggle.value);
    return index < 0 ? null : (toggles[index].name ?? index);
  }

  get _blocksPointer() {
    return "color" in this.props;
  }

  /** @param {Toggle} toggle */
  flip(toggle) {
    if (toggle.value && !this.props.allow_off) {
      execute(toggle, new Event("change"));
      return;
    }
    for (const peer of this.toggles) if (peer !== toggle) peer.edit(false);
    toggle.edit(!toggle.value);
    execute(this, new Event("change"));
  }

  /**
   * Have the toggles checked once all of them have their new values.
   * @param {Toggle | null} winner
   */
  review(winner) {
    this.#winner = winner ?? this.#winner;
    dirty.layout(this);
  }

  _laidOut() {
    const { toggles } = this;
    const on = toggles.filter((toggle) => toggle.value);
    const fallback = on[0] ?? (this.props.allow_off ? null : toggles[0]);
    const winner = on.find((toggle) => toggle === this.#winner) ?? fallback;
    this.#winner = null;
    for (const toggle of toggles)
      if (toggle.value !== (toggle === winner)) toggle.assign(!toggle.value);
  }
}
