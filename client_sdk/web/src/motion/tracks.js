/** The recent values of smooth fields, and reading between them. */

import { Glide } from "../playback.js";

/**
 * @import {Block} from "../playback.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {Field} from "../replica/kind.js"
 * @import {Changes} from "../replica/replica.js"
 * @import {WorldClock} from "./clock.js"
 */

/** One entity's. Its fields share an array, since a frame reads thousands of these. */
class Track {
  /** @type {number[]} Rows of a tick and each smooth field's value, ticks rising. None, or two up. */
  #rows = [];
  #stride;

  /** @param {EntityState} state */
  constructor(state) {
    this.state = state;
    this.#stride = 1 + state.kind.smooth.length;
  }

  get isEmpty() {
    return !this.#rows.length;
  }

  get lastTick() {
    return this.isEmpty ? -Infinity : this.#rows[this.#rows.length - this.#stride];
  }

  /** @type {(tick: number, values: any[]) => void} */
  add(tick, values) {
    const rows = this.#rows;
    rows.push(tick);
    for (const { index } of this.state.kind.smooth) {
      const value = Number.isFinite(values[index]) ? values[index] : Number.NaN;
      const above = rows.push(value) - 1 - this.#stride;
      if (above < 0 || !Number.isNaN(rows[above] + value)) continue;
      // To or from what is concealed, a bigint or not a number, it snaps.
      for (let at = above; at > 0; at -= this.#stride) rows[at] = value;
    }
  }

  /** @param {Track} carrier Go where it has gone, at the offset that there is now. */
  ride(carrier) {
    const { kind, values } = this.state;
    for (let at = 0; at < carrier.#rows.length; at += carrier.#stride) {
      const then = [...values];
      for (const [axis, { index, column }] of (carrier.state.kind.axes ?? []).entries()) {
        const back = carrier.#rows[at + column] - carrier.state.values[index];
        if (kind.axes) then[kind.axes[axis].index] += back;
      }
      this.add(carrier.#rows[at], then);
    }
  }

  /** @param {number} shown */
  forgetBefore(shown) {
    const rows = this.#rows;
    const stride = this.#stride;
    let first = 0;
    while (rows.length - first > 2 * stride && rows[first + stride] <= shown) first += stride;
    for (let at = first; at < rows.length; at++) rows[at - first] = rows[at];
    while (first--) rows.pop();
  }

  /** @type {(field: Field, shown: number) => number | undefined} Undefined if the replica's will do. */
  read({ column, wrapsAt }, shown) {
    const rows = this.#rows;
    const stride = this.#stride;
    if (!rows.length || !column) return undefined;
    let at = 0;
    while (at + stride < rows.length && rows[at + stride] <= shown) at += stride;
    const start = rows[at + column];
    if (Number.isNaN(start)) return undefined;
    if (shown <= rows[0] || at + stride === rows.length) return start;
    const end = rows[at + stride + column];
    const share = (shown - rows[at]) / (rows[at + stride] - rows[at]);
    if (wrapsAt && start !== end) return turned(start, end, share, wrapsAt);
    return start + (end - start) * share;
  }
}

/** Only what is on the move has a track. Everything else is read from the replica. */
export class Tracks {
  #clock;
  /** @type {Map<EntityState, Track>} */
  #moving = new Map();
  /** @type {Set<number>} Those that last appeared or jumped. They are drawn there ahead of time. */
  #placed = new Set();
  #placedAt = -1;
  /** @type {WeakMap<EntityState, Glide>} Of the swarms that a program has asked about. */
  #glides = new WeakMap();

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
      for (const state of this.#moving.keys()) this.#start(state);
      return;
    }
    const shown = this.shownTick();
    const placed = new Set(changes.teleported);
    for (const state of changes.spawned) placed.add(state.id);
    for (const [state, before] of changes.changed) {
      const { kind, values } = state;
      if (kind.smooth.some(({ index }) => before[index] !== values[index]))
        this.#extend(state, tick, before, shown);
      if (state.hasChanged("parent", before)) placed.add(state.id); // it was off the map
    }
    if (!placed.size) return;
    this.#placed = placed;
    this.#placedAt = tick;
    for (const state of this.#moving.keys()) if (placed.has(state.id)) this.#start(state);
    for (const state of [...changes.spawned, ...changes.changed.keys()])
      if (placed.has(state.id)) this.#board(state);
  }

  /** @type {(state: EntityState, field: Field, shown: number) => number | undefined} As a Track's. */
  read(state, field, shown) {
    return this.#moving.get(state)?.read(field, shown);
  }

  /** @type {(swarm: EntityState, axis: number) => ArrayLike<number> | null} Null if it is secret. */
  readMembers(swarm, axis) {
    const [ids, x, y] = ["ids", "x", "y"].map((name) => swarm.stored(name));
    if (!(ids && x && y)) return null;
    /** @type {Block} */
    const newest = [ids, x, y, null];
    const now = this.#clock._sync.localTime();
    const { sendRate, look } = swarm.kind;
    const glide = this.#glides.get(swarm) ?? new Glide(newest, now, 1 / sendRate, look);
    this.#glides.set(swarm, glide);
    return glide.read(axis, newest, now, this.#clock.paused);
  }

  /**
   * Visit what may have moved since the last call. One that has arrived is visited a last time.
   * @type {(shown: number, visit: (track: Track) => void) => void}
   */
  takeMoving(shown, visit) {
    for (const track of this.#moving.values()) {
      visit(track);
      if (track.lastTick <= shown) this.#moving.delete(track.state);
    }
  }

  /**
   * What appears on a moving carrier takes on its past, or it would be drawn ahead of it.
   * @param {EntityState} rider
   */
  #board(rider) {
    const { riders, states } = rider.replica;
    let carrier = states.get(riders.carriers.get(rider) ?? 0);
    while (carrier && this.#placed.has(carrier.id))
      carrier = states.get(riders.carriers.get(carrier) ?? 0);
    const track = carrier && this.#moving.get(carrier);
    if (track) this.#start(rider).ride(track);
  }

  /** @param {EntityState} state */
  #start(state) {
    const track = new Track(state);
    this.#moving.set(state, track);
    return track;
  }

  /** @type {(state: EntityState, tick: number, before: unknown[], shown: number) => void} */
  #extend(state, tick, before, shown) {
    const since = this.#clock._setOffAt(shown);
    if (since >= tick) {
      this.#start(state); // it took no time, so it snaps
      return;
    }
    const track = this.#moving.get(state) ?? this.#start(state);
    if (track.isEmpty && tick === this.#placedAt + 1 && this.#placed.has(state.id))
      track.add(Math.min(shown, since), before); // it sets off now, and lets time catch up
    // Silence means that it rested. Without this it would drift all the way from its last move.
    else if (track.lastTick < since) track.add(since, before);
    track.add(tick, state.values);
    track.forgetBefore(shown);
  }
}

/**
 * The short way round. It stays from 0 to a turn, or about 0 if either end is negative.
 * @type {(start: number, end: number, share: number, turn: number) => number}
 */
function turned(start, end, share, turn) {
  const way = wrapped(end - start, -turn / 2, turn);
  return wrapped(start + way * share, start < 0 || end < 0 ? -turn / 2 : 0, turn);
}

/** @type {(angle: number, lowest: number, turn: number) => number} */
export function wrapped(angle, lowest, turn) {
  return angle - turn * Math.floor((angle - lowest) / turn);
}
