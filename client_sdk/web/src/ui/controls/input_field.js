/** Text entry. Positions in the text count code points. */

import * as dirty from "../dirty.js";
import { Event, execute } from "../events.js";
import { clamp } from "../geometry.js";
import { Need } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { Node } from "../nodes/node.js";
import { refresh } from "../reconcile.js";
import { clusters, codePoints, cut, stopsOf, wordAt } from "../text.js";
import { CONTROL_WIDTH, FONT_SIZE, LINE_HEIGHT, RADIUS } from "../theme.js";
import { contextOf, ownRect, screenScale } from "../widget.js";
import { FieldLines } from "./field_lines.js";
import { readNumber } from "./numbers.js";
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

export const PADDING = [10, 8];
const MULTILINE_ROWS = 4;
const CARET = 1.5;
const UNPRINTABLE = /(?![\n\x80-\x9f])[\p{Control}\p{Surrogate}]/gu;
const NOTE = {
  padding: [6, 2],
  radius: 4,
  color: "danger",
  maskable: false,
  blocks_raycasts: false,
};
const NOTE_ROOM = 24;
const NOTE_TEXT = { font_size: 13, wrap: false, color: "white" };

export class InputField extends Control {
  editing = false;
  /** The end of the selection that stays put. */
  anchor = 0;
  caret = 0;
  /** A frontend's own element lies over it, and shows the text and takes the presses. */
  isOverlaid = false;
  #ownsPress = false;
  #original = "";
  /** Since editing began, or the last submit. */
  #hasTyped = false;
  /** The anchor and caret when editing last ended. */
  #leftAt = [0, 0];
  scroll = [0, 0];
  /** Until the wheel takes the text elsewhere. */
  #followsCaret = false;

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
    return this.#isNumeric ? (this.#read().number ?? null) : this.text;
  }

  get #isNumeric() {
    return ["integer", "decimal"].includes(this.props.content);
  }

  get _problem() {
    return (this.#isNumeric && this.#read().problem) || "";
  }

  /** @returns {ReturnType<typeof readNumber>} */
  #read() {
    if (this.#length > (this.props.max_length || Infinity)) return { problem: "Too long" };
    return readNumber(this.text, this.props.content === "integer");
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

  get _hasRing() {
    return !this.editing;
  }

  get #length() {
    return codePoints(this.text);
  }

  /** @param {unknown} value */
  normalize(value) {
    if (!isNumber(value)) return this.#admit("", toText(value), "");
    const digits = value.toFixed(10).replace(/\.?0+$/, "");
    return this.#admit("", digits === "-0" ? "0" : digits, "");
  }

  /**
   * As much of `given` as may stand between `before` and `after`.
   * @type {(before: string, given: string, after: string) => string}
   */
  #admit(before, given, after) {
    // To leave a character out would make it another number.
    if (this.#isNumeric) {
      const line = given.replace(/^[\t\r\n]+|[\t\r\n]+$/g, "").replaceAll("\n", "\t");
      return line.replace(UNPRINTABLE, "\ufffd");
    }
    const { multiline, max_length: limit } = this.props;
    const typed = given.replace(multiline ? /\t/g : /[\t\n]/g, " ").replace(UNPRINTABLE, "");
    let room = (limit || Infinity) - codePoints(before + after);
    if (codePoints(typed) <= room) return typed;
    let admitted = "";
    for (const piece of clusters(typed)) {
      if (codePoints(piece) > room) break;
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
    if (this.#isNumeric) dirty.vertices(this);
  }

  /** @param {string} type */
  announce(type) {
    if (!this._problem) super.announce(type);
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
    this.#followsCaret = true;
    this.#hasTyped ||= this.normalize(text) !== this.text;
    if (this.edit(text)) contextOf(this).focus.reveal(this);
    else refresh(this);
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
    this.#ownsPress = event.button === 0 && !this.isOverlaid;
    if (!this.#ownsPress) return;
    this.begin();
    const index = this.#indexAt(event);
    const [start, end] = event.clicks > 1 ? this.#runAt(index, event.clicks === 2) : [index, index];
    if (contextOf(this).isHeld("shift")) this.#select(this.anchor, index);
    else this.#select(start, end);
  }

  /** @param {Event} event */
  onScroll({ delta }) {
    if (this.#overflow(1) <= 0) return;
    this.scroll[1] += delta[1] / screenScale(this);
    this.#followsCaret = false;
    refresh(this);
  }

  /** @param {Event} event */
  onDragStart(event) {
    if (event.touch || event.button !== 0) event.decline(); // a finger scrolls the form
  }

  /** @param {Event} event */
  onDrag(event) {
    if (!this.#ownsPress) return;
    this.#followsCaret = true;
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
      this.#followsCaret ||= target !== null;
      if (target !== null) this.#select(shift ? this.anchor : target, target);
    }
    return true;
  }

  /** @param {string} type */
  _hears(type) {
    if (type === "scroll") return "on_scroll" in this.props || this.#overflow(1) > 0;
    // Escape has already been dealt with, unless editing is over and it should close a dialog.
    return type !== "cancel" && super._hears(type);
  }

  _takeMove() {
    return this.editing;
  }

  _isMidSentence() {
    return this.editing && this.#hasTyped;
  }

  _refocused() {
    this.#select(this.#leftAt[0], this.#leftAt[1]);
  }

  #submit() {
    if (contextOf(this).focus.isShutOut(this)) {
      this.#hasTyped = false; // the server would refuse it, so it waits for the dialog to close
      return;
    }
    this.announce("submit");
    if (this.tree.selected?._problem) return; // it, or another field of a form
    if (!this.props.clear_on_submit) return this.#leave();
    this.#original = "";
    this.setText("", 0, 0);
    this.#hasTyped = false;
  }

  #leave() {
    this.#end();
    contextOf(this).focus.leave();
  }

  /** Start editing, with all the text selected. */
  begin() {
    if (this.editing) return;
    this.editing = true;
    this.#hasTyped = false;
    this.#original = this.text;
    this.#select(0, this.#length);
  }

  #end() {
    dirty.vertices(this);
    if (!this.editing) return;
    this.editing = false;
    this.#leftAt = [this.anchor, this.caret];
    [this.#followsCaret, this.scroll[0]] = [false, 0];
    this.#select(0, 0);
    this.awaitField();
    this.announce("commit");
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
    if (key === "arrowleft" || key === "arrowright") {
      const forward = key === "arrowright";
      return this.anchor !== caret && !shift ? this.selection[+forward] : this.#step(forward, ctrl);
    }
    const lines = this.#lines();
    const [x, row] = lines.placeOf(caret);
    if (key === "home") return ctrl ? 0 : lines.stops(row)[0];
    if (key === "end") return ctrl ? this.#length : Math.max(...lines.stops(row));
    if (key === "arrowup" || key === "arrowdown")
      return lines.nearest(x, key === "arrowdown" ? row + 1 : row - 1);
    if ((key !== "pageup" && key !== "pagedown") || !this.props.multiline) return null;
    const rows = Math.max(1, Math.floor(this.#room(1) / this.#lineHeight));
    return lines.nearest(x, key === "pagedown" ? row + rows : row - rows);
  }

  /**
   * The word or the line around an index. A password shows no words.
   * @type {(index: number, byWord: boolean) => number[]}
   */
  #runAt(index, byWord) {
    if (byWord && this.props.content !== "password") return wordAt(this.text, index);
    const chars = [...this.text, "\n"];
    return [chars.slice(0, index).lastIndexOf("\n") + 1, chars.indexOf("\n", index)];
  }

  /** @type {(forward: boolean, byWord: boolean) => number} */
  #step(forward, byWord) {
    const stops = stopsOf(byWord ? this.text.split(/(?<=[ \n])(?![ \n])/) : clusters(this.text));
    if (forward) return stops.find((stop) => stop > this.caret) ?? this.#length;
    return stops.findLast((stop) => stop < this.caret) ?? 0;
  }

  // Showing

  /** @param {boolean} isOverlaid */
  overlay(isOverlaid) {
    if (isOverlaid === this.isOverlaid) return;
    this.isOverlaid = isOverlaid;
    refresh(this);
  }

  get #lineHeight() {
    return this.props.font_size * LINE_HEIGHT;
  }

  #lines() {
    const { content, multiline, font_size: size } = this.props;
    const isSecret = content === "password";
    const wraps = multiline && !isSecret && this.#room(0) > 0;
    return new FieldLines(
      isSecret ? "•".repeat(this.#length) : this.text,
      wraps ? this.#room(0) : Infinity,
      (text) => this.tree.metrics.textWidth(text, size, false),
    );
  }

  /** @param {number} axis */
  #room(axis) {
    return this.size[axis] - 2 * PADDING[axis];
  }

  /** @param {number} axis How far the text can scroll. */
  #overflow(axis, { lines, width } = this.#lines()) {
    if (axis) return lines.length > 1 ? lines.length * this.#lineHeight - this.#room(1) : 0;
    return width + CARET - this.#room(0);
  }

  /** @param {Event} event */
  #indexAt(event) {
    const [x, y] = this.children[0].children[0].toLocal(event.x, event.y);
    const lines = this.#lines();
    return lines.nearest(x, clamp(Math.floor(y / this.#lineHeight), 0, lines.lines.length - 1));
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (axis === 0) return new Need(60, CONTROL_WIDTH);
    const height = (this.props.multiline ? MULTILINE_ROWS : 1) * this.#lineHeight + 2 * PADDING[1];
    return new Need(height, height);
  }

  compose() {
    const { props, text } = this;
    const [height, lines] = [this.#lineHeight, this.#lines()];
    const label = new Node("Text", {
      key: "text",
      anchor: "top-left",
      wrap: false,
      font_size: props.font_size,
      text: lines.text || props.placeholder,
      color: text ? "text" : "muted",
    });
    const [caretX, row] = lines.placeOf(this.caret);
    const caret = [caretX, row * height];
    this.scroll = [CARET, height].map((extent, axis) => {
      const [offset, least] = [this.scroll[axis], caret[axis] + extent - this.#room(axis)];
      const wanted = this.#followsCaret ? clamp(offset, least, caret[axis]) : offset;
      return clamp(wanted, 0, this.#overflow(axis, lines));
    });
    const [x, y] = this.scroll.map((offset) => 0 - offset);
    const page = {
      x,
      width: 0,
      height,
      ...(props.multiline ? { anchor: "top-left", y } : { anchor: "left", y: 0 }),
    };
    let parts = [label];
    if (this.editing && this.isOverlaid) parts = text ? [] : parts;
    else if (this.editing) {
      const spans = lines.spans(this.selection[0], this.selection[1]);
      const highlights = spans.map((span) => this.#mark(...span, "accent"));
      parts = [...highlights, label, this.#mark(caretX, row, CARET, "text")];
    }
    const view = { anchor: "fill", padding: PADDING, clip: true, clip_padding: [8, 4] };
    const nodes = [new Node("Box", view, [new Node("Box", page, parts)])];
    return this.editing && this._problem ? [...nodes, this.#note()] : nodes;
  }

  /** It goes above the field if there is room, where no finger or keyboard covers it. */
  #note() {
    const place =
      this.screenBox[1] < NOTE_ROOM * screenScale(this)
        ? { anchor: "bottom-left", pivot: [0, 0], y: 2 }
        : { anchor: "top-left", pivot: [0, 1], y: -2 };
    return new Node("Box", { ...NOTE, ...place }, [
      new Node("Text", { ...NOTE_TEXT, text: this._problem }),
    ]);
  }

  /** @type {(x: number, row: number, width: number, color: string) => Node} */
  #mark(x, row, width, color) {
    const box = { x, y: row * this.#lineHeight, width, height: this.#lineHeight };
    return new Node("Image", { key: color, anchor: "top-left", color, ...box });
  }

  shapes() {
    if (!(this.editing || this._problem)) return super.shapes();
    const edge = this.color("", this._problem ? "danger" : "accent");
    return [ownRect(this, this.color("color")), ownRect(this, edge, 2)];
  }

  _laidOut() {
    if (this.editing || this.props.multiline) refresh(this);
  }
}
