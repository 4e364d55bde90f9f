/** Where each character of a field's text is. Indexes count code points. */

import { clusters, codePoints, cut, stopsOf } from "../text.js";

/** @typedef {{start: number, text: string, runsOn: boolean}} Line It runs on if it was wrapped. */

export class FieldLines {
  /** @type {Line[]} */
  lines = [];
  #limit;
  #widthOf;

  /**
   * As in a browser's textarea, no character is dropped: spaces hang past the end of a line.
   * @param {string} text
   * @param {number} limit The width to wrap at, which may be infinite.
   * @param {(text: string) => number} widthOf
   */
  constructor(text, limit, widthOf) {
    this.#limit = limit;
    this.#widthOf = widthOf;
    let start = 0;
    for (const paragraph of text.split("\n")) {
      const parts = this.#wrap(paragraph);
      for (const [index, part] of parts.entries()) {
        this.lines.push({ start, text: part, runsOn: index < parts.length - 1 });
        start += codePoints(part);
      }
      start++;
    }
  }

  /** @param {string} paragraph */
  #wrap(paragraph) {
    if (this.#limit === Infinity) return [paragraph];
    const fits = (/** @type {string} */ line) => this.#widthOf(line.trimEnd()) <= this.#limit;
    const parts = [""];
    for (const word of paragraph.match(/[^ ]+ *| +/g) ?? []) {
      const pieces = fits(word) ? [word] : clusters(word);
      if (pieces.length > 1 && parts.at(-1)) parts.push("");
      for (const piece of pieces) {
        const last = parts.at(-1);
        if (last && piece !== " " && !fits(last + piece)) parts.push("");
        parts[parts.length - 1] += piece;
      }
    }
    return parts;
  }

  get text() {
    return this.lines.map((line) => line.text).join("\n");
  }

  get width() {
    return this.lines.reduce((most, line) => Math.max(most, this.#x(line, Infinity)), 0);
  }

  /** @type {(index: number) => [x: number, row: number]} */
  placeOf(index) {
    const row = this.lines.findLastIndex((line) => line.start <= index);
    return [this.#x(this.lines[row], index), row];
  }

  /** @param {number} row Where a caret may stand. The end of a line that runs on starts the next. */
  stops(row) {
    const { start, text, runsOn } = this.lines[row];
    const stops = stopsOf(clusters(text)).map((stop) => start + stop);
    return runsOn ? stops.slice(0, -1) : stops;
  }

  /** @type {(x: number, row: number) => number} Past the first or last row, that end of the text. */
  nearest(x, row) {
    if (row < 0) return 0;
    const stops = this.stops(Math.min(row, this.lines.length - 1));
    if (row >= this.lines.length) return stops[stops.length - 1];
    const misses = stops.map((stop) => Math.abs(this.#x(this.lines[row], stop) - x));
    return stops[misses.indexOf(Math.min(...misses))];
  }

  /** @type {(start: number, end: number) => [x: number, row: number, width: number][]} */
  spans(start, end) {
    return this.lines.flatMap((line, row) => {
      if (line.start >= end) return [];
      const [left, right] = [this.#x(line, start), this.#x(line, end)];
      return left < right ? [[left, row, right - left]] : [];
    });
  }

  /** @type {(line: Line, index: number) => number} */
  #x({ start, text }, index) {
    return Math.min(this.#widthOf(cut(text, 0, Math.max(0, index - start))), this.#limit);
  }
}
