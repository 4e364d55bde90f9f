/** Layers of tiles, as a client holds them. docs/wire-protocol.md has the format of a chunk. */

import { equal, SAME_AS } from "../values/equality.js";
import { inflate } from "../wire/inflate.js";
import { Op } from "../wire/messages.js";

/**
 * @import {ValueType} from "../wire/schema.js"
 * @typedef {Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array
 *   | BigInt64Array | BigUint64Array | Float32Array | Float64Array} Cells
 */

/** Cells along a chunk's side. Chunks are numbered row by row, from 0 at the top left. */
export const CHUNK = 32;

/** @type {Record<string, any>} */
export const ARRAYS = {
  bool: Uint8Array,
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
  f32: Float32Array,
  f64: Float64Array,
};

/**
 * The parts of a layer that are in reach. Like a collection, it is replaced when it changes.
 * @template [T=any]
 */
export class TileLayer {
  #format;
  /** @type {Map<number, Cells>} */
  #chunks = new Map();

  /**
   * @internal
   * @param {number} columns
   * @param {number} rows
   * @param {string} format
   */
  constructor(columns, rows, format) {
    /** @readonly The width of the whole layer, in cells. */
    this.columns = columns;
    /** @readonly Its height. */
    this.rows = rows;
    this.#format = format;
  }

  /**
   * A cell's value, or null if it is out of reach or outside the layer.
   * @param {number} column
   * @param {number} row
   * @returns {T | null}
   */
  get(column, row) {
    if (!(Number.isInteger(column) && Number.isInteger(row))) {
      const given = `${JSON.stringify(column)} and ${JSON.stringify(row)}`;
      throw new TypeError(`a cell is two whole numbers, as in get(...cellAt(x, y)), not ${given}`);
    }
    if (column >= this.columns || row >= this.rows) return null;
    const chunk = this.chunk(Math.floor(column / CHUNK), Math.floor(row / CHUNK));
    /** @type {any} */
    const value = chunk?.[(row % CHUNK) * CHUNK + (column % CHUNK)] ?? null;
    return this.#format === "bool" && value !== null ? /** @type {any} */ (value !== 0) : value;
  }

  /**
   * 32 x 32 cells, row by row, if they are held. It is the same array until they change.
   * @param {number} across
   * @param {number} down
   * @returns {Readonly<Cells> | null}
   */
  chunk(across, down) {
    const width = Math.ceil(this.columns / CHUNK);
    return (across >= 0 && across < width && this.#chunks.get(down * width + across)) || null;
  }

  /**
   * @internal
   * @param {TileLayer} other
   */
  [SAME_AS](other) {
    /** @param {TileLayer} layer */
    const outline = (layer) => [layer.columns, layer.rows, layer.#format, layer.#chunks.size];
    if (!equal(outline(this), outline(other))) return false;
    for (const [number, cells] of this.#chunks) {
      const theirs = other.#chunks.get(number);
      if (cells !== theirs && !(theirs && equal(bytesOf(cells), bytesOf(theirs)))) return false;
    }
    return true;
  }

  /**
   * A field's value after a row about one of its layers.
   * @internal
   * @param {any} value
   * @param {{op: number, place: number, number: number, packed: Uint8Array}} row
   * @param {Set<TileLayer>} drafts Those that this frame has made, which no program has seen yet.
   */
  static edited(value, { op, place, number, packed }, drafts) {
    /** @type {[string | null, TileLayer]} */
    const [name, original] = value instanceof Map ? [...value][place] : [null, value];
    let layer = original;
    if (!drafts.has(original)) {
      layer = new TileLayer(original.columns, original.rows, original.#format);
      layer.#chunks = new Map(original.#chunks);
      drafts.add(layer);
    }
    if (op === Op.FORGET) layer.#chunks.delete(number);
    else {
      const TypedArray = ARRAYS[layer.#format];
      const old = op === Op.DIFF ? layer.#chunks.get(number) : new TypedArray(CHUNK * CHUNK);
      if (!old) throw new RangeError(`a diff is for chunk ${number}, which is not held`);
      layer.#chunks.set(number, withDifference(old, packed));
    }
    if (name === null) return layer;
    return layer === original ? value : new Map(value).set(name, layer);
  }
}

/**
 * A field's value as a row gives it. The chunks follow.
 * @type {(type: ValueType, sizes: any) => unknown}
 */
export function emptyLayers({ item }, sizes) {
  /** @param {number[]} size */
  const empty = ([columns, rows]) => new TileLayer(columns, rows, formatOf(item));
  if (!(sizes instanceof Map)) return sizes && empty(sizes);
  return new Map(Array.from(sizes, ([name, size]) => [name, empty(size)]));
}

/** @param {ValueType} item */
export function formatOf(item) {
  return item.kind === "bool" ? "bool" : (item.format ?? "f64");
}

/** @type {(old: Cells, packed: Uint8Array) => Cells} */
function withDifference(old, packed) {
  const cells = old.slice();
  if (!packed.length) return cells;
  const bytes = bytesOf(cells);
  const width = cells.BYTES_PER_ELEMENT;
  const start = (packed[0] | (packed[1] << 8)) * width;
  const planes = inflate(packed.subarray(2), bytes.length - start);
  const count = planes.length / width;
  for (let plane = 0, from = 0; plane < width; plane++) {
    for (let n = 0; n < count; n++) bytes[start + n * width + plane] += planes[from++];
  }
  return cells;
}

/** @param {Cells} cells */
function bytesOf(cells) {
  return new Uint8Array(cells.buffer);
}
