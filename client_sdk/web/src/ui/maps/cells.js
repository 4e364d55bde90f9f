/** A tile map as the tree is given it, and reading its layers. */

import { equal } from "../../values/equality.js";

/**
 * A grid of numbers, of which the client holds some square chunks. It never changes. An edit gives
 * a new layer, which shares the chunks that are as they were.
 * @typedef {{columns: number, rows: number,
 *   chunk(column: number, row: number): ArrayLike<number> | null}} Layer
 */
/**
 * A rectangle of cells, of which every `stride`th is read: `width` by `height` in all.
 * @typedef {[left: number, top: number, width: number, height: number, stride: number]} Window
 */
/** @typedef {Readonly<Record<string, any>>} Art A Struct of thinkwheel_protocol/space/art.py. */

const CHUNK = 32;

/** @type {(value: any) => Layer | null} What a binding gave, if that is a layer. */
export const asLayer = (value) => (value?.chunk instanceof Function ? value : null);

export class MapData {
  /**
   * @param {number} columns
   * @param {number} rows
   * @param {readonly number[]} cell Its width and height.
   * @param {Art} art
   * @param {ReadonlyMap<string, Layer>} layers
   * @param {Layer | null} opaque
   */
  constructor(columns, rows, cell, art, layers, opaque) {
    this.columns = columns;
    this.rows = rows;
    this.cell = cell;
    this.size = [columns * cell[0], rows * cell[1]];
    this.art = art;
    this.layers = layers;
    this.opaque = opaque;
  }

  /** @param {MapData} other Do they differ only in their cells? */
  isLaidOutAs(other) {
    const [mine, theirs] = [this, other].map(({ columns, rows, cell, art, layers }) => [
      columns,
      rows,
      cell,
      art,
      [...layers.keys()],
    ]);
    return equal(mine, theirs);
  }

  /** @type {(x: number, y: number) => number[]} The cell of a point, which may be off the map. */
  cellAt(x, y) {
    return [Math.floor(x / this.cell[0]), Math.floor(y / this.cell[1])];
  }
}

/**
 * Return them row by row. What is off the layer, or is not held, stays as it is in `cells`.
 * @param {Layer} layer
 * @param {Window} window
 * @param {Uint32Array | Float64Array} cells
 */
export function readCells(layer, window, cells = new Uint32Array(window[2] * window[3])) {
  const [, , width, , stride] = window;
  const [across, down] = spans(layer, window);
  for (const [chunkRow, firstRow, y, rows] of down) {
    for (const [chunkColumn, firstColumn, x, columns] of across) {
      const chunk = layer.chunk(chunkColumn, chunkRow);
      for (let row = 0; chunk && row < rows; row++) {
        const source = (firstRow + row * stride) * CHUNK + firstColumn;
        const target = (y + row) * width + x;
        for (let n = 0; n < columns; n++) cells[target + n] = Number(chunk[source + n * stride]);
      }
    }
  }
  return cells;
}

/** @type {(old: Layer, next: Layer, window: Window) => boolean} */
export function mayDiffer(old, next, window) {
  const [across, down] = spans(next, window);
  return down.some(([j]) => across.some(([i]) => old.chunk(i, j) !== next.chunk(i, j)));
}

/**
 * Along each axis, for each chunk that is read: its index, the first cell that it gives, that
 * cell's place in the window, and how many it gives.
 * @type {(layer: Layer, window: Window) => number[][][]}
 */
function spans(layer, [left, top, width, height, stride]) {
  const axes = [
    [left, width, layer.columns],
    [top, height, layer.rows],
  ];
  return axes.map(([start, count, limit]) => {
    const found = [];
    let place = Math.max(0, Math.ceil(-start / stride));
    while (place < count && start + place * stride < limit) {
      const cell = start + place * stride;
      const first = cell % CHUNK;
      const room = Math.ceil(Math.min(CHUNK - first, limit - cell) / stride);
      const given = Math.min(count - place, room);
      found.push([Math.floor(cell / CHUNK), first, place, given]);
      place += given;
    }
    return found;
  });
}
