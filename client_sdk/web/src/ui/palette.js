/** Numbers as colors, by a node's `palette` and `range`. */

import { clamp } from "./geometry.js";
import { parseColor } from "./materials.js";
import { isNumber } from "./nodes/formatting.js";

/** @import {Color} from "./draw.js" */

/** The index of NaN, which has no color. */
export const CLEAR = 255;

const HEAT = ["#1b2a49", "#2a9d8f", "#f4e04d"];

/**
 * Colors spread evenly over a range, and blended between. A bound one may hold anything, so what is
 * no palette or no range gives the default.
 */
export class Palette {
  /** Red, green, blue and alpha for each of 256 indexes. */
  table = new Uint8Array(4 * 256);
  #last;
  #low;
  #scale;

  /**
   * @param {unknown} colors
   * @param {unknown} ends
   * @param {ReadonlyMap<string, string>} names
   */
  constructor(colors, ends, names) {
    const stops = parseColors(colors, HEAT, names).slice(0, CLEAR);
    const between = Math.floor((CLEAR - 1) / Math.max(1, stops.length - 1)); // each stop has an index
    this.#last = between * (stops.length - 1);
    for (let index = 0; index <= this.#last; index++) {
      const [from, to] = [stops[Math.floor(index / between)], stops[Math.ceil(index / between)]];
      const color = from.map((a, i) => Math.round(a + ((to[i] - a) * (index % between)) / between));
      this.table.set(color, 4 * index);
    }
    const isRange = Array.isArray(ends) && ends.length === 2 && ends.every(isNumber);
    const [low, high] = isRange && ends[0] !== ends[1] ? ends : [0, 1];
    this.#low = low;
    this.#scale = this.#last / (high - low) || 1;
  }

  /** @param {number} value What is past an end of the range takes that end's color. */
  index(value) {
    const at = (value - this.#low) * this.#scale + 0.5;
    return Number.isNaN(at) ? CLEAR : Math.floor(clamp(at, 0, this.#last));
  }

  /** @param {ArrayLike<number | bigint>} values */
  indexes(values) {
    const indexes = new Uint8Array(values.length);
    for (let n = 0; n < indexes.length; n++) indexes[n] = this.index(Number(values[n]));
    return indexes;
  }
}

/** @type {(given: unknown, otherwise: readonly string[], names: ReadonlyMap<string, string>) => Color[]} */
export function parseColors(given, otherwise, names) {
  const colors = Array.isArray(given) ? given.map((text) => parseColor(text, names)) : [];
  const known = colors.filter((color) => color !== null);
  return known.length ? known : parseColors(otherwise, [], names);
}
