/**
 * Cuts one layer into textures whose texels are its cells, colored by a palette.
 *
 * As with a map's, only those that show are kept, and an edit remakes only those that it touches.
 */

import { clamp } from "../geometry.js";
import { mayDiffer, readCells } from "./cells.js";

/** @import {Texture} from "../draw.js" */
/** @import {Box} from "../geometry.js" */
/** @import {Palette} from "../palette.js" */
/** @import {Layer, Window} from "./cells.js" */

const SIDE = 64; // texels
const LARGEST = 512; // pixels that a texture covers, unless it is one texel

/**
 * The textures that cover what shows: their side, their cells to a texel, and a box of their
 * places. `shown` is in cells. A texel takes up at least `texelPixels`.
 * @type {(layer: Layer, shown: Box, cellPixels: number, texelPixels: number) => number[]}
 */
export function cover({ columns, rows }, shown, cellPixels, texelPixels) {
  let [side, stride] = [SIDE, 1];
  while (cellPixels * stride < texelPixels && stride < Math.max(columns, rows)) stride *= 2;
  while (side > 1 && side * stride * cellPixels > LARGEST) side /= 2;
  const edges = shown.map((edge, i) => clamp(edge, 0, i % 2 ? rows : columns) / (side * stride));
  return [side, stride, ...edges.map((edge, i) => (i < 2 ? Math.floor(edge) : Math.ceil(edge)))];
}

export class HeatTextures {
  #palette;
  /** @type {Layer | null} */
  #layer = null;
  /** @type {Map<string, [Window, Texture]>} */
  #kept = new Map();

  /** @param {Palette} palette */
  constructor(palette) {
    this.#palette = palette;
  }

  /** @type {(layer: Layer, wanted: number[]) => Iterable<[Window, Texture]>} */
  cut(layer, [side, stride, left, top, right, bottom]) {
    const [old, before] = [this.#layer, this.#kept];
    const isAlike = old?.columns === layer.columns && old.rows === layer.rows;
    [this.#layer, this.#kept] = [layer, new Map()];
    for (let j = top; j < bottom; j++) {
      for (let i = left; i < right; i++) {
        /** @type {Window} */
        const window = [i * side * stride, j * side * stride, side, side, stride];
        const good = isAlike && !mayDiffer(old, layer, window) && before.get(`${window}`);
        this.#kept.set(`${window}`, good || [window, this.#make(layer, window)]);
      }
    }
    return this.#kept.values();
  }

  /** @type {(layer: Layer, window: Window) => Texture} */
  #make(layer, window) {
    const side = window[2];
    const cells = readCells(layer, window, new Float64Array(side * side).fill(Number.NaN));
    const colors = new Uint32Array(this.#palette.table.buffer);
    const texels = new Uint32Array(cells.length);
    for (let n = 0; n < texels.length; n++) texels[n] = colors[this.#palette.index(cells[n])];
    return { side, stamps: [], mosaics: [], pixels: new Uint8ClampedArray(texels.buffer) };
  }
}
