/** The recent values of smooth fields, and reading between them. */

/**
 * @import {EntityState} from "../replica/state.js"
 * @import {Field} from "../replica/kind.js"
 * @import {Changes} from "../replica/replica.js"
 * @import {WorldClock} from "./clock.js"
 * @typedef {number[]} Track Tick, value, tick, value..., with the ticks rising. Two pairs or more.
 */

/** Only what is on the move has a track. Everything else is read from the replica. */
export class Tracks {
  #clock;
  /** @type {Map<EntityState, (Track | undefined)[]>} By the field's index. */
  #moving = new Map();
  /** @type {Set<number>} Those that last appeared or jumped. They are drawn there ahead of time. */
  #placed = new Set();
  #placedAt = -1;

  /** @param {WorldClock} clock */
  constructor(clock) {
    this.#clock = clock;
  }

  shownTick() {
    return this.#clock.shownTime() / this.#clock._sync.tickSeconds;
  }

  /** @type {(tick: number, changes: Changes, isSnapshot: boolean) => void} */
  record(tick, changes, isSnapshot) {
    for (const state of changes.despawned.keys()) this.#moving.delete(state);
    if (isSnapshot) {
      // There is no telling when, or by which way, things got where they are.
      for (const state of this.#moving.keys()) this.#snap(state);
      return;
    }
    const shown = this.shownTick();
    const placed = new Set(changes.teleported);
    for (const state of changes.spawned) placed.add(state.id);
    for (const [state, before] of changes.changed) {
      for (const field of state.kind.smooth) {
        const old = before[field.index];
        if (old !== state.values[field.index]) this.#extend(state, field, tick, old, shown);
      }
      if (state.hasChanged("parent", before)) placed.add(state.id); // it was off the map
    }
    if (!placed.size) return;
    this.#placed = placed;
    this.#placedAt = tick;
    for (const state of this.#moving.keys()) if (placed.has(state.id)) this.#snap(state);
  }

  /**
   * @param {EntityState} state
   * @param {Field} field
   * @param {number} shown
   * @returns {number | undefined} Undefined if the field is at rest.
   */
  read(state, field, shown) {
    const track = this.#moving.get(state)?.[field.index];
    if (!track) return undefined;
    if (shown <= track[0]) return track[1];
    for (let at = 2; at < track.length; at += 2) {
      if (shown >= track[at]) continue;
      const start = track[at - 2];
      const low = track[at - 1];
      const share = (shown - start) / (track[at] - start);
      if (field.wrapsAt) return turned(low, track[at + 1], share, field.wrapsAt);
      return low + (track[at + 1] - low) * share;
    }
    return track[track.length - 1];
  }

  /**
   * What may have moved since the last call. One that has arrived is listed a last time.
   * @param {number} shown
   */
  takeMoving(shown) {
    const moving = [...this.#moving.keys()];
    for (const [state, tracks] of this.#moving) {
      if (tracks.every((t) => !t || t[t.length - 2] <= shown)) this.#moving.delete(state);
    }
    return moving;
  }

  /** @param {EntityState} state */
  #snap(state) {
    if (this.#moving.has(state)) this.#moving.set(state, []);
  }

  /** @type {(state: EntityState, field: Field, tick: number, old: any, shown: number) => void} */
  #extend(state, { index }, tick, old, shown) {
    const value = state.values[index];
    let tracks = this.#moving.get(state);
    if (!tracks) {
      tracks = [];
      this.#moving.set(state, tracks);
    }
    if (!Number.isFinite(old) || !Number.isFinite(value)) {
      tracks[index] = undefined; // concealed, a bigint, or not a number
      return;
    }
    tracks[index] ??= [];
    const track = tracks[index];
    if (!track.length && tick === this.#placedAt + 1 && this.#placed.has(state.id))
      track.push(Math.min(shown, tick - 1), old); // it sets off now, and lets time catch up
    // Silence means that it rested. Without this it would drift all the way from its last move.
    else if (!track.length || track[track.length - 2] < tick - 1) track.push(tick - 1, old);
    track.push(tick, value);
    while (track.length > 4 && track[2] <= shown) {
      track.shift();
      track.shift();
    }
  }
}

/**
 * The short way round. It stays from 0 to a turn, or about 0 if either end is negative.
 * @type {(start: number, end: number, share: number, turn: number) => number}
 */
function turned(start, end, share, turn) {
  /** @type {(angle: number, lowest: number) => number} */
  const wrapped = (angle, lowest) => angle - turn * Math.floor((angle - lowest) / turn);
  const way = wrapped(end - start, -turn / 2);
  return wrapped(start + way * share, start < 0 || end < 0 ? -turn / 2 : 0);
}
