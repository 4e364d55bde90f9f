/** How far a predicted number is drawn from its newest value. */

import { wrapped } from "../motion/tracks.js";

/** In this time, what is left of a correction falls to 1/e. */
const EASING_SECONDS = 0.08;
const UNSEEN = 1e-4;

/** Two distances: the part of the last step that is yet to be shown, and a fading error. */
export class Easing {
  #turn;
  #stride = 0;
  #began = -Infinity;
  #ends = -Infinity;
  #error = 0;
  #erredAt = -Infinity;

  /** @param {number} turn */
  constructor(turn) {
    this.#turn = turn;
  }

  snap() {
    this.#stride = this.#error = 0;
  }

  /** @type {(old: any, value: any, began: number, ends: number) => void} */
  step(old, value, began, ends) {
    this.#addError(-this.#leftOfStride(began), began); // if this step came early
    this.#stride = this.#way(old, value);
    this.#began = began;
    this.#ends = ends;
  }

  /**
   * The newest value has changed under us. Returns by how much.
   * @type {(old: any, value: any, now: number) => number}
   */
  correct(old, value, now) {
    const way = this.#way(old, value);
    this.#addError(-way, now);
    return way;
  }

  /** @type {(value: any, now: number) => any} */
  drawn(value, now) {
    const apart = this.#leftOfError(now) - this.#leftOfStride(now);
    if (!apart || typeof value !== "number") return value;
    const turn = this.#turn;
    return turn ? wrapped(value + apart, value < 0 ? -turn / 2 : 0, turn) : value + apart;
  }

  /**
   * The short way round. To or from what is concealed or not a number, it snaps.
   * @type {(old: any, value: any) => number}
   */
  #way(old, value) {
    if (!Number.isFinite(old) || !Number.isFinite(value)) return 0;
    return this.#turn ? wrapped(value - old, -this.#turn / 2, this.#turn) : value - old;
  }

  /** @param {number} now */
  #leftOfStride(now) {
    if (now >= this.#ends) return 0;
    return this.#stride * Math.min(1, (this.#ends - now) / (this.#ends - this.#began));
  }

  /** @param {number} now */
  #leftOfError(now) {
    const left = this.#error * Math.exp(Math.min(0, this.#erredAt - now) / EASING_SECONDS);
    return Math.abs(left) > UNSEEN ? left : 0;
  }

  /** @type {(error: number, now: number) => void} */
  #addError(error, now) {
    if (!error) return;
    this.#error = this.#leftOfError(now) + error;
    this.#erredAt = Math.max(now, this.#erredAt);
  }
}
