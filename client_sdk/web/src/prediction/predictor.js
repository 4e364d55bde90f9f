/**
 * One entity of ours, ahead of the server.
 *
 * `step` runs an input at once, and `correct` takes the server's word for the past. After either,
 * `state` is what the server will have once every input that we have sent has run, if nothing that
 * we don't know of gets in the way. Neither makes what is drawn jump, unless the entity has
 * teleported.
 */

import { StepClock } from "./clock.js";
import { Easing } from "./easing.js";
import { inputOf } from "./runner.js";

/**
 * @import {Field} from "../replica/kind.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {Runner} from "./runner.js"
 * @typedef {(entity: EntityState, name: string) => number} Draw
 * @typedef {{run: number, number: number, values: any[], rests: boolean, corrections: number}} Step
 */

/** With this much unanswered, the link has stalled, and the entity waits where it is. */
const MOST_PENDING_SECONDS = 1.5;
/** A smaller correction is not counted. */
const NOTICEABLE = 0.01;

export class Predictor {
  /** @type {number | null} That which the next input will go on with. */
  run = null;
  /** A run and its lag, as the last STEPPED had them. */
  included = [0, 0];
  /** @type {Map<Field, Easing | null>} The fields that a step writes. */
  written = new Map();
  /** @type {EntityState | null} */
  #carrier = null;
  /** @type {Map<string, number>} Where `state` takes the carrier to be. */
  #carrierAt = new Map();
  #runner;
  #newRun;
  #number = 0;
  /** @type {Step[]} */
  #pending = [];
  #rests = true;
  #corrections = 0;
  /** In a step that is pending. */
  #hasTeleported = false;

  /**
   * @param {EntityState} entity
   * @param {any} program
   * @param {Runner} runner
   * @param {() => number} newRun
   * @param {number} period
   */
  constructor(entity, program, runner, newRun, period) {
    this.entity = entity;
    this.program = program;
    this.clock = new StepClock(period);
    this.state = entity.values.slice();
    /** @type {any[]} The newest input. */
    this.values = inputOf(program, {}, null);
    for (const [name, field] of Object.entries(program.kept_in ?? {})) {
      try {
        this.values = inputOf(program, { [name]: entity.stored(field) }, this.values);
      } catch {} // the parameter cannot take it
    }
    this.#runner = runner;
    this.#newRun = newRun;
    for (const field of entity.kind.fields) {
      if (program.writes?.includes(field.name))
        this.written.set(field, field.isSmooth ? new Easing(field.wrapsAt) : null);
    }
  }

  get isStalled() {
    return this.#pending.length * this.clock.period >= MOST_PENDING_SECONDS;
  }

  /** Our steps and the server's ticks have parted. The next input says so, whatever it is. */
  endRun() {
    this.run = null;
    this.#rests = false;
  }

  /**
   * Run a new input, to be drawn between two local times. Returns what to send, if any.
   * @type {(values: any[], began: number, ends: number, emit: (name: string) => void) => Step | null}
   */
  step(values, began, ends, emit) {
    const before = this.state.slice();
    const { isIdle, hasTeleported } = this.#runner.run(this.entity, this.state, values, emit);
    for (const [{ index }, easing] of this.written) {
      easing?.step(before[index], this.state[index], began, ends);
      if (hasTeleported) easing?.snap();
    }
    if (hasTeleported) [this.#hasTeleported, this.#carrier] = [true, null];

    const resting = inputOf(this.program, {}, values);
    const rests = isIdle && values.every((v, at) => v === this.values[at] && v === resting[at]);
    if (rests && this.#rests) return null;
    if (this.run === null) {
      this.run = this.#newRun();
      this.#number = this.clock.shift = 0;
    }
    const corrections = this.#corrections;
    const step = { run: this.run, number: this.#number++, values, rests, corrections };
    this.#pending.push(step);
    this.values = values;
    this.#rests = rests;
    this.#corrections = 0;
    if (rests) this.run = null;
    return step;
  }

  /**
   * Go back to the server's state as of a frame, and run the later inputs on top of it.
   * Returns whether that was a correction.
   * @type {(tick: number, carrier: EntityState | null, now: number, draw: Draw, snaps: boolean) => boolean}
   */
  correct(tick, carrier, now, draw, snaps) {
    const [wasAhead, hadTeleported] = [this.#pending.length > 0, this.#hasTeleported];
    const expected = Array.from(this.written.keys(), (field) => this.#placed(field, draw));

    const [run, lag] = this.included;
    this.#pending = this.#pending.filter((step) =>
      step.run === run ? step.number > tick - lag : step.run > run,
    );
    this.state = this.entity.values.slice();
    this.#hasTeleported = false;
    for (const { values } of this.#pending) {
      if (this.#runner.run(this.entity, this.state, values, silent).hasTeleported)
        this.#hasTeleported = true;
    }
    this.#carrier = this.#hasTeleported ? null : carrier;
    this.#carrierAt = new Map(
      carrier ? ["x", "y"].map((axis) => [axis, carrier.stored(axis)]) : [],
    );

    const mayJump = snaps || hadTeleported || this.#hasTeleported;
    let wasWrong = false;
    for (const [field, easing] of this.written) {
      const [old, value] = [expected.shift(), this.#placed(field, draw)];
      if (!easing) {
        wasWrong ||=
          field.type.kind === "float" ? Math.abs(value - old) > NOTICEABLE : old !== value;
      } else if (Math.abs(easing.correct(old, value, now)) > NOTICEABLE) {
        wasWrong = true;
        if (mayJump) easing.snap();
      }
    }
    const isCorrection = wasWrong && wasAhead && !snaps;
    if (isCorrection) this.#corrections = Math.min(this.#corrections + 1, 2 ** 16 - 1);
    return isCorrection;
  }

  forgetPending() {
    this.#pending = [];
    this.state = this.entity.values.slice();
  }

  /** @type {(field: Field, now: number, draw: Draw) => any} */
  drawn(field, now, draw) {
    const [value, easing] = [this.#placed(field, draw), this.written.get(field)];
    return easing ? easing.drawn(value, now) : value;
  }

  /**
   * A rider steps on its carrier's newest place, and is shown on the carrier as drawn.
   * @type {(field: Field, draw: Draw) => any}
   */
  #placed({ name, index }, draw) {
    const at = this.#carrierAt.get(name);
    if (!this.#carrier || at === undefined) return this.state[index];
    return this.state[index] - at + draw(this.#carrier, name);
  }
}

/** A step has played its emits the first time that it ran. */
function silent() {}
