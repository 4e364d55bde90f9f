/** An entity as a program sees it. */

import { ErrorCode, HandlerError, RpcError } from "../errors.js";
import { FunctionHandler } from "../handler.js";
import { SENT_AS } from "../values/plain.js";

/**
 * @import {Held} from "./held.js"
 * @import {Field} from "./kind.js"
 * @typedef {Entity & {readonly [field: string]: any}} AnyEntity An entity with a game's fields.
 */

/** A game's field hides a member of its name, so the SDK itself goes through this symbol. */
const HELD = Symbol("held");

/**
 * Its fields are read-only properties. An OwnerOnly field that is not ours to see is null.
 *
 * A collection is replaced when it changes, never edited, so a value once read stays as it was.
 */
export class Entity {
  /**
   * @internal
   * @param {Held} held
   */
  constructor(held) {
    /** @readonly */
    this.id = held.id;
    Object.defineProperty(this, HELD, { value: held });
  }

  /** @returns {string} */
  get className() {
    return heldOf(this).kind.name;
  }

  /**
   * False once it has died or left the view. If it comes back, it is a new object.
   * @returns {boolean}
   */
  get alive() {
    return heldOf(this).alive;
  }

  /**
   * Call back after each frame that changes `snapshot()`. Returns the function that stops it.
   * @returns {(callback: () => unknown) => () => void}
   */
  get subscribe() {
    return heldOf(this).store.subscribe;
  }

  /**
   * The fields, `id` and `alive` as a frozen object, which is the same one until they change.
   * @returns {() => Readonly<Record<string, any>>}
   */
  get snapshot() {
    return heldOf(this).store.snapshot;
  }

  /**
   * Whether its class, or a base class, has this name.
   * @param {string} kind
   * @returns {boolean}
   */
  isA(kind) {
    return heldOf(this).kind.names.includes(kind);
  }

  /**
   * A field as it should be drawn now. `x`, `y` and Smooth fields glide between frames.
   * @param {string} name
   * @returns {any}
   */
  interpolated(name) {
    const held = heldOf(this);
    const field = held.kind.byName.get(name);
    if (!field) throw new TypeError(`${held.kind.name} has no field ${JSON.stringify(name)}`);
    if (!field.isSmooth) return held.read(field);
    const { tracks } = held.replica.conversation;
    return tracks.read(held, field, tracks.shownTick()) ?? held.read(field);
  }

  /**
   * Send a call now. When it resolves, the replica shows what it did. Rejects with RpcError.
   * @param {string} name
   * @param {Record<string, unknown>} [parameters]
   * @param {{timeout?: number}} [settings] In seconds.
   * @returns {Promise<any>}
   */
  async call(name, parameters, settings) {
    const held = heldOf(this);
    return held.replica.conversation.call(handlerFor(held, name, parameters), settings?.timeout);
  }

  /**
   * Send a call that wants no reply. Throws RpcError if its class has no such rpc.
   * @param {string} name
   * @param {Record<string, unknown>} [parameters]
   */
  send(name, parameters) {
    const held = heldOf(this);
    const handler = handlerFor(held, name, parameters);
    if (!held.kind.rpcs.has(name)) {
      // The server's refusal would go unheard.
      const problem = `${held.kind.name} has no rpc ${JSON.stringify(name)}`;
      throw new RpcError(problem, ErrorCode.UNKNOWN_FUNCTION);
    }
    held.replica.conversation.post(handler, null);
  }

  /** @returns {string} */
  toString() {
    return heldOf(this).title;
  }

  /** @internal */
  [SENT_AS]() {
    return this.id;
  }
}

/**
 * @param {Entity} entity
 * @returns {Held}
 */
export function heldOf(entity) {
  return /** @type {any} */ (entity)[HELD];
}

/**
 * @param {Field[]} fields
 * @returns {typeof Entity}
 */
export function entityClass(fields) {
  const subclass = class extends Entity {};
  for (const field of fields) {
    Object.defineProperty(subclass.prototype, field.name, {
      enumerable: true,
      get() {
        return heldOf(this).read(field);
      },
    });
  }
  return subclass;
}

/**
 * @param {Held} held
 * @param {string} name
 * @param {Record<string, unknown>} [parameters]
 */
function handlerFor(held, name, parameters) {
  if (held.isStranger) {
    throw new RpcError(`${held.title} is in a world that we have left`, ErrorCode.NO_TARGET);
  }
  try {
    return new FunctionHandler(held.kind.name, name, parameters, held.id);
  } catch (error) {
    // What the server would have said.
    throw error instanceof HandlerError ? new RpcError(error.message, error.code) : error;
  }
}
