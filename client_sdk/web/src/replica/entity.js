/** An entity as a program sees it. */

import { ErrorCode, HandlerError, RpcError } from "../errors.js";
import { FunctionHandler } from "../handler.js";
import { SENT_AS } from "../values/plain.js";

/**
 * @import {EntityState} from "./state.js"
 * @import {Field} from "./kind.js"
 * @typedef {Entity & {readonly [field: string]: any}} AnyEntity An entity with a game's fields.
 */

/** A game's field hides a member of its name, so the SDK itself goes through this symbol. */
const STATE = Symbol("state");

/**
 * Its fields are read-only properties. An OwnerOnly field that is not ours to see is null.
 *
 * A collection is replaced when it changes, never edited, so a value once read stays as it was.
 */
export class Entity {
  /**
   * @internal
   * @param {EntityState} state
   */
  constructor(state) {
    /** @readonly */
    this.id = state.id;
    Object.defineProperty(this, STATE, { value: state });
  }

  /** @returns {string} */
  get className() {
    return stateOf(this).kind.name;
  }

  /**
   * False once it has died or left the view. If it comes back, it is a new object.
   * @returns {boolean}
   */
  get alive() {
    return stateOf(this).alive;
  }

  /**
   * Call back after each frame that changes `snapshot()`. Returns the function that stops it.
   * @returns {(callback: () => unknown) => () => void}
   */
  get subscribe() {
    return stateOf(this).store.subscribe;
  }

  /**
   * The fields, `id` and `alive` as a frozen object, which is the same one until they change.
   * @returns {() => Readonly<Record<string, any>>}
   */
  get snapshot() {
    return stateOf(this).store.snapshot;
  }

  /**
   * Whether its class, or a base class, has this name.
   * @param {string} kind
   * @returns {boolean}
   */
  isA(kind) {
    return stateOf(this).kind.names.includes(kind);
  }

  /**
   * A field as it should be drawn now. `x`, `y` and Smooth fields glide between frames. What a
   * predicted step of ours writes is ahead of the server.
   * @param {string} name
   * @returns {any}
   */
  interpolated(name) {
    const state = stateOf(this);
    const field = state.kind.byName.get(name);
    if (!field) throw new TypeError(`${state.kind.name} has no field ${JSON.stringify(name)}`);
    if (state.kind.columns.length && (name === "x" || name === "y")) {
      return state.replica.host.interpolateMembers(state, "xy".indexOf(name)) ?? state.read(field);
    }
    if (!field.isSmooth && !state.kind.step) return state.read(field);
    return state.replica.host.interpolate(state, field) ?? state.read(field);
  }

  /**
   * Run one step of its predicted method now, and send the input. Call it once a tick.
   *
   * An axis or a button that is left out rests, and any other parameter stays as it was.
   * @param {Record<string, unknown>} [parameters]
   * @returns {boolean} False if it is not ours, the link is down, or the call is ticks too early.
   */
  predict(parameters = {}) {
    const state = withStep(this);
    try {
      return state.replica.host.predict(state, parameters);
    } catch (error) {
      throw asRefusal(error);
    }
  }

  /**
   * Send a call now. When it resolves, the replica shows what it did. Rejects with RpcError.
   * @param {string} name
   * @param {Record<string, unknown>} [parameters]
   * @param {{timeout?: number}} [settings] In seconds.
   * @returns {Promise<any>}
   */
  async call(name, parameters, settings) {
    const state = stateOf(this);
    return state.replica.host.call(handlerFor(state, name, parameters), settings?.timeout);
  }

  /**
   * Send a call that wants no reply. Throws RpcError if its class has no such rpc.
   * @param {string} name
   * @param {Record<string, unknown>} [parameters]
   */
  send(name, parameters) {
    const state = stateOf(this);
    const handler = handlerFor(state, name, parameters);
    if (!state.kind.rpcs.has(name)) {
      // The server's refusal would go unheard.
      const problem = `${state.kind.name} has no rpc ${JSON.stringify(name)}`;
      throw new RpcError(problem, ErrorCode.UNKNOWN_FUNCTION);
    }
    state.replica.host.send(handler);
  }

  /** @returns {string} */
  toString() {
    return stateOf(this).title;
  }

  /** @internal */
  [SENT_AS]() {
    return this.id;
  }
}

/** The world's map. Its fields are those of the server's TileMap, but for `objects`. */
export class TileMap extends Entity {
  /**
   * The [column, row] under a place, even one outside the map.
   * @param {number} x
   * @param {number} y
   * @returns {[number, number]}
   */
  cellAt(x, y) {
    const { tile_size, tile_height } = stateOf(this).entity;
    return [Math.floor(x / tile_size), Math.floor(y / tile_height)];
  }

  /**
   * The [x, y] of a cell's middle.
   * @param {readonly [number, number]} cell
   * @returns {[number, number]}
   */
  centerOf(cell) {
    const [column, row] = cell;
    const { tile_size, tile_height } = stateOf(this).entity;
    return [(column + 0.5) * tile_size, (row + 0.5) * tile_height];
  }
}

class World extends Entity {
  get tileMap() {
    const { alive, replica } = stateOf(this);
    return alive ? replica.tileMap : null;
  }
}

/**
 * @param {Entity} entity
 * @returns {EntityState}
 */
export function stateOf(entity) {
  return /** @type {any} */ (entity)[STATE];
}

/**
 * @param {Field[]} fields
 * @param {{isMap: boolean, names: string[]}} kind
 * @returns {typeof Entity}
 */
export function entityClass(fields, { isMap, names }) {
  const subclass = class extends (isMap ? TileMap : names.includes("World") ? World : Entity) {};
  for (const field of fields) {
    Object.defineProperty(subclass.prototype, field.name, {
      enumerable: true,
      get() {
        return stateOf(this).read(field);
      },
    });
  }
  return subclass;
}

/**
 * @param {EntityState} state
 * @param {string} name
 * @param {Record<string, unknown>} [parameters]
 */
function handlerFor(state, name, parameters) {
  if (state.isFromOldWorld) {
    throw new RpcError(`${state.title} is in a world that we have left`, ErrorCode.NO_TARGET);
  }
  if (name === state.kind.step?.signature.name) {
    const problem = `${state.kind.name}.${name} is predicted: run it with client.steer or predict`;
    throw new RpcError(problem, ErrorCode.UNKNOWN_FUNCTION);
  }
  try {
    return new FunctionHandler(state.kind.name, name, parameters, state.id);
  } catch (error) {
    throw asRefusal(error);
  }
}

/** @param {unknown} error As the server would have said it. */
function asRefusal(error) {
  return error instanceof HandlerError ? new RpcError(error.message, error.code) : error;
}

/** @param {Entity} entity */
export function withStep(entity) {
  const state = stateOf(entity);
  if (state.kind.step) return state;
  throw new RpcError(`${state.kind.name} has no predicted method`, ErrorCode.UNKNOWN_FUNCTION);
}
