/** What entities emit, held back until each is drawn at the moment when it did. */

import { Listeners } from "../listeners.js";
import { later } from "../time.js";
import { STALE_SOUND_SECONDS } from "../wire/messages.js";

/**
 * @import {AnyEntity} from "../replica/entity.js"
 * @import {Changes} from "../replica/replica.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {WorldClock} from "./clock.js"
 * @typedef {{due: number, time: number, state: EntityState, name: string}} Waiting
 */

export class Emissions {
  /** @type {Listeners<[AnyEntity, string]>} */
  listeners = new Listeners();
  /** @type {Waiting[]} */
  #waiting = [];
  #clock;

  /** @param {WorldClock} clock */
  constructor(clock) {
    this.#clock = clock;
  }

  /** @type {(state: EntityState, name: string) => void} */
  play(state, name) {
    this.listeners.emit(state.entity, name);
  }

  /**
   * Before looks follow the frame, so that what is about to vanish can still be heard.
   * `time` is its beat, in seconds, so that nothing here depends on the world's speed.
   * @type {(time: number, changes: Changes, playerId: number, isSnapshot: boolean) => void}
   */
  record(time, changes, playerId, isSnapshot) {
    if (isSnapshot) this.#waiting = [];
    for (const [state, name] of this.listeners.size ? changes.emitted : []) {
      const shown = this.#clock._shownBeat();
      const due = isDrawnAhead(state, changes, playerId) ? shown : time;
      this.#waiting.push({ due, time, state, name });
      later(Math.max(0, due - shown), () => this.#release((each) => each.due <= due));
    }
    if (changes.despawned.size) this.#release(({ state }) => !state.alive);
  }

  /** @param {(each: Waiting) => boolean} isReady */
  #release(isReady) {
    const ready = this.#waiting.filter(isReady);
    this.#waiting = this.#waiting.filter((each) => !isReady(each));
    for (const { time, state, name } of ready)
      if (this.#clock._shownBeat() - time <= STALE_SOUND_SECONDS) this.play(state, name);
  }
}

/** @type {(state: EntityState, changes: Changes, playerId: number) => boolean} */
function isDrawnAhead(state, { spawned, teleported }, playerId) {
  if (!state.kind.axes || spawned.has(state) || teleported.has(state.id)) return true;
  return Boolean(state.kind.step) && state.stored("owner") === playerId;
}
