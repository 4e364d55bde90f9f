/** What a tab remembers, so that a reload resumes and a second tab is a second player. */

import { newGuestKey } from "../connecting.js";
import { fromJson, toCanonical, toJson } from "../values/plain.js";

/**
 * @import {ConnectOptions} from "../connecting.js"
 * @import {Hello} from "../wire/messages.js"
 * @typedef {{worldUid: string, playerId: number}} Seat
 */

export class Memory {
  #server;
  #placeItem;

  /**
   * @param {string} server
   * @param {ConnectOptions} asked
   */
  constructor(server, { world, name, labels, create, options, spectate }) {
    const request = toJson(toCanonical({ world, name, labels, create, options }));
    this.#server = server;
    this.#placeItem = `thinkwheel ${spectate ? "view" : "place"} ${server} ${request}`;
  }

  /** One for each server, so that none learns the key to a seat on another. */
  guestKey() {
    const item = `thinkwheel guest key ${this.#server}`;
    const key = withStorage((storage) => storage.getItem(item)) ?? newGuestKey();
    withStorage((storage) => storage.setItem(item, key));
    return key;
  }

  /**
   * The world that the same request last led to, by matchmaking or by a move.
   * @returns {{place?: ConnectOptions, seat?: Seat}}
   */
  recall() {
    const json = withStorage((storage) => storage.getItem(this.#placeItem));
    if (!json) return {};
    const { seat, ...place } = fromJson(json);
    return { place: { ...place, labels: undefined, create: undefined }, seat };
  }

  /** @type {(hello: Hello, seat: Seat) => void} */
  keepPlace({ world, name, options }, { worldUid, playerId }) {
    const json = toJson(toCanonical({ world, name, options, seat: { worldUid, playerId } }));
    withStorage((storage) => storage.setItem(this.#placeItem, json));
  }

  forgetPlace() {
    withStorage((storage) => storage.removeItem(this.#placeItem));
  }
}

/**
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // it is switched off, as in a sandboxed frame
  }
}
