/**
 * What an eye sees among opaque tiles, as polygons.
 *
 * Each quarter of the view is swept row by row, away from the eye. A wall takes its range of slopes
 * out of the light, and what is left goes on to the next row, so the outline is exact.
 */

import { clamp } from "../geometry.js";
import { readCells } from "./cells.js";

/** @import {Polygon} from "../draw.js" */
/** @import {Point} from "../geometry.js" */
/** @import {MapData} from "./cells.js" */

/** @typedef {readonly [x: number, y: number, radius: number, isBlocked: boolean]} Eye */

const FARTHEST = 256; // cells; walls beyond cast no shadow
const ARC = 1 / 16; // of the radius: the longest straight piece of the rim
const SPECK = 2 ** -20; // of a tile. As on the server, the eye is kept this far from its tile's edges.
const TINY = 1e-9;
const QUARTERS = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
];

/**
 * Return the floor that is seen from a point, and the walls around it. All wind one way.
 * @type {(data: MapData, eye: Eye) => Polygon[]}
 */
export function litFrom(data, [x, y, wanted, isBlocked]) {
  const [width, height] = data.cell;
  // Past the map's far corner there is nothing to shade.
  const corner = Math.hypot(Math.abs(x) + data.size[0], Math.abs(y) + data.size[1]);
  const radius = Math.min(wanted, corner);
  if (!(radius > 0)) return [];
  const [column, row] = data.cellAt(x, y);
  const reach = radius / Math.min(width, height);
  const rows = isBlocked ? Math.min(Math.ceil(reach), FARTHEST) : 0;
  const side = 2 * rows + 3;
  const walls =
    data.opaque && isBlocked
      ? readCells(data.opaque, [column - rows - 1, row - rows - 1, side, side, 1])
      : new Uint32Array(side ** 2);
  walls[walls.length >> 1] = 0; // the eye's own tile never blocks
  const speck = SPECK * Math.min(width, height);
  const offX = clamp(x - column * width, speck, width - speck) / width - 0.5;
  const offY = clamp(y - row * height, speck, height - speck) / height - 0.5;

  /** @type {Point[]} */
  const outline = [];
  const polygons = [outline];
  for (const [dx, dy] of QUARTERS) {
    const eye = [0.5 + offX * dx + offY * dy, 0.5 - offX * dy + offY * dx];
    const quarter = new Quarter(walls, [dx + dy * side, dx * side - dy], eye, rows, reach);
    quarter.sweep(0, -1, 1);
    const [floor, ...faces] = [quarter.outline, ...quarter.faces].map((points) =>
      points.map(([d, u]) => [(d * dx - u * dy) * width, (d * dy + u * dx) * height]),
    );
    outline.push(...floor);
    polygons.push(...faces.filter((face) => isWithin(face, radius)));
  }
  return polygons.map((each) => rounded(each, radius).map(([dx, dy]) => [x + dx, y + dy]));
}

/** A point here is [depth, sideways] from the eye, in cells, and a slope is their ratio. */
class Quarter {
  /** @type {Point[]} */
  outline = [];
  /** @type {Point[][]} */
  faces = [];
  #walls;
  #steps;
  #rows;
  #reach;
  // The eye's place in its cell.
  #depth;
  #side;

  /**
   * @param {ArrayLike<number>} walls
   * @param {number[]} steps
   * @param {Point} eye
   * @param {number} rows
   * @param {number} reach
   */
  constructor(walls, steps, eye, rows, reach) {
    this.#walls = walls;
    this.#steps = steps;
    this.#rows = rows;
    this.#reach = reach;
    this.#depth = eye[0];
    this.#side = eye[1];
  }

  /**
   * Follow the light between two slopes, from a row on.
   * @type {(row: number, low: number, high: number) => void}
   */
  sweep(row, low, high) {
    if (high - low < TINY) return;
    const [near, far] = [Math.max(TINY, row - this.#depth), row + 1 - this.#depth];
    if (row > this.#rows || near >= this.#reach) {
      this.outline.push([this.#reach, low * this.#reach], [this.#reach, high * this.#reach]);
      return;
    }
    const first = Math.floor(Math.min(low * near, low * far) + this.#side);
    const last = Math.floor(Math.max(high * near, high * far) + this.#side);
    for (const [start, end] of this.#runs(row, first, last)) {
      const [left, right] = [start - this.#side, end - this.#side];
      const begins = Math.max(low, left / (left > 0 ? far : near));
      const ends = Math.min(high, right / (right < 0 ? far : near));
      if (ends - begins < TINY) continue;
      this.sweep(row + 1, low, begins);
      low = ends;
      // The light falls on the wall's left end, its front and its right end, or on some.
      const front = [clamp(begins * near, left, right), clamp(ends * near, left, right)];
      if (begins * near < left - TINY) {
        const depths = [left / begins, Math.max(near, left / ends)];
        this.outline.push([depths[0], left], [depths[1], left]);
        this.#light(depths[1], depths[0], left, left + 1);
      }
      if (row && front[1] - front[0] > TINY) {
        this.outline.push([near, front[0]], [near, front[1]]);
        const [before, after] = [this.#isNook(row, front[0], -1), this.#isNook(row, front[1], 0)];
        this.#light(near, far, front[0] - Number(before), front[1] + Number(after));
      }
      if (ends * near > right + TINY) {
        const depths = [Math.max(near, right / begins), right / ends];
        this.outline.push([depths[0], right], [depths[1], right]);
        this.#light(depths[0], depths[1], right - 1, right);
      }
    }
    this.sweep(row + 1, low, high);
  }

  /** @type {(row: number, column: number) => boolean} */
  #isWall(row, column) {
    const middle = this.#walls.length >> 1;
    return this.#walls[middle + row * this.#steps[0] + column * this.#steps[1]] > 0;
  }

  /**
   * Return the start and the end of each unbroken wall in part of a row.
   * @type {(row: number, first: number, last: number) => number[][]}
   */
  #runs(row, first, last) {
    const runs = [];
    let start = null;
    for (let column = first; column <= last + 1; column++) {
      if (column <= last && this.#isWall(row, column)) start ??= column;
      else if (start !== null) {
        runs.push([start, column]);
        start = null;
      }
    }
    return runs;
  }

  /**
   * Does a lit front end in a room's corner? The tile there has no face to be lit by.
   * @type {(row: number, side: number, offset: number) => boolean}
   */
  #isNook(row, side, offset) {
    const edge = Math.round(side + this.#side);
    if (Math.abs(side + this.#side - edge) > 1e-7) return false;
    return this.#isWall(row, edge + offset) && this.#isWall(row - 1, edge + offset);
  }

  /**
   * A wall is lit one tile deep, behind the part of its face that is seen.
   * @type {(near: number, far: number, left: number, right: number) => void}
   */
  #light(near, far, left, right) {
    this.faces.push([
      [near, left],
      [far, left],
      [far, right],
      [near, right],
    ]);
  }
}

/** @type {(box: Point[], radius: number) => boolean} */
function isWithin([a, , b], radius) {
  const [x, y] = [0, 1].map((i) => clamp(0, Math.min(a[i], b[i]), Math.max(a[i], b[i])));
  return Math.hypot(x, y) < radius;
}

/**
 * Pull what lies outside a circle about (0, 0) in to its rim.
 * @type {(points: Point[], radius: number) => Point[]}
 */
function rounded(points, radius) {
  return points.flatMap(([x0, y0], index) => {
    const [x1, y1] = points[(index + 1) % points.length];
    if (Math.max(Math.hypot(x0, y0), Math.hypot(x1, y1)) <= radius) return [[x0, y0]];
    const pieces = Math.ceil(Math.hypot(x1 - x0, y1 - y0) / (radius * ARC));
    return Array.from({ length: pieces }, (_, piece) => {
      const [x, y] = [x0 + ((x1 - x0) * piece) / pieces, y0 + ((y1 - y0) * piece) / pieces];
      const share = radius / Math.max(radius, Math.hypot(x, y));
      return [x * share, y * share];
    });
  });
}
