/** Attached entities. The server sends an offset once, and leaves it to us to move the rider. */

/**
 * @import {Cursor} from "../wire/cursor.js"
 * @import {ValueType} from "../wire/schema.js"
 * @import {Changes} from "./replica.js"
 * @import {EntityState} from "./state.js"
 */

/** Adding it leaves no bits for a fraction. Unlike `Math.round`, that takes a half to even. */
const NO_FRACTION = 1.5 * 2 ** 52;

export class Riders {
  /** @type {Map<EntityState, number>} By rider, its carrier's id. It may have left the view since. */
  carriers = new Map();
  /** @type {Map<number, Map<EntityState, number[]>>} By carrier and rider. */
  #offsets = new Map();
  /** @type {number[]} Carriers that have gained a rider in this frame. */
  #new = [];

  /** @type {(rider: EntityState, rows: Cursor) => void} */
  attach(rider, rows) {
    this.detach(rider);
    const carrierId = rows.varint();
    const offset = [0, 1].map(() => rows.view.getFloat64(rows.skip(8), true));
    this.carriers.set(rider, carrierId);
    this.#offsets.set(carrierId, (this.#offsets.get(carrierId) ?? new Map()).set(rider, offset));
    this.#new.push(carrierId);
  }

  /**
   * The server has said where it is, or it is gone.
   * @param {EntityState} rider
   */
  detach(rider) {
    const carrierId = this.carriers.get(rider);
    if (carrierId === undefined) return;
    this.carriers.delete(rider);
    const riders = this.#offsets.get(carrierId);
    if (riders?.delete(rider) && !riders.size) this.#offsets.delete(carrierId);
  }

  /**
   * Once a frame's rows are applied, bring each rider to where the server has it.
   * @param {Changes} changes
   * @param {Map<number, EntityState>} states
   */
  follow(changes, states) {
    const moved = this.#new.splice(0);
    for (const state of changes.changed.keys()) moved.push(state.id);
    // It grows: a rider may carry others.
    for (const carrierId of moved) {
      const riders = this.#offsets.get(carrierId);
      const carrier = riders && states.get(carrierId);
      for (const [rider, offset] of carrier ? riders : []) {
        let hasMoved = false;
        for (const [axis, { name, type, index }] of (rider.kind.axes ?? []).entries()) {
          const place = rounded(type, carrier?.stored(name) + offset[axis]);
          if (place === rider.values[index]) continue;
          changes.touch(rider);
          rider.values[index] = place;
          hasMoved = true;
        }
        if (hasMoved) moved.push(rider.id);
      }
    }
  }
}

/** @type {(type: ValueType, number: number) => number} As the server's field stores it. */
function rounded({ format, step }, number) {
  if (step) return (number / step + NO_FRACTION - NO_FRACTION) * step;
  return format === "f32" ? Math.fround(number) : number;
}
