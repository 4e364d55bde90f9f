/** Text entry. Positions in the text count code points. */

import * as dirty from "../dirty.js";
import { Event, execute } from "../events.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { refresh } from "../reconcile.js";
import { clusters, codePoints, cut, stopsOf } from "../text.js";
import { FONT_SIZE, RADIUS } from "../theme.js";
import { contextOf, ownRect } from "../widget.js";
import { FieldView } from "./field_view.js";
import { Control } from "./selectable.js";

/** @import {Props} from "../nodes/node.js" */

/**
 * The InputField that is being edited, as a frontend sees it.
 * @typedef {object} EditedField
 * @property {string} text What has been typed.
 * @property {readonly number[]} selection Where the selection starts and ends, in code points.
 * @property {string} selectedText What to copy. A password gives nothing.
 * @property {import("../geometry.js").Box} screenBox Where it is on the screen.
 * @property {Props} props Its properties, such as `content` and `multiline`.
 */

const UNPRINTABLE = /(?![\n\x80-\x9f])[\p{Control}\p{Surrogate}]/gu;
const NUMERIC = new Map().set("integer", /^-?\d{0,15}$/).set("decimal", /^-?\d*\.?\d*$/);

export class InputField extends Control {
  editing = false;
  /** The end of the selection that stays put. */
  anchor = 0;
  caret = 0;
  #original = "";
  /** @type {FieldView} */
  #view = new FieldView(this);

  get defaults() {
    return {
      color: "field",
      radius: RADIUS,
      border: 1,
      font_size: FONT_SIZE,
      content: "text",
      max_length: 1000,
    };
  }

  get role() {
    return "textbox";
  }

  /** @returns {string} */
  get text() {
    return this.held;
  }

  get value() {
    if (!NUMERIC.has(this.props.content)) return this.text;
    const number = Number.parseFloat(this.text);
    return Number.isFinite(number) ? number + 0 : null;
  }

  get selection() {
    return [Math.min(this.anchor, this.caret), Math.max(this.anchor, this.caret)];
  }

  get selectedText() {
    const [start, end] = this.selection;
    return this.props.content === "password" ? "" : cut(this.text, start, end);
  }

  get engaged() {
    return this.editing;
  }

  get _dependsOnContent() {
    return false;
  }

  get #length() {
    return codePoints(this.text);
  }

  /** @param {unknown} value */
  normalize(value) {
    const text = isNumber(value) ? value.toFixed(10).replace(/\.?0+$/, "") : toText(value);
    return this.#admit("", text, "");
  }

  /**
   * As much of `given` as may stand between `before` and `after`.
   * @type {(before: string, given: string, after: string) => string}
   */
  #admit(before, given, after) {
    const { multiline, content, max_length: limit } = this.props;
    const typed = given.replace(multiline ? /\t/g : /[\t\n]/g, " ").replace(UNPRINTABLE, "");
    const pattern = NUMERIC.get(content);
    let room = (limit || Infinity) - codePoints(before + after);
    if (!pattern && codePoints(typed) <= room) return typed;
    let admitted = "";
    for (const piece of clusters(typed)) {
      if (codePoints(piece) > room) break;
      if (pattern && !pattern.test(before + admitted + piece + after)) continue;
      admitted += piece;
      room -= codePoints(piece);
    }
    return admitted;
  }

  /** @param {Props} before */
  changed(before) {
    super.changed(before);
    this.anchor = Math.min(this.anchor, this.#length);
    this.caret = Math.min(this.caret, this.#length);
  }

  // Editing

  /** @param {string} typed It replaces the selection. */
  insert(typed) {
    const [start, end] = this.selection;
    const [before, after] = [cut(this.text, 0, start), cut(this.text, end)];
    const admitted = this.#admit(before, typed, after);
    const caret = start + codePoints(admitted);
    if (admitted || !typed) this.setText(before + admitted + after, caret, caret);
  }

  /**
   * Take the text and selection of a frontend's own input element.
   * @type {(text: string, anchor: number, caret: number) => void}
   */
  setText(text, anchor, caret) {
    [this.anchor, this.caret] = [anchor, caret].map((index) =>
      codePoints(this.normalize(cut(text, 0, Math.max(0, index)))),
    );
    if (!this.edit(text)) refresh(this);
  }

  onSelect() {
    this.begin();
  }

  onDeselect() {
    this.#end();
  }

  /** @param {Event} event */
  onDown(event) {
    super.onDown(event);
    if (event.button !== 0) return;
    this.begin();
    if (event.clicks > 1) this.#select(0, this.#length);
    else this.#select(this.#view.indexAt(event), this.#view.indexAt(event));
  }

  /** @param {Event} event */
  onDragStart(event) {
    if (event.touch || event.button !== 0) event.decline(); // a finger scrolls the form
  }

  /** @param {Event} event */
  onDrag(event) {
    this.#select(this.anchor, this.#view.indexAt(event));
  }

  /** @type {(key: string, shift: boolean, ctrl: boolean) => boolean} */
  takeKey(key, shift, ctrl) {
    if (!this.editing) {
      if (key === "enter") this.begin();
      return key === "enter" || key === "space";
    }
    if (key === "tab") return false;
    if (key === "enter" && this.props.multiline && !ctrl) this.insert("\n");
    else if (key === "enter") this.#submit();
    else if (key === "escape") {
      this.edit(this.#original);
      execute(this, new Event("cancel"));
      this.#leave();
    } else if (key === "a" && ctrl) this.#select(0, this.#length);
    else if (key === "backspace" || key === "delete") {
      if (this.anchor === this.caret) this.caret = this.#step(key === "delete", ctrl);
      this.insert("");
    } else {
      const target = this.#target(key, shift, ctrl);
      if (target !== null) this.#select(shift ? this.anchor : target, target);
    }
    return true;
  }

  /** @param {string} type */
  _hears(type) {
    // Escape has already been dealt with, unless editing is over and it should close a dialog.
    return type !== "cancel" && super._hears(type);
  }

  _takeMove() {
    return this.editing;
  }

  #submit() {
    execute(this, new Event("submit"));
    if (!this.props.clear_on_submit) return this.#leave();
    this.#original = "";
    this.setText("", 0, 0);
  }

  /** Stop editing. A field that the player clicked hands the keys back to the game. */
  #leave() {
    this.#end();
    if (!contextOf(this).focus.visible) contextOf(this).focus.select(null);
  }

  /** Start editing, with all the text selected. */
  begin() {
    if (this.editing) return;
    this.editing = true;
    this.#original = this.text;
    this.#select(0, this.#length);
  }

  #end() {
    dirty.vertices(this);
    if (!this.editing) return;
    this.editing = false;
    this.#select(0, 0);
    this.awaitField();
    execute(this, new Event("commit"));
  }

  /** @type {(anchor: number, caret: number) => void} */
  #select(anchor, caret) {
    this.anchor = anchor;
    this.caret = caret;
    dirty.vertices(this);
    refresh(this);
  }

  /** @type {(key: string, shift: boolean, ctrl: boolean) => number | null} */
  #target(key, shift, ctrl) {
    const { caret } = this;
    const chars = [...this.text];
    if (key === "arrowleft" || key === "arrowright") {
      const forward = key === "arrowright";
      return this.anchor !== caret && !shift ? this.selection[+forward] : this.#step(forward, ctrl);
    }
    if (key === "home") return ctrl ? 0 : chars.slice(0, caret).lastIndexOf("\n") + 1;
    if (key === "end") return ctrl ? chars.length : [...chars, "\n"].indexOf("\n", caret);
    if (key !== "arrowup" && key !== "arrowdown") return null;
    return this.#view.indexBelow(caret, key === "arrowdown" ? 1 : -1);
  }

  /** @type {(forward: boolean, byWord: boolean) => number} */
  #step(forward, byWord) {
    const stops = stopsOf(byWord ? this.text.split(/(?<=[ \n])(?![ \n])/) : clusters(this.text));
    if (forward) return stops.find((stop) => stop > this.caret) ?? this.#length;
    return stops.findLast((stop) => stop < this.caret) ?? 0;
  }

  // Showing

  /** @param {number} axis */
  contentSize(axis) {
    return this.#view.contentSize(axis);
  }

  compose() {
    return this.#view.compose();
  }

  shapes() {
    if (!this.editing) return super.shapes();
    return [ownRect(this, this.color("color")), ownRect(this, this.color("", "accent"), 2)];
  }

  _laidOut() {
    if (this.editing) refresh(this);
  }
}
