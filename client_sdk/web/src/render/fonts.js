/** Sets and measures text. */

import { surface } from "./surface.js";

const REMEMBERED = 10_000; // widths

export class Fonts {
  #ruler = surface(1, 1);
  /** @type {Map<number, Map<string, number>>} By size, negative for bold, and by text. */
  #widths = new Map();
  #count = 0;
  #family;

  /** @param {string} family As CSS writes it. */
  constructor(family) {
    this.#family = family;
    this.prepare(this.#ruler);
  }

  /** @type {(context: CanvasRenderingContext2D, size: number, bold: boolean) => void} */
  use(context, size, bold) {
    context.font = `${bold ? 700 : 400} ${size}px ${this.#family}`;
  }

  /** @param {CanvasRenderingContext2D} context Set what is the same for all text. */
  prepare(context) {
    // Hinted glyphs would be wider at one zoom than they were measured at another.
    context.textRendering = "geometricPrecision";
    context.direction = "ltr";
  }

  /** @type {(text: string, size: number, bold: boolean) => number} */
  width(text, size, bold) {
    const font = bold ? -size : size;
    let width = this.#widths.get(font)?.get(text);
    if (width === undefined) {
      if (this.#count++ >= REMEMBERED) this.forget();
      this.use(this.#ruler, size, bold);
      width = this.#ruler.measureText(text).width;
      this.#widths.set(font, (this.#widths.get(font) ?? new Map()).set(text, width));
    }
    return width;
  }

  forget() {
    this.#widths.clear();
    this.#count = 0;
  }
}
