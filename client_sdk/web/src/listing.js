import { CloseCode, ConnectionClosed } from "./errors.js";
import { websocketUrl } from "./network/address.js";
import { socketClass, Wire } from "./network/websocket.js";
import { checkOptions } from "./options.js";
import { toCanonical } from "./values/plain.js";
import { helloMessage, ToClient } from "./wire/messages.js";
import { decode, encode } from "./wire/msgpack.js";

/**
 * @import {ConnectOptions} from "./connecting.js"
 *
 * @typedef {object} WorldInfo
 * @property {string} name
 * @property {Map<string, string>} labels
 * @property {number} players
 * @property {number | null} maxPlayers
 * @property {boolean} locked
 *
 * @typedef {{worlds: WorldInfo[], next: string | null}} Listing
 * @typedef {Pick<ConnectOptions, "world" | "labels" | "signal" | "WebSocket">} Browsing
 */

/**
 * One page of a class's public worlds that have these labels. Rejects with ConnectionClosed.
 * @param {string | URL} url
 * @param {Browsing & {after?: string | null, limit?: number}} [options] For the next page, pass the
 *   result's `next` as `after`.
 * @returns {Promise<Listing>}
 */
export async function listWorlds(url, options = {}) {
  checkOptions("listWorlds", options, "world labels after limit signal WebSocket");
  const { world, labels = {}, after = null, limit = 50, signal } = options;
  const hello = encode(
    helloMessage({ world, labels: toCanonical(labels), browse: [after, limit] }),
  );
  const Socket = socketClass(options.WebSocket);
  signal?.throwIfAborted();
  let hangUp = () => {};
  const answer = new Promise((received, lost) => {
    const address = websocketUrl(url, globalThis.location?.href);
    /** @type {Wire} */
    const wire = new Wire(Socket, address, { opened: () => wire.send(hello), received, lost });
    const abort = () => lost(signal?.reason);
    signal?.addEventListener("abort", abort);
    hangUp = () => {
      signal?.removeEventListener("abort", abort);
      wire.close(true);
    };
  });
  return readListing(decode(await answer.finally(hangUp)));
}

/**
 * @param {any[]} message
 * @returns {Listing}
 */
function readListing([tag, ...items]) {
  if (tag === ToClient.GOODBYE) throw new ConnectionClosed(items[0], items[1]);
  if (tag !== ToClient.LISTING) {
    throw new ConnectionClosed(CloseCode.MALFORMED, "the server did not answer with a listing");
  }
  const worlds = items[0].map(
    (/** @type {any[]} */ [name, labels, players, maxPlayers, locked]) => ({
      name,
      labels,
      players,
      maxPlayers,
      locked,
    }),
  );
  return { worlds, next: items[1] };
}
