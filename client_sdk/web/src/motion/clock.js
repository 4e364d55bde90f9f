/** Seconds by which a frame may be late without movement stalling. */
const JITTER_ALLOWANCE = 0.05;
/** Seconds. The estimate rests on the last one or two spans of this length. */
const MEMORY = 1;
/** How much faster or slower than real time the clock runs while it corrects itself. */
const SLEW = 0.1;
/** Seconds. An error larger than this is corrected at once. */
const JUMP = 0.5;

/**
 * Estimates the world's time from the messages that carry it.
 *
 * Each message that carries a time gives an offset from the local clock. Delay only ever lowers it,
 * so the highest recent offset is the best. Between messages the clock runs on by itself, since a
 * world that sleeps sends nothing.
 */
export class ClockSync {
  tickSeconds = 0;
  #best = -Infinity;
  #bestBefore = -Infinity;
  #spanBegan = -Infinity;
  /** @type {number | null} The one in use, which chases the best. */
  #offset = null;
  #readAt = 0;

  /** @param {() => number} localTime */
  constructor(localTime) {
    this.localTime = localTime;
  }

  now() {
    const local = this.localTime();
    const best = Math.max(this.#best, this.#bestBefore);
    if (this.#offset === null || Math.abs(best - this.#offset) > JUMP) this.#offset = best;
    else {
      const reach = SLEW * (local - this.#readAt);
      this.#offset += Math.min(reach, Math.max(-reach, best - this.#offset));
    }
    this.#readAt = local;
    return local + this.#offset;
  }

  /**
   * A new connection may have another delay, or lead to a world that was stopped.
   * @param {number} tickRate
   */
  restart(tickRate) {
    this.tickSeconds = 1 / tickRate;
    this.#best = this.#bestBefore = this.#spanBegan = -Infinity;
  }

  /**
   * @param {number} worldTime
   * @param {boolean} isExact A frame with rows leaves as its tick ends; all else, up to a tick later.
   */
  observe(worldTime, isExact) {
    const local = this.localTime();
    let offset = worldTime - local;
    if (!isExact) {
      offset = Math.min(Math.max(this.#best, this.#bestBefore, offset), offset + this.tickSeconds);
    }
    const age = local - this.#spanBegan;
    if (age > MEMORY) {
      this.#bestBefore = age < 2 * MEMORY ? this.#best : -Infinity;
      this.#best = offset;
      this.#spanBegan = local;
    } else if (offset > this.#best) this.#best = offset;
  }
}

/** The world's time, as near as a client can tell. */
export class WorldClock {
  /** @type {number | null} Seconds that interpolation lags `now()`. Null is one tick and 50 ms. */
  delay = null;
  /** @internal */
  _sync;

  /** @internal @param {ClockSync} sync */
  constructor(sync) {
    this._sync = sync;
  }

  /** World time in seconds, behind the server's by the network's least delay. */
  now() {
    return this._sync.now();
  }

  /** The moment of the past that interpolated values show. */
  shownTime() {
    return this.now() - (this.delay ?? this._sync.tickSeconds + JITTER_ALLOWANCE);
  }
}
