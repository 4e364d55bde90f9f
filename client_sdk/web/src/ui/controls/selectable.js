/** What every control shares: hover, press, focus, and a value that the player can change. */

import { equal } from "../../values/equality.js";
import * as dirty from "../dirty.js";
import { Event, execute } from "../events.js";
import { Binding } from "../nodes/values.js";
import { NO_PROPS, refresh } from "../reconcile.js";
import { contextOf, Widget } from "../widget.js";

/** @import {Props} from "../nodes/node.js" */

const FADE = 0.1; // seconds
const PRESSED = 0.8; // brightness
const HOVERED = 1.15;
const REVERT_AFTER = 1; // seconds that a bound control waits for its field to follow the player's change
const MOST_UNCONFIRMED = 200; // more than a drag makes in that time

export class Selectable extends Widget {
  /** @type {Set<number>} Pointers. */
  #hovering = new Set();
  /** @type {Set<number>} */
  #pressing = new Set();
  /** Of brightness. */
  #level = 1;
  #fadeFrom = 1;
  /** How much of the fade is done. */
  #faded = 1;

  get selectable() {
    return true;
  }

  get hovered() {
    return this.#hovering.size > 0;
  }

  get pressed() {
    return this.#pressing.size > 0;
  }

  /** @returns {boolean} */
  get focused() {
    return contextOf(this).focus.selected === this;
  }

  get state() {
    if (!this.enabled) return "disabled";
    if (this.pressed) return "pressed";
    if (this.focused) return "selected";
    return this.hovered ? "highlighted" : "normal";
  }

  /** @param {Event} event */
  onEnter(event) {
    this.#hovering.add(event.pointer);
    this.#startFade();
  }

  /** @param {Event} event */
  onExit(event) {
    this.#hovering.delete(event.pointer);
    this.#startFade();
  }

  /** @param {Event} event */
  onDown(event) {
    if (event.button !== 0) return;
    this.#pressing.add(event.pointer);
    this.#startFade();
  }

  /** @param {Event} event */
  onUp(event) {
    if (event.button !== 0) return;
    this.#pressing.delete(event.pointer);
    this.#startFade();
  }

  /** @param {number} seconds */
  tick(seconds) {
    const lit = this.hovered && this.visible && this.enabled;
    const goal = this.pressed ? PRESSED : lit ? HOVERED : 1;
    this.#faded = Math.min(1, this.#faded + seconds / FADE + 1e-9);
    this.#level = goal + (this.#fadeFrom - goal) * (1 - this.#faded);
    dirty.setShade(this, this.#level);
    return this.#faded < 1;
  }

  #startFade() {
    this.#fadeFrom = this.#level;
    this.#faded = 0;
    this.tree.animate(this);
  }
}

/**
 * Holds a value. The `value` property sets it whenever that property changes.
 *
 * The player's change shows at once, and the late echo of an earlier change does not undo it. If
 * the property is bound and its field does not follow, because the server refused the change, the
 * control goes back to the field's value.
 */
export class Control extends Selectable {
  /** @type {any} */
  held = null;
  /** @type {number | null} By the clock, since a hidden tab draws few frames. */
  #revertAt = null;
  /** @type {any[]} The player's changes that the property has yet to follow. */
  unconfirmed = [];
  /** The property's last change was taken for an echo. */
  #skipped = false;

  get value() {
    return this.held;
  }

  /** Is the player in the middle of changing it? */
  get engaged() {
    return false;
  }

  /** @param {unknown} value Return the nearest to it that the control can hold. */
  normalize(value) {
    return value;
  }

  /** @param {Props} before */
  changed(before) {
    const given = this.props.value ?? null;
    if (before === NO_PROPS) this.held = given;
    else if (!equal(given, before.value ?? null)) {
      this.#skipped = this.isEcho(this.normalize(given), this.normalize(before.value ?? null));
      if (!(this.#skipped || this.engaged)) [this.held, this.unconfirmed] = [given, []];
    }
    this.held = this.normalize(this.held);
  }

  /**
   * Is the property only catching up with the player? It confirms what it has reached.
   * @type {(given: any, before: any) => boolean}
   */
  isEcho(given, _before) {
    const confirmed = this.unconfirmed.splice(0, this.unconfirmed.indexOf(given) + 1);
    return confirmed.length > 0 && this.unconfirmed.length > 0;
  }

  /** @param {unknown} value It is set without an event. */
  assign(value) {
    this.held = value;
    refresh(this);
  }

  /** @param {unknown} value It is set as the player does. Return whether it differs. */
  edit(value) {
    if (this.normalize(value) === this.held) return false;
    this.assign(value);
    if ("value" in this.node.props) {
      this.unconfirmed = [...this.unconfirmed.slice(-MOST_UNCONFIRMED), this.held];
    }
    this.awaitField();
    this.announce("change");
    return true;
  }

  /** @param {string} type An event that tells of its value. */
  announce(type) {
    execute(this, new Event(type));
  }

  get isBound() {
    return this.node.props.value instanceof Binding;
  }

  awaitField() {
    if (!("value" in this.node.props)) return;
    this.#revertAt = contextOf(this).host.localTime() + REVERT_AFTER;
    this.tree.animate(this);
  }

  /** @param {number} seconds */
  tick(seconds) {
    if (this.#revertAt !== null) {
      const now = contextOf(this).host.localTime();
      if (this.engaged) this.#revertAt = now + REVERT_AFTER;
      else if (now >= this.#revertAt) {
        if (this.isBound || this.#skipped) this.assign(this.props.value ?? null);
        [this.#revertAt, this.unconfirmed, this.#skipped] = [null, [], false];
      }
    }
    return super.tick(seconds) || this.#revertAt !== null;
  }
}
