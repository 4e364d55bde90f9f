/** The arithmetic of a List: which row is which after a change, and which lines are in view. */

import { equal } from "../../values/equality.js";
import { clamp } from "../geometry.js";

/** @typedef {string | string[]} Mark An element's key or, if it is a record with none, its parts. */

const FIRST_GUESS = 20; // at a line's length, until one has been measured
const LEAST_GUESS = 4;

/**
 * The former index of each element that was there before.
 *
 * A record that has changed is known by a part that it alone has, or else by its place.
 * @type {(before: Map<number, Mark>, after: Map<number, Mark>) => Map<number, number>}
 */
export function match(before, after) {
  const [found, old, fresh] = [new Map(), new Map(before), new Map(after)];
  /** @type {(index: number, former: number) => void} */
  const join = (index, former) => {
    found.set(index, former);
    fresh.delete(index);
    old.delete(former);
  };
  for (const [index, mark] of before) if (equal(mark, after.get(index))) join(index, index);
  const widths = [...old.values()].map((mark) => (Array.isArray(mark) ? mark.length : 0));
  const widest = widths.reduce((most, width) => Math.max(most, width), 0);
  for (let part = -1; part < widest && old.size; part++) {
    const olds = groups(old, part);
    for (const [key, indexes] of groups(fresh, part)) {
      const formers = olds.get(key) ?? [];
      if (part >= 0 && (indexes.length > 1 || formers.length > 1)) continue;
      for (const [n, former] of formers.slice(0, indexes.length).entries())
        join(indexes[n], former);
    }
  }
  for (const [index, mark] of old) if (fresh.has(index) && Array.isArray(mark)) join(index, index);
  return found;
}

/** @type {(marks: Map<number, Mark>, part: number) => Map<string, number[]>} -1 is the whole. */
function groups(marks, part) {
  const found = new Map();
  for (const [index, mark] of marks) {
    const key = part < 0 ? JSON.stringify(mark) : Array.isArray(mark) ? mark[part] : undefined;
    if (key !== undefined) (found.get(key) ?? found.set(key, []).get(key)).push(index);
  }
  return found;
}

/**
 * The lines of a lazy List. Those not built are taken to be as short as the shortest yet seen.
 *
 * Building a longer one moves those after it. The view has to drift with them, to seem still.
 */
export class Lines {
  /** From and up to: those in view, and one more on each side for the focus to go to. */
  window = [0, 0];
  /** @type {Map<number, number[]>} Where each built line starts and ends. */
  spans = new Map();
  #count = 0;
  #length = 0;
  #shortest = Infinity;
  #gap = 0;
  /** @type {[line: number | null, was: number] | null} A line or the end, and where it was. */
  #anchor = null;

  get #pitch() {
    const extent = this.#shortest === Infinity ? FIRST_GUESS : this.#shortest;
    return Math.max(LEAST_GUESS, extent + this.#gap);
  }

  /** @param {number} count */
  setCount(count) {
    this.#count = count;
    this.#setWindow(this.window[0], this.window[1]);
  }

  /**
   * Place the built lines, given in order, and return the length of all the lines.
   * @type {(extents: Map<number, number>, gap: number) => number}
   */
  layOut(extents, gap) {
    for (const extent of extents.values())
      this.#shortest = Math.min(this.#shortest, extent || Infinity);
    this.#gap = gap;
    this.spans = new Map();
    let [cursor, following] = [0, 0];
    for (const [line, extent] of extents) {
      cursor += (line - following) * this.#pitch;
      this.spans.set(line, [cursor, cursor + extent]);
      [cursor, following] = [cursor + (extent && extent + gap), line + 1];
    }
    this.#length = Math.max(0, cursor + (this.#count - following) * this.#pitch - gap);
    return this.#length;
  }

  /** @type {(start: number, end: number) => void} */
  lookAt(start, end) {
    const [first, last] = [this.#lineAt(start), this.#lineAt(end)];
    this.#setWindow(first - 1, last + 2);
    const seen = [...this.spans].find(([line]) => first <= line && line <= last);
    if (start > 0 && end >= this.#length - 1) this.#anchor = [null, this.#length];
    else if (start > 0 && seen) this.#anchor = [seen[0], seen[1][0]];
  }

  /** How far what was in view has moved since `lookAt`. */
  takeDrift() {
    const [line, was] = this.#anchor ?? [null, this.#length];
    this.#anchor = null;
    return (line === null ? this.#length : (this.spans.get(line)?.[0] ?? was)) - was;
  }

  /** @type {(start: number, stop: number) => void} */
  #setWindow(start, stop) {
    const first = clamp(start, 0, this.#count - 1);
    this.window = [first, Math.min(Math.max(stop, first + 1), this.#count)];
  }

  /** @param {number} given */
  #lineAt(given) {
    const position = clamp(given, 0, this.#length);
    let [line, edge] = [0, 0]; // the first line that may hold it, and where that starts
    for (const [built, [start, end]] of this.spans) {
      if (position < start) break;
      if (position < end + this.#gap) return built;
      [line, edge] = [built + 1, end + this.#gap];
    }
    return line + Math.floor((position - edge) / this.#pitch);
  }
}
