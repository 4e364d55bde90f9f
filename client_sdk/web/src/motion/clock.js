/** Seconds by which a frame may be late without movement stalling. */
const JITTER_ALLOWANCE = 0.05;
/** Seconds. The estimate rests on the last one or two spans of this length. */
const MEMORY = 1;
/** How much faster or slower than real time the clock runs while it corrects itself. */
const SLEW = 0.1;
/** Seconds. An error larger than this is corrected at once. */
const JUMP = 0.5;

/**
 * Estimates the beat, in seconds, from the messages that carry it. That is the world's time, but
 * for pauses and changes of speed.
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
   * @param {number} time
   * @param {boolean} isExact A frame with rows leaves as its tick ends; all else, up to a tick later.
   */
  observe(time, isExact) {
    const local = this.localTime();
    let offset = time - local;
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

/**
 * How far a time was from its new course. It closes evenly, so that nothing jumps.
 * @type {(size: number, from: number, seconds: number) => (local: number) => number}
 */
const gap = (size, from, seconds) => (local) => size * Math.max(0, 1 - (local - from) / seconds);
/** @type {(local: number) => number} */
const NO_GAP = () => 0;

/** The world's time, as near as a client can tell. */
export class WorldClock {
  /** @type {number | null} Real seconds that interpolation lags. Null is one tick and 50 ms. */
  delay = null;
  /** Whether the world's time stands still. */
  paused = false;
  /** World seconds for each real one, as the game has set it. It may be Infinity. */
  timeScale = 1;
  /** @internal */
  _sync;
  /** World time is `start + speed * beat`, in seconds. At speed 1, a tick comes on each beat. */
  #speed = 1;
  #start = 0;
  /** Of the last two frames. */
  #tick = 0;
  #tickBefore = 0;
  #nowGap = NO_GAP;
  #shownGap = NO_GAP;

  /** @internal @param {ClockSync} sync */
  constructor(sync) {
    this._sync = sync;
  }

  /** World time in seconds, behind the server's by the network's least delay. */
  now() {
    return this.#course() + this.#nowGap(this._sync.localTime());
  }

  /** The moment of the past that interpolated values show. */
  shownTime() {
    return this.#shownCourse() + this.#shownGap(this._sync.localTime());
  }

  /**
   * Take a frame's time, once the ClockSync has.
   * @internal
   * @param {number} tick
   * @param {[number, boolean, number, number | null] | undefined} timing
   * @param {boolean} isSnapshot
   */
  _follow(tick, timing, isSnapshot) {
    if (!timing && !isSnapshot) {
      this.#tick = tick;
      return;
    }
    const [beat, paused, scale, fraction] = timing ?? [tick, false, 1, 0];
    const period = this._sync.tickSeconds;
    const [now, shown] = isSnapshot ? [0, 0] : [this.now(), this.shownTime()];
    const [speed, start] = [this.#speed, this.#start];
    this.paused = paused;
    this.timeScale = scale;
    this.#tickBefore = this.#tick;
    this.#tick = tick;
    this.#speed = paused || fraction === null ? 0 : scale;
    this.#start = (tick + (fraction ?? 0) - this.#speed * beat) * period;
    if (isSnapshot) this.#nowGap = this.#shownGap = NO_GAP;
    else if (this.#speed !== 1 || speed !== 1 || start !== this.#start) {
      const local = this._sync.localTime();
      let ease = period + JITTER_ALLOWANCE;
      this.#nowGap = gap(now - this.#course(), local, ease);
      if (this.#speed !== 1) {
        // It shows this tick when it expects to have heard of the next.
        const beats = this.#speed ? (1 - (fraction ?? 0)) / this.#speed : 0;
        ease = Math.max(period, (beat + beats) * period - this._shownBeat());
      }
      this.#shownGap = gap(shown - this.#shownCourse(), local, ease);
    }
  }

  /**
   * The tick at which the last frame's moves begin. If no time has passed, that frame's.
   * @internal
   * @param {number} shown
   */
  _setOffAt(shown) {
    if (this.#speed === 1) return this.#tick - 1;
    return Math.max(this.#tickBefore, Math.min(shown, this.#tick - 1));
  }

  /** @internal In seconds. */
  _shownBeat() {
    return this._sync.now() - (this.delay ?? this._sync.tickSeconds + JITTER_ALLOWANCE);
  }

  #course() {
    return this.#start + this.#speed * this._sync.now();
  }

  #shownCourse() {
    if (this.#speed === 1) return this.#start + this._shownBeat();
    return this.#tick * this._sync.tickSeconds;
  }
}

/**
 * For the session. It is no part of what a program sees of the clock.
 * @type {(clock: WorldClock, tick: number, timing: any, isSnapshot: boolean) => void}
 */
export const followFrame = (clock, ...frame) => clock._follow(...frame);
