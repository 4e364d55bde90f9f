/** All that a client predicts: when its entities step, what it sends, and what is drawn. */

import { later } from "../time.js";
import { EventTag, TICK_PARTS, ToServer } from "../wire/messages.js";
import { Predictor } from "./predictor.js";
import { inputOf, Runner } from "./runner.js";

/**
 * @import {ClockSync} from "../motion/clock.js"
 * @import {Tracks} from "../motion/tracks.js"
 * @import {Field} from "../replica/kind.js"
 * @import {Changes, Replica} from "../replica/replica.js"
 * @import {EntityState} from "../replica/state.js"
 * @typedef {() => Record<string, unknown>} Sample
 *
 * @typedef {object} Host
 * @property {Replica} replica
 * @property {ClockSync} sync
 * @property {Tracks} tracks
 * @property {boolean} isOnline
 * @property {(entity: EntityState) => boolean} owns
 * @property {(step: unknown[]) => void} sendStep
 * @property {(entity: EntityState, name: string) => void} playEmit
 */

/** Seconds. Timers round to the millisecond. */
const EARLINESS = 0.001;
/** Seconds from a press at rest to its step, for the presses that come with it. */
const GATHERING = 0.002;
/** Ticks by which a frontend's own calls of `predict` may run ahead of time. */
const MOST_EARLY = 3;
const STALE_DRAWING_SECONDS = 0.1;

/** A client has one from its first `predict` or `steer`. */
export class Predictions {
  isOn = true;
  corrections = 0;
  #host;
  #runner;
  #lastRun = 0;
  /** @type {Map<EntityState, Predictor>} */
  #predictors = new Map();
  /** @type {Map<number, Sample[]>} By entity id. The last one steers. */
  #samples = new Map();
  /** @type {Set<EntityState>} No longer predicted, and yet to be drawn so. */
  #released = new Set();
  /** @type {(() => void) | null} */
  #cancelTimer = null;
  #isStepping = false;
  #shown = 0;
  #shownAt = -Infinity;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.#runner = new Runner(host.replica);
  }

  /**
   * One step now, by a frontend's own clock.
   * @type {(entity: EntityState, given: Record<string, unknown>) => boolean}
   */
  predict(entity, given) {
    const predictor = this.#predictorOf(entity);
    if (!predictor) return false;
    const values = inputOf(predictor.program, given, predictor.values);
    const [clock, now] = [predictor.clock, this.#now()];
    if (predictor.run === null) clock.due = Math.max(clock.due, now);
    if (clock.due - now > MOST_EARLY * clock.period || !this.#mayStep(predictor, now)) return false;
    clock.shift = 0;
    clock.advance();
    this.#step(predictor, values, now, now + clock.period);
    return true;
  }

  /**
   * One step on each tick, by the clock that the server paces.
   * @type {(id: number, sample: Sample) => () => void}
   */
  steer(id, sample) {
    const own = () => sample(); // the same function may be given twice
    this.#samples.set(id, [...(this.#samples.get(id) ?? []), own]);
    this.#setTimer();
    return () => {
      const others = this.#samples.get(id)?.filter((each) => each !== own);
      if (others?.length) this.#samples.set(id, others);
      else this.#samples.delete(id);
    };
  }

  /**
   * At rest there is no beat to keep, so a press need not wait for one.
   * @param {number} id
   */
  hurry(id) {
    const entity = this.#host.replica.states.get(id);
    const predictor = entity && this.#predictors.get(entity);
    if (!predictor || predictor.run !== null || !this.isOn || this.#isStepping) return;
    const { clock } = predictor;
    clock.due = Math.min(clock.due, Math.max(this.#now() + GATHERING, clock.busyUntil));
    this.#setTimer();
  }

  /** On a timer, and before drawing, since that timer may be late. */
  stepDue() {
    if (this.#isStepping) return;
    this.#isStepping = true;
    const now = this.#now();
    for (const predictor of this.#steered()) {
      const { entity, clock } = predictor;
      while (clock.due <= now + EARLINESS && this.#samples.has(entity.id)) {
        const mayStep = this.#mayStep(predictor, now);
        const at = clock.advance();
        if (mayStep) this.#step(predictor, this.#sampled(predictor), at, clock.due);
      }
    }
    this.#isStepping = false;
  }

  close() {
    this.#samples.clear();
    this.#setTimer();
  }

  /**
   * After a frame's rows have been applied, and recorded as tracks.
   * @type {(tick: number, events: any[][], changes: Changes, isSnapshot: boolean) => void}
   */
  follow(tick, events, changes, isSnapshot) {
    // After a snapshot, what was in flight is lost, and the methods may be others.
    if (isSnapshot) this.#runner = new Runner(this.#host.replica);
    else this.#runner.note(changes);
    for (const entity of this.#released) if (!entity.alive) this.#released.delete(entity);
    for (const entity of this.#predictors.keys()) {
      if (!isSnapshot && this.#host.owns(entity)) continue;
      this.#predictors.delete(entity);
      this.#released.add(entity);
    }
    for (const event of events) this.#handle(event);
    for (const [entity, predictor] of this.#predictors) {
      const before = changes.changed.get(entity);
      const hasJumped =
        changes.teleported.has(entity.id) || (!!before && entity.hasChanged("parent", before));
      this.#correct(predictor, tick, hasJumped || !this.isOn);
    }
    if (this.#samples.size) this.#setTimer(); // one that is steered may have just become ours
  }

  /**
   * A field of any entity, as it should be drawn. The next input will name this moment.
   * @type {(entity: EntityState, field: Field, shown: number) => any}
   */
  read(entity, field, shown) {
    this.#shown = shown;
    this.#shownAt = this.#now();
    return this.#read(entity, field, shown);
  }

  /** Those that `Tracks` alone would draw wrongly, or that it has just taken over again. */
  takeDrawn() {
    const drawn = new Set([...this.#released, ...this.#predictors.keys()]);
    this.#released.clear();
    for (const { id } of drawn) {
      // It grows.
      for (const [rider, its] of this.#host.replica.riders.carriers)
        if (its === id) drawn.add(rider);
    }
    return [...drawn].filter((entity) => entity.alive);
  }

  #now() {
    return this.#host.sync.localTime();
  }

  /** @type {(predictor: Predictor, now: number) => boolean} */
  #mayStep(predictor, now) {
    const mayStep = this.#host.isOnline && !predictor.isStalled;
    if ((predictor.clock.skipIfLate(now) || !mayStep) && predictor.run !== null) predictor.endRun();
    return mayStep;
  }

  /** @type {(predictor: Predictor, values: any[], began: number, ends: number) => void} */
  #step(predictor, values, began, ends) {
    const { entity } = predictor;
    /** @type {string[]} */
    const emitted = [];
    const step = predictor.step(values, began, ends, (name) => emitted.push(name));
    if (step) {
      const { run, number, rests, corrections } = step;
      const isFresh = this.#now() - this.#shownAt < STALE_DRAWING_SECONDS;
      const tick = isFresh ? this.#shown : this.#host.tracks.shownTick();
      const shown = Math.max(0, Math.round(tick * TICK_PARTS));
      this.#host.sendStep([
        ToServer.STEP,
        entity.id,
        run,
        number,
        shown,
        values,
        rests,
        corrections,
      ]);
      predictor.clock.busyUntil = ends;
    }
    if (!this.isOn) predictor.forgetPending();
    else for (const name of emitted) this.#host.playEmit(entity, name);
  }

  /** @param {Predictor} predictor */
  #sampled({ entity, program, values }) {
    try {
      return inputOf(program, this.#samples.get(entity.id)?.at(-1)?.() ?? {}, values);
    } catch (error) {
      console.error("thinkwheel: a callback failed", error);
      return inputOf(program, {}, values);
    }
  }

  #steered() {
    return [...this.#samples.keys()].flatMap((id) => {
      const entity = this.#host.replica.states.get(id);
      return (entity && this.#predictorOf(entity)) ?? [];
    });
  }

  /** @param {EntityState} entity */
  #predictorOf(entity) {
    const program = entity.kind.step;
    if (!this.#predictors.has(entity) && program && this.#host.owns(entity)) {
      const period = this.#host.sync.tickSeconds;
      const predictor = new Predictor(entity, program, this.#runner, () => ++this.#lastRun, period);
      this.#predictors.set(entity, predictor);
      this.#correct(predictor, 0, true);
    }
    return this.#predictors.get(entity);
  }

  #setTimer() {
    this.#cancelTimer?.();
    const due = Math.min(...this.#steered().map(({ clock }) => clock.due));
    const onTimer = () => {
      this.stepDue();
      this.#setTimer();
    };
    this.#cancelTimer = due < Infinity ? later(Math.max(0, due - this.#now()), onTimer) : null;
  }

  /** @param {any[]} event */
  #handle([tag, subject, run, amount]) {
    if (tag === EventTag.PREDICTING) {
      this.isOn = subject;
      for (const predictor of this.#predictors.values()) {
        predictor.forgetPending();
        predictor.endRun();
      }
    } else if (tag === EventTag.STEPPED || tag === EventTag.PACE) {
      const entity = this.#host.replica.states.get(subject);
      const predictor = entity && this.#predictors.get(entity);
      if (!predictor) return;
      if (tag === EventTag.STEPPED) predictor.included = [run, amount];
      else if (amount === null && (predictor.run ?? run) === run) predictor.endRun();
      else if (predictor.run === run) predictor.clock.shift = amount;
    }
  }

  /** @type {(predictor: Predictor, tick: number, snaps: boolean) => void} */
  #correct(predictor, tick, snaps) {
    const draw = this.#drawAt(this.#host.tracks.shownTick());
    const carrier = this.#carrierOf(predictor.entity);
    if (predictor.correct(tick, carrier, this.#now(), draw, snaps)) this.corrections++;
  }

  /** @type {(shown: number) => import("./predictor.js").Draw} */
  #drawAt(shown) {
    return (entity, name) => {
      const field = /** @type {Field} */ (entity.kind.byName.get(name));
      return this.#read(entity, field, shown) ?? entity.values[field.index];
    };
  }

  /** @type {(entity: EntityState, field: Field, shown: number) => any} As Tracks' `read`. */
  #read(entity, field, shown) {
    if (this.isOn) {
      const predictor = this.#predictors.get(entity);
      if (predictor?.written.has(field))
        return predictor.drawn(field, this.#now(), this.#drawAt(shown));
      const carrier = this.#carrierOf(entity);
      if (carrier && entity.kind.axes?.includes(field) && this.#isAhead(carrier)) {
        const offset = entity.values[field.index] - carrier.stored(field.name);
        return this.#drawAt(shown)(carrier, field.name) + offset;
      }
    }
    return this.#host.tracks.read(entity, field, shown);
  }

  /** @type {(entity: EntityState | null) => boolean} */
  #isAhead(entity) {
    return !!entity && (this.#predictors.has(entity) || this.#isAhead(this.#carrierOf(entity)));
  }

  /** @param {EntityState} entity */
  #carrierOf(entity) {
    const { states, riders } = this.#host.replica;
    return states.get(riders.carriers.get(entity) ?? 0) ?? null;
  }
}
