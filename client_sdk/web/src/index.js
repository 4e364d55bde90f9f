/** The network half of the SDK. It needs no DOM, and imports none of the UI. */

export { Client } from "./client.js";
export { connect, newGuestKey } from "./connecting.js";
export {
  BadValue,
  CloseCode,
  ConnectionClosed,
  ErrorCode,
  HandlerError,
  RpcError,
} from "./errors.js";
export { FunctionHandler } from "./handler.js";
export { listWorlds } from "./listing.js";
export { WorldClock } from "./motion/clock.js";
export { Entities } from "./replica/entities.js";
export { Entity, TileMap } from "./replica/entity.js";
export { TileLayer } from "./replica/tiles.js";

/**
 * @typedef {import("./connecting.js").ConnectOptions} ConnectOptions
 * @typedef {import("./session.js").Status} Status
 * @typedef {import("./network/providers.js").Asked} Asked
 * @typedef {import("./listing.js").Listing} Listing
 * @typedef {import("./listing.js").WorldInfo} WorldInfo
 * @typedef {import("./replica/entity.js").AnyEntity} AnyEntity
 */
