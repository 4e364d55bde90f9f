/** What a tree needs from the client around it. */

/** @import {FunctionHandler} from "../handler.js" */

/**
 * The tree pulls through this. The host pushes through the tree's Looks.
 * @typedef {object} Host
 * @property {(entity: number, field: string) => unknown} read A field's value as it should be
 *   shown, or null if either is unknown.
 * @property {(value: unknown) => number | null} entityId The id of a value that is an entity or
 *   the world.
 * @property {() => Iterable<readonly number[]>} positions [id, x, y] for each entity that has moved
 *   since the last call.
 * @property {() => number} worldTime In seconds, for countdowns.
 * @property {() => number} worldSpeed World seconds for each real one, or 0 while it is paused.
 * @property {(swarm: number) => number} sendRate The most blocks that it sends in a second.
 * @property {() => number} localTime Seconds on a steady clock, for fades, inertia and clicks.
 * @property {(token: number | string, values: Record<string, unknown>) => void} fire Use a grant.
 *   The values are in a handler's canonical form.
 * @property {(handler: FunctionHandler) => void} call Call an rpc. Its placeholders are filled in, and a
 *   look's has a target.
 * @property {(entity: number, sample: () => Record<string, unknown>) => () => void} steer Take an
 *   input for an entity from `sample` on each tick. Return what ends that.
 * @property {(entity: number) => void} hurry A press is waiting for that entity's next sample.
 */

/**
 * The host of a tree that is connected to nothing.
 * @type {Readonly<Host>}
 */
export const NO_HOST = Object.freeze({
  read: () => null,
  entityId: () => null,
  positions: () => [],
  worldTime: () => 0,
  sendRate: () => 1,
  worldSpeed: () => 1,
  localTime: () => performance.now() / 1000,
  steer: () => () => {},
  hurry() {},
  fire() {
    throw new Error("this UI tree has no server to send a grant to");
  },
  call(/** @type {FunctionHandler} */ handler) {
    throw new Error(`this UI tree has no server to run ${handler.function}`);
  },
});
