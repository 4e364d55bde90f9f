/** What is in the way of a predicted `slide`: the tiles that are held, and the solids in view. */

import { stateOf } from "../replica/entity.js";
import { ONE_WAY, OPEN, SOLID, slide } from "./sliding.js";

/**
 * @import {Changes, Replica} from "../replica/replica.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {Shape} from "../wire/schema.js"
 * @import {Slid, Solid, Tiling} from "./sliding.js"
 */

/** @type {(state: EntityState) => Shape | null} */
const shapeOf = (state) => (state.kind.hasShapeField ? state.stored("shape") : state.kind.shape);

/** Each solid is listed by its centre, in a grid whose cells are larger than it is. */
export class Surroundings {
  /** @type {Tiling | null} */
  tiling = null;
  #replica;
  /** @type {Map<number, Map<string, Map<EntityState, Shape>>>} By a cell's side, and the cell. */
  #grids = new Map();
  /** @type {Map<EntityState, () => void>} With what takes each off its list. */
  #listed = new Map();
  #shapesTold = -1;
  /** @type {EntityState | null} */
  #mover = null;
  /** @type {any[]} */
  #layers = [];

  /** @param {Replica} replica */
  constructor(replica) {
    this.#replica = replica;
    this.note();
  }

  get world() {
    return this.#replica.states.get(this.#replica.worldId);
  }

  get map() {
    const { tileMap } = this.#replica;
    return tileMap && stateOf(tileMap);
  }

  /** @param {Changes} [changes] */
  note(changes) {
    const { shapesTold, states } = this.#replica;
    for (const state of changes?.despawned.keys() ?? []) this.#list(state);
    const isCurrent = changes && this.#shapesTold === shapesTold;
    this.#shapesTold = shapesTold;
    const present = isCurrent ? [...changes.spawned, ...changes.changed.keys()] : states.values();
    for (const state of present) this.#list(state);
  }

  /** @type {(mover: EntityState, x: number, y: number, dx: number, dy: number) => Slid} */
  slide(mover, x, y, dx, dy) {
    const [shape, { map }] = [shapeOf(mover), this];
    if (!shape || this.#carriers(mover).some(isInside)) {
      return { x: x + dx, y: y + dy, sideX: 0, sideY: 0 };
    }
    this.#mover = mover;
    this.#layers = [map?.stored("solid"), map?.stored("one_way")];
    this.tiling = map && ["columns", "rows", "tile_size", "tile_height"].map((n) => map.stored(n));
    const types = (mover.kind.axes ?? []).map((axis) => axis.type);
    return slide(this, shape, types, x, y, dx, dy);
  }

  /** @type {(column: number, row: number) => number} */
  tile(column, row) {
    const [solid, oneWay] = this.#layers;
    return solid?.get(column, row) ? SOLID : oneWay?.get(column, row) ? ONE_WAY : OPEN;
  }

  /** @type {(left: number, top: number, right: number, bottom: number) => Iterable<Solid>} */
  *solids(left, top, right, bottom) {
    for (const [side, grid] of this.#grids) {
      const [first, high] = [left, top].map((at) => Math.floor(at / side - 0.5));
      const [last, low] = [right, bottom].map((at) => Math.floor(at / side + 0.5));
      const [columns, rows] = [last - first + 1, low - high + 1];
      /** @type {(_: unknown, n: number) => string} */
      const nth = (_, n) => `${first + (n % columns)} ${high + Math.floor(n / columns)}`;
      const length = columns * rows;
      for (const key of length < grid.size ? new Set(Array.from({ length }, nth)) : grid.keys()) {
        for (const [solid, shape] of grid.get(key) ?? []) {
          if (this.#carriers(solid).some((each) => each === this.#mover || isInside(each)))
            continue;
          yield [shape, solid.stored("x"), solid.stored("y"), solid.id];
        }
      }
    }
  }

  /** @type {(state: EntityState) => EntityState[]} It, then what it rides on, and so on. */
  #carriers(state) {
    const { riders, states } = this.#replica;
    const carrier = states.get(riders.carriers.get(state) ?? 0);
    return [state, ...(carrier ? this.#carriers(carrier) : [])];
  }

  /** @param {EntityState} state */
  #list(state) {
    this.#listed.get(state)?.();
    const shape = state.alive ? shapeOf(state) : null;
    if (!shape?.solid) return;
    const side = 4 ** Math.ceil(Math.log2(Math.max(shape.width, shape.height)) / 2 + 0.25);
    const key = ["x", "y"].map((axis) => Math.floor(state.stored(axis) / side)).join(" ");
    const grid = this.#grids.get(side) ?? new Map();
    const bucket = grid.get(key) ?? new Map();
    this.#grids.set(side, grid.set(key, bucket.set(state, shape)));
    this.#listed.set(state, () => {
      this.#listed.delete(state);
      if (bucket.delete(state) && !bucket.size) grid.delete(key);
    });
  }
}

/** @param {EntityState} state */
function isInside(state) {
  return Boolean(state.stored("parent"));
}
