/** Points, boxes and affine transforms. Y points down. */

/** @typedef {readonly number[]} Point x and y. */
/** @typedef {readonly number[]} Box Left, top, right and bottom. */
/**
 * [a, b, c, d, e, f] takes (x, y) to (ax + cy + e, bx + dy + f), as in a canvas.
 * @typedef {readonly number[]} Matrix
 */

export const AXES = Object.freeze([0, 1]);
/** @type {Matrix} */
export const IDENTITY = [1, 0, 0, 1, 0, 0];
/** @type {Box} */
export const NOWHERE = [Infinity, Infinity, -Infinity, -Infinity];

/**
 * If the limits cross, `low` wins.
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** @param {number} pixels Round so that a half goes the same way whatever small error is in it. */
export function steady(pixels) {
  return Math.floor(pixels + 0.51);
}

/** @type {(value: number | Point) => Point} */
export function pair(value) {
  return typeof value === "number" ? [value, value] : value;
}

/**
 * @param {number | readonly number[]} value One number, two or four.
 * @returns {Box}
 */
export function insets(value) {
  if (typeof value === "number") return [value, value, value, value];
  return value.length === 4 ? value : [...value, ...value];
}

/**
 * Are two points, boxes or matrices equal?
 * @param {readonly number[] | null} a
 * @param {readonly number[] | null} b
 */
export function same(a, b) {
  return a === b || (a !== null && b !== null && a.every((each, i) => each === b[i]));
}

/** @type {(m: Matrix, x: number, y: number) => Point} */
export function apply(m, x, y) {
  return [m[0] * x + m[2] * y + m[4], m[1] * x + m[3] * y + m[5]];
}

/**
 * The point that `m` takes to (x, y), or null if `m` is flat.
 * @type {(m: Matrix, x: number, y: number) => Point | null}
 */
export function unapply(m, x, y) {
  const determinant = m[0] * m[3] - m[1] * m[2];
  if (Math.abs(determinant) < 1e-12) return null;
  const dx = x - m[4];
  const dy = y - m[5];
  return [(m[3] * dx - m[2] * dy) / determinant, (m[0] * dy - m[1] * dx) / determinant];
}

/** @type {(outer: Matrix, inner: Matrix) => Matrix} */
export function multiply(outer, inner) {
  const [a, b, c, d] = outer;
  return [
    a * inner[0] + c * inner[1],
    b * inner[0] + d * inner[1],
    a * inner[2] + c * inner[3],
    b * inner[2] + d * inner[3],
    ...apply(outer, inner[4], inner[5]),
  ];
}

/**
 * The smallest upright box around `box` as `m` transforms it.
 * @type {(m: Matrix, box: Box) => Box}
 */
export function enclose(m, [left, top, right, bottom]) {
  if (left > right || top > bottom) return NOWHERE;
  const [a, b, c, d, e, f] = m;
  if (b === 0 && c === 0 && a > 0 && d > 0) {
    return [a * left + e, d * top + f, a * right + e, d * bottom + f];
  }
  const corners = [left, right].flatMap((x) => [apply(m, x, top), apply(m, x, bottom)]);
  return corners.map((corner) => [...corner, ...corner]).reduce(union, NOWHERE);
}

/** @type {(a: Box, b: Box) => Box} */
export function union(a, b) {
  return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])];
}

/** @type {(a: Box, b: Box) => Box} */
export function intersect(a, b) {
  return [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
}

/** @param {Box} box */
export function hasArea(box) {
  return box[0] < box[2] && box[1] < box[3];
}

/**
 * @param {Box} box
 * @param {number} x
 * @param {number} y
 */
export function contains(box, x, y) {
  return box[0] <= x && x < box[2] && box[1] <= y && y < box[3];
}

/** @template T A grid over a box, with cells about as large as the average item. */
export class Buckets {
  /** @type {Map<number, T[]>} */
  #cells = new Map();
  #box;
  #counts;

  /**
   * @param {Box} box
   * @param {T[]} items
   * @param {Box[]} boxes
   */
  constructor(box, items, boxes) {
    const cells = AXES.map((axis) => {
      const total = boxes.reduce((sum, each) => sum + Math.max(0, each[axis + 2] - each[axis]), 0);
      const fitting = total ? ((box[axis + 2] - box[axis]) * boxes.length) / total : 1;
      return Math.ceil(clamp(fitting, 1, boxes.length));
    });
    // Small items far apart would ask for far more cells than there are items.
    const excess = Math.sqrt(Math.max(1, (cells[0] * cells[1]) / (4 * boxes.length + 1)));
    this.#box = box;
    this.#counts = cells.map((count) => Math.ceil(count / excess));
    for (const [n, item] of items.entries()) {
      const [left, top, right, bottom] = boxes[n].map((edge, i) => this.#index(i % 2, edge));
      for (let row = top; row <= bottom; row++) {
        for (let column = left; column <= right; column++) {
          const key = row * this.#counts[0] + column;
          if (!this.#cells.get(key)?.push(item)) this.#cells.set(key, [item]);
        }
      }
    }
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  at(x, y) {
    return this.#cells.get(this.#index(1, y) * this.#counts[0] + this.#index(0, x)) ?? [];
  }

  /**
   * @param {number} axis
   * @param {number} value
   */
  #index(axis, value) {
    const [low, high, count] = [this.#box[axis], this.#box[axis + 2], this.#counts[axis]];
    return high > low ? Math.floor(clamp(((value - low) / (high - low)) * count, 0, count - 1)) : 0;
  }
}
