/** How an InputField shows its text, selection and caret, and where each character is. */

import { clamp } from "../geometry.js";
import { Need } from "../layout.js";
import { Node } from "../nodes/node.js";
import { clusters, codePoints, cut, stopsOf } from "../text.js";
import { CONTROL_WIDTH, LINE_HEIGHT } from "../theme.js";

/** @import {Event} from "../events.js" */
/** @import {InputField} from "./input_field.js" */

const PADDING = [10, 8];
const MULTILINE_ROWS = 4;
const CARET = 1.5;

export class FieldView {
  #field;
  #scroll = [0, 0];

  /** @param {InputField} field */
  constructor(field) {
    this.#field = field;
  }

  get #lineHeight() {
    return this.#field.props.font_size * LINE_HEIGHT;
  }

  /** @param {string} text */
  #shown(text) {
    return this.#field.props.content === "password" ? "•".repeat(codePoints(text)) : text;
  }

  /** @param {string} text */
  #width(text) {
    return this.#field.tree.metrics.textWidth(
      this.#shown(text),
      this.#field.props.font_size,
      false,
    );
  }

  /** @param {number} index */
  #pointOf(index) {
    const lines = cut(this.#field.text, 0, index).split("\n");
    return [this.#width(lines[lines.length - 1]), (lines.length - 1) * this.#lineHeight];
  }

  /** @param {Event} event */
  indexAt(event) {
    const [x, y] = this.#field.children[0].children[0].toLocal(event.x, event.y);
    return this.#nearest(
      x,
      clamp(Math.floor(y / this.#lineHeight), 0, this.#field.text.split("\n").length - 1),
    );
  }

  /**
   * Where a caret lands that moves down so many lines, or up.
   * @type {(index: number, rows: number) => number}
   */
  indexBelow(index, rows) {
    const [x, y] = this.#pointOf(index);
    return this.#nearest(x, Math.round(y / this.#lineHeight) + rows);
  }

  /** @type {(x: number, row: number) => number} */
  #nearest(x, row) {
    const lines = this.#field.text.split("\n");
    if (row < 0 || row >= lines.length) return row < 0 ? 0 : codePoints(this.#field.text);
    const stops = stopsOf(clusters(lines[row]));
    const misses = stops.map((stop) => Math.abs(this.#width(cut(lines[row], 0, stop)) - x));
    return stopsOf(lines)[row] + row + stops[misses.indexOf(Math.min(...misses))];
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (axis === 0) return new Need(60, CONTROL_WIDTH);
    const height =
      (this.#field.props.multiline ? MULTILINE_ROWS : 1) * this.#lineHeight + 2 * PADDING[1];
    return new Need(height, height);
  }

  compose() {
    const { props, text } = this.#field;
    const height = this.#lineHeight;
    const label = new Node("Text", {
      key: "text",
      anchor: "top-left",
      wrap: false,
      font_size: props.font_size,
      text: this.#shown(text) || props.placeholder,
      color: text ? "text" : "muted",
    });
    const caret = this.#pointOf(this.#field.caret);
    const lines = text.split("\n");
    const end = [Math.max(...lines.map((line) => this.#width(line))), (lines.length - 1) * height];
    this.#scroll = [CARET, height].map((extent, axis) => {
      const room = this.#field.size[axis] - 2 * PADDING[axis] - extent;
      const most = Math.min(caret[axis], end[axis] - room);
      return this.#field.editing
        ? clamp(this.#scroll[axis], Math.max(0, caret[axis] - room), most)
        : 0;
    });
    const [x, y] = this.#scroll.map((offset) => 0 - offset);
    const page = {
      x,
      width: 0,
      height,
      ...(props.multiline ? { anchor: "top-left", y } : { anchor: "left", y: 0 }),
    };
    const parts = this.#field.editing
      ? [...this.#highlights(), label, this.#mark(caret[0], caret[1], CARET, "text")]
      : [label];
    const view = { anchor: "fill", padding: PADDING, clip: true, clip_padding: [8, 4] };
    return [new Node("Box", view, [new Node("Box", page, parts)])];
  }

  #highlights() {
    const [start, end] = this.#field.selection;
    const [x, y] = this.#pointOf(start);
    return cut(this.#field.text, start, end)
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
}
