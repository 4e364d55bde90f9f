/**
 * Plays a swarm's blocks back at an even pace, however unevenly they arrive.
 *
 * It goes by the local clock alone, so it is the same at any speed of the world, and on a server that
 * is running late. When blocks stop, as in a pause, it ends on the last one.
 */

const ALLOWANCE = 0.1; // seconds by which a block may be late without movement stalling
const CORRECTION = 0.25; // the share of an error in the lag that one leg makes up for
const STEP = 0.15; // seconds that a leg takes while the world is paused
const REST = 1.25; // seconds; a block that is later than this was not held up, but follows a rest
const REMEMBERED = 8; // gaps, and legs

/** @typedef {ArrayLike<number>} Column */
/**
 * The members that a client knows at one moment. `ids` rise, and `values` is what colors them.
 * @typedef {readonly [ids: Column, x: Column, y: Column, values: Column | null]} Block
 */
/**
 * The way from one block to the next, in local time.
 * @typedef {{before: Block, after: Block, start: number, end: number}} Leg
 */

/**
 * Where each member of `after` sets out from: `after`'s own columns if none moves. One that is new,
 * or goes further than `snap`, is at its place from the start.
 * @type {(leg: {before: Block, after: Block}, snap: number) => Column[]}
 */
export function origins({ before: [oldIds, oldX, oldY], after: [ids, x, y] }, snap) {
  if (oldX === x && oldY === y) return [x, y];
  const xs = new Float64Array(x);
  const ys = new Float64Array(y);
  let hasMoved = false;
  for (let index = 0, row = 0; index < ids.length; index++) {
    while (row < oldIds.length && oldIds[row] < ids[index]) row++;
    if (oldIds[row] !== ids[index]) continue;
    const squared = (oldX[row] - x[index]) ** 2 + (oldY[row] - y[index]) ** 2;
    if (!(squared > 0 && squared <= snap * snap)) continue;
    xs[index] = oldX[row];
    ys[index] = oldY[row];
    hasMoved = true;
  }
  return hasMoved ? [xs, ys] : [x, y];
}

export class Playback {
  /** @type {Leg[]} */
  #legs;
  #gaps;
  #longestGap;
  #arrivedAt;

  /**
   * @param {Block} first
   * @param {number} now
   * @param {number} gap The least time between blocks. A swarm that changes less often has longer.
   */
  constructor(first, now, gap) {
    this.#gaps = [gap];
    this.#longestGap = gap + REST;
    this.#legs = [{ before: first, after: first, start: now, end: now }];
    this.#arrivedAt = now;
  }

  /**
   * Queue a leg to the block. False if it is the latest one again.
   * @type {(block: Block, now: number, isPaused: boolean) => boolean}
   */
  add(block, now, isPaused) {
    const last = this.#legs[this.#legs.length - 1];
    if (block.every((column, i) => column === last.after[i])) return false;
    const gap = now - this.#arrivedAt;
    if (!isPaused && gap <= this.#longestGap) this.#gaps = [...this.#gaps, gap].slice(-REMEMBERED);
    this.#arrivedAt = now;
    // What is left to play as a block arrives is what would have covered its being late.
    const left = last.end - now;
    const extra = left > 0 ? CORRECTION * (ALLOWANCE - left) : ALLOWANCE;
    const seconds = this.#gaps.reduce((sum, each) => sum + each) / this.#gaps.length + extra;
    const start = Math.max(now, last.end);
    const end = start + Math.max(0, isPaused ? Math.min(seconds, STEP) : seconds);
    const leg = { before: last.after, after: block, start, end };
    this.#legs = [...this.#legs, leg].slice(-REMEMBERED);
    return true;
  }

  /** @type {(now: number) => [Leg, number]} The leg that shows now, and how far along it is. */
  advance(now) {
    const legs = this.#legs;
    while (legs.length > 1 && legs[0].end <= now) legs.shift();
    const [leg] = legs;
    if (now >= leg.end) return [leg, 1];
    return [leg, now <= leg.start ? 0 : (now - leg.start) / (leg.end - leg.start)];
  }
}

/** @type {(look: any[]) => number} The least that a Points in it has, unless that is bound. */
function snapOf([type, props, children = []]) {
  const snap = props?.get("snap");
  const own = type === "thinkwheel.Points" && typeof snap === "number" ? snap : Infinity;
  return Math.min(own, ...children.map(snapOf));
}

/** A swarm's places for a program that draws it, in the rows of its newest columns. */
export class Glide {
  #playback;
  /** @type {Leg | null} */
  #leg = null;
  /** @type {Column[]} */
  #from = [];
  /** @type {Column[]} */
  #to = [];
  #snap;

  /**
   * @param {Block} first
   * @param {number} now
   * @param {number} gap
   * @param {any[] | null} look As the schema has it. Its `snap` holds here too.
   */
  constructor(first, now, gap, look) {
    this.#playback = new Playback(first, now, gap);
    this.#snap = look ? snapOf(look) : Infinity;
  }

  /** @type {(axis: number, newest: Block, now: number, isPaused: boolean) => Column} */
  read(axis, newest, now, isPaused) {
    const isNew = this.#playback.add(newest, now, isPaused);
    const [leg, progress] = this.#playback.advance(now);
    if (isNew || leg !== this.#leg) {
      // The leg's own rows may be those of an older block.
      const [x, y] = origins({ before: leg.after, after: newest }, Infinity);
      this.#from = origins({ before: leg.before, after: [newest[0], x, y, null] }, this.#snap);
      [this.#leg, this.#to] = [leg, [x, y]];
    }
    const [from, to] = [this.#from[axis], this.#to[axis]];
    const column = /** @type {Float64Array} */ (newest[1 + axis]);
    return column.map((_, row) => to[row] + (from[row] - to[row]) * (1 - progress));
  }
}
