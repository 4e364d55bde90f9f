/** Text entry. Positions in the text count code points. */

import * as dirty from "../dirty.js";
import { Event, execute } from "../events.js";
import { clamp } from "../geometry.js";
import { Need } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { Node } from "../nodes/node.js";
import { refresh } from "../reconcile.js";
import { clusters, codePoints, cut, stopsOf } from "../text.js";
import { CONTROL_WIDTH, FONT_SIZE, LINE_HEIGHT, RADIUS } from "../theme.js";
import { contextOf, ownRect } from "../widget.js";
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

const PADDING = [10, 8];
const MULTILINE_ROWS = 4;
const CARET = 1.5;
const UNPRINTABLE = /(?![\n\x80-\x9f])[\p{Control}\p{Surrogate}]/gu;
const NUMERIC = new Map().set("integer", /^-?\d{0,15}$/).set("decimal", /^-?\d*\.?\d*$/);

export class InputField extends Control {
  editing = false;
  /** The end of the selection that stays put. */
  anchor = 0;
  caret = 0;
  #original = "";
  #scroll = [0, 0];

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
    else this.#select(this.#indexAt(event), this.#indexAt(event));
  }

  /** @param {Event} event */
  onDragStart(event) {
    if (event.touch || event.button !== 0) event.decline(); // a finger scrolls the form
  }

  /** @param {Event} event */
  onDrag(event) {
    this.#select(this.anchor, this.#indexAt(event));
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
    return this.#indexBelow(caret, key === "arrowdown" ? 1 : -1);
  }

  /** @type {(forward: boolean, byWord: boolean) => number} */
  #step(forward, byWord) {
    const stops = stopsOf(byWord ? this.text.split(/(?<=[ \n])(?![ \n])/) : clusters(this.text));
    if (forward) return stops.find((stop) => stop > this.caret) ?? this.#length;
    return stops.findLast((stop) => stop < this.caret) ?? 0;
  }

  // Showing

  get #lineHeight() {
    return this.props.font_size * LINE_HEIGHT;
  }

  /** @param {string} text */
  #shown(text) {
    return this.props.content === "password" ? "•".repeat(codePoints(text)) : text;
  }

  /** @param {string} text */
  #width(text) {
    return this.tree.metrics.textWidth(this.#shown(text), this.props.font_size, false);
  }

  /** @param {number} index */
  #pointOf(index) {
    const lines = cut(this.text, 0, index).split("\n");
    return [this.#width(lines[lines.length - 1]), (lines.length - 1) * this.#lineHeight];
  }

  /** @param {Event} event */
  #indexAt(event) {
    const [x, y] = this.children[0].children[0].toLocal(event.x, event.y);
    return this.#nearest(
      x,
      clamp(Math.floor(y / this.#lineHeight), 0, this.text.split("\n").length - 1),
    );
  }

  /**
   * Where a caret lands that moves down so many lines, or up.
   * @type {(index: number, rows: number) => number}
   */
  #indexBelow(index, rows) {
    const [x, y] = this.#pointOf(index);
    return this.#nearest(x, Math.round(y / this.#lineHeight) + rows);
  }

  /** @type {(x: number, row: number) => number} */
  #nearest(x, row) {
    const lines = this.text.split("\n");
    if (row < 0 || row >= lines.length) return row < 0 ? 0 : codePoints(this.text);
    const stops = stopsOf(clusters(lines[row]));
    const misses = stops.map((stop) => Math.abs(this.#width(cut(lines[row], 0, stop)) - x));
    return stopsOf(lines)[row] + row + stops[misses.indexOf(Math.min(...misses))];
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (axis === 0) return new Need(60, CONTROL_WIDTH);
    const height = (this.props.multiline ? MULTILINE_ROWS : 1) * this.#lineHeight + 2 * PADDING[1];
    return new Need(height, height);
  }

  compose() {
    const { props, text } = this;
    const height = this.#lineHeight;
    const label = new Node("Text", {
      key: "text",
      anchor: "top-left",
      wrap: false,
      font_size: props.font_size,
      text: this.#shown(text) || props.placeholder,
      color: text ? "text" : "muted",
    });
    const caret = this.#pointOf(this.caret);
    const lines = text.split("\n");
    const end = [Math.max(...lines.map((line) => this.#width(line))), (lines.length - 1) * height];
    this.#scroll = [CARET, height].map((extent, axis) => {
      const room = this.size[axis] - 2 * PADDING[axis] - extent;
      const most = Math.min(caret[axis], end[axis] - room);
      return this.editing ? clamp(this.#scroll[axis], Math.max(0, caret[axis] - room), most) : 0;
    });
    const [x, y] = this.#scroll.map((offset) => 0 - offset);
    const page = {
      x,
      width: 0,
      height,
      ...(props.multiline ? { anchor: "top-left", y } : { anchor: "left", y: 0 }),
    };
    const parts = this.editing
      ? [...this.#highlights(), label, this.#mark(caret[0], caret[1], CARET, "text")]
      : [label];
    const view = { anchor: "fill", padding: PADDING, clip: true, clip_padding: [8, 4] };
    return [new Node("Box", view, [new Node("Box", page, parts)])];
  }

  #highlights() {
    const [start, end] = this.selection;
    const [x, y] = this.#pointOf(start);
    return cut(this.text, start, end)
      .split("\n")
      .flatMap((line, row) =>
        line
          ? this.#mark(row ? 0 : x, y + row * this.#lineHeight, this.#width(line), "accent")
          : [],
      );
  }

  /** @type {(x: number, y: number, width: number, color: string) => Node} */
  #mark(x, y, width, color) {
    return new Node("Image", {
      key: color,
      anchor: "top-left",
      color,
      x,
      y,
      width,
      height: this.#lineHeight,
    });
  }

  shapes() {
    if (!this.editing) return super.shapes();
    return [ownRect(this, this.color("color")), ownRect(this, this.color("", "accent"), 2)];
  }

  _laidOut() {
    if (this.editing) refresh(this);
  }
}
