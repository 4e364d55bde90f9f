/** One websocket, from dialling to its end: the only part of the network half that does I/O. */

import { CloseCode, ConnectionClosed, messageOf } from "../errors.js";
import { later } from "../time.js";
import { MISSED_PINGS, PING_SECONDS } from "../wire/messages.js";

const DIAL_SECONDS = 4;
const CLOSE_SECONDS = 2;
/** Websocket close codes. The server takes 1000 for a leave, and any other for a drop. */
const LEAVING = 1000;
const DROPPING = 4000;
const TOO_BIG = 1009;

/**
 * @typedef {object} WireListener
 * @property {() => void} opened
 * @property {(message: Uint8Array) => void} received
 * @property {(why: ConnectionClosed) => void} lost
 */

/** @param {typeof WebSocket | undefined} given */
export function socketClass(given = globalThis.WebSocket) {
  if (given) return given;
  throw new TypeError(
    "there is no WebSocket here: use Node 22, run Node 20 with --experimental-websocket, " +
      "or pass one as the `WebSocket` option",
  );
}

export class Wire {
  #socket;
  #listener;
  #isOpen = false;
  #silentIntervals = 0;
  #stopWatching;
  #isPaused = false;
  /** @type {(() => void)[]} What the listener has yet to hear, in order. */
  #held = [];

  /**
   * Throws ConnectionClosed if the address is one that can never work.
   * @param {typeof WebSocket} Socket
   * @param {string} url
   * @param {WireListener} listener
   */
  constructor(Socket, url, listener) {
    try {
      this.#socket = new Socket(url);
    } catch (error) {
      throw new ConnectionClosed(CloseCode.MALFORMED, messageOf(error));
    }
    this.#listener = listener;
    const socket = this.#socket;
    const lost = () => {
      const reason = this.#isOpen ? "the connection was lost" : `cannot connect to ${url}`;
      this.#lose(CloseCode.LOST, reason);
    };
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#isOpen = true;
      this.#stopWatching();
      this.#watch();
      listener.opened();
    };
    socket.onmessage = ({ data }) => {
      this.#silentIntervals = 0;
      this.#tell(() => listener.received(new Uint8Array(data)));
    };
    socket.onerror = () => this.#isOpen || lost(); // Node sends no close event after a failure to connect
    socket.onclose = ({ code, reason }) =>
      code === TOO_BIG ? this.#lose(CloseCode.OVER_LIMIT, reason) : lost();
    this.#stopWatching = later(DIAL_SECONDS, lost);
  }

  /** @param {Uint8Array<ArrayBuffer>} message */
  send(message) {
    if (this.#socket.readyState === this.#socket.OPEN) this.#socket.send(message);
  }

  /** The listener hears nothing until `resume`, not even of a loss: a Goodbye may precede that. */
  pause() {
    this.#isPaused = true;
  }

  resume() {
    this.#isPaused = false;
    while (!this.#isPaused && this.#held.length) this.#held.shift()?.();
  }

  /**
   * The listener hears nothing more.
   * @param {boolean} isLeaving
   * @returns {Promise<void>} Resolves when the server has heard of a leave, or has had its chance.
   */
  close(isLeaving) {
    const socket = this.#socket;
    const wasOpen = socket.readyState === socket.OPEN;
    this.#stopWatching();
    this.#held = [];
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.onerror = () => {};
    socket.close(isLeaving ? LEAVING : DROPPING);
    if (!(isLeaving && wasOpen)) return Promise.resolve();
    return new Promise((resolve) => {
      const cancel = later(CLOSE_SECONDS, resolve);
      socket.onclose = () => resolve(cancel());
    });
  }

  /** @param {() => void} news */
  #tell(news) {
    if (this.#isPaused) this.#held.push(news);
    else news();
  }

  /** @type {(code: string, reason: string) => void} */
  #lose(code, reason) {
    this.#tell(() => this.#listener.lost(new ConnectionClosed(code, reason)));
  }

  /** It counts intervals, not seconds: a page that was suspended may have messages waiting. */
  #watch() {
    this.#stopWatching = later(PING_SECONDS, () => {
      if (++this.#silentIntervals <= MISSED_PINGS) this.#watch();
      else this.#lose(CloseCode.LOST, "the server went silent");
    });
  }
}
