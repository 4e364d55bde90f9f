/** `connect`: a Client over a websocket. */

import { Client } from "./client.js";
import { websocketUrl } from "./network/address.js";
import { socketClass } from "./network/websocket.js";
import { checkOptions } from "./options.js";
import { Session } from "./session.js";
import { toCanonical } from "./values/plain.js";

/**
 * @import {Token} from "./network/line.js"
 *
 * @typedef {object} ConnectOptions
 * @property {string} [world] A World class's name. It may be left out if the server has only one.
 * @property {string} [name] One instance. With none, it is any that has a free seat, or a new one.
 * @property {Record<string, string> | Map<string, string>} [labels] Which that one must have.
 * @property {object} [create] The Options of a new private world, to join instead.
 * @property {boolean} [spectate] Only watch. With no name, the world is the one with most people.
 * @property {Token | (() => Token | Promise<Token>)} [token] A function is asked on each attempt.
 * @property {object} [options] The world's JoinOptions.
 * @property {Iterable<object>} [provide] As for `client.provide`.
 * @property {string} [guestKey] A secret of 16 characters or more. The same key is the same guest.
 * @property {number} [callTimeout] Seconds; 10 by default.
 * @property {number} [reconnectSeconds] How long to try to resume after a drop; 60 by default.
 * @property {AbortSignal} [signal] It gives up connecting, or later closes the client.
 * @property {typeof WebSocket} [WebSocket] For a runtime with no global one.
 */

export const CONNECT_OPTIONS =
  "world name labels create spectate token options provide guestKey callTimeout reconnectSeconds signal WebSocket";

/**
 * Join a world, and get its whole snapshot. Rejects with ConnectionClosed if that fails.
 * @param {string | URL} url It may be relative to the page, and may be `http:` or `https:`.
 * @param {ConnectOptions} [options]
 * @returns {Promise<Client>}
 */
export async function connect(url, options = {}) {
  const session = prepare(url, options);
  return join(session, new Client(session), options);
}

/**
 * @param {string | URL} url
 * @param {ConnectOptions} options
 * @param {boolean} [triesWhileSeen]
 */
export function prepare(url, options, triesWhileSeen = false) {
  checkOptions("connect", options, CONNECT_OPTIONS);
  if (options.name != null && options.create != null) {
    throw new TypeError("give name or create, not both: the server names a private world");
  }
  if (options.spectate && options.create != null) {
    throw new TypeError("give spectate or create, not both: a spectator cannot create a world");
  }
  for (const [label, value] of Object.entries(options.labels ?? {})) {
    if (typeof value !== "string") throw new TypeError(`the label ${label} must be text`);
  }
  return new Session({
    Socket: socketClass(options.WebSocket),
    url: websocketUrl(url, globalThis.location?.href),
    hello: {
      world: options.world,
      name: options.name,
      options: toCanonical(options.options ?? {}),
      guestKey: options.guestKey ?? newGuestKey(),
      labels: toCanonical(options.labels ?? {}),
      create: toCanonical(options.create ?? null),
      spectate: Boolean(options.spectate),
    },
    token: options.token,
    reconnectSeconds: options.reconnectSeconds ?? 60,
    triesWhileSeen,
    callTimeout: options.callTimeout ?? 10,
  });
}

/**
 * @template {Client} C
 * @param {Session} session
 * @param {C} client
 * @param {ConnectOptions} options
 * @returns {Promise<C>}
 */
export function join(session, client, { provide = [], signal }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    for (const provider of provide) client.provide(provider);
    const abort = () => client.close();
    signal?.addEventListener("abort", abort);
    client.onStatus((status) => {
      if (status === "connected") resolve(client);
      if (status !== "closed") return;
      signal?.removeEventListener("abort", abort);
      reject(signal?.aborted ? signal.reason : client.closed);
    });
    // So that an attempt which is called off at once, as by React's StrictMode, opens no socket.
    queueMicrotask(() => session.line.dial());
  });
}

/** A secret for `guestKey`. Not `randomUUID`, which a page served over plain HTTP does not have. */
export function newGuestKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
