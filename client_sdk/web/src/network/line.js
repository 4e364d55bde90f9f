/** Staying connected: the handshake, and reconnecting. */

import { CloseCode, ConnectionClosed, messageOf } from "../errors.js";
import { later, localTime } from "../time.js";
import { PROTOCOL_VERSION, ToClient, ToServer } from "../wire/messages.js";
import { decode, encode } from "../wire/msgpack.js";
import { Wire } from "./wire.js";

const FIRST_DELAY = 0.25;
const LONGEST_DELAY = 4;

/**
 * @typedef {string | null | undefined} Token
 *
 * @typedef {object} LineSettings
 * @property {string} url
 * @property {string | null} world
 * @property {string | null} name
 * @property {Token | (() => Token | Promise<Token>)} token
 * @property {unknown} options In canonical form.
 * @property {string} guestKey
 * @property {number} reconnectSeconds
 * @property {typeof WebSocket} Socket
 *
 * @typedef {object} LineListener
 * @property {() => unknown[] | null} resumePoint
 * @property {(message: any[]) => void} receive
 * @property {() => void} dropped
 * @property {(why: ConnectionClosed) => void} ended
 */

export class Line {
  #settings;
  #listener;
  /** @type {Wire | null} */
  #wire = null;
  #isJoined = false;
  #giveUpAt = -Infinity;
  #delay = FIRST_DELAY;
  /** @type {(() => void) | null} Set while it waits to try again. */
  #stopWaiting = null;
  /** @type {Promise<void> | null} Set once it has ended for good. */
  #closing = null;

  /**
   * @param {LineSettings} settings
   * @param {LineListener} listener
   */
  constructor(settings, listener) {
    this.#settings = { ...settings };
    this.#listener = listener;
  }

  async dial() {
    const { Socket, url, token: source } = this.#settings;
    /** @type {Token} */
    let token;
    try {
      token = typeof source === "function" ? await source() : source;
    } catch (error) {
      // It is often a request over the very network that has just failed.
      const why = new ConnectionClosed(CloseCode.LOST, `cannot get a token: ${messageOf(error)}`);
      if (!this.#closing) this.#retry(why);
      return;
    }
    this.#guarded(() => {
      this.#wire = new Wire(Socket, url, {
        opened: () => this.#guarded(() => this.#greet(token)),
        received: (bytes) => this.#guarded(() => this.#receive(decode(bytes))),
        lost: (why) => (why.code === CloseCode.LOST ? this.#retry(why) : this.end(why)),
      });
    });
  }

  /** @param {unknown[]} message */
  send(message) {
    this.#wire?.send(encode(message));
  }

  /** @param {string} worldName */
  joined(worldName) {
    this.#isJoined = true;
    this.#settings.name = worldName;
  }

  /**
   * @param {ConnectionClosed} why
   * @returns {Promise<void>} Resolves when the socket has closed.
   */
  end(why) {
    if (!this.#closing) {
      this.#stopWaiting?.();
      this.#closing = this.#wire?.close(true) ?? Promise.resolve();
      this.#wire = null;
      this.#listener.ended(why);
    }
    return this.#closing;
  }

  /** @param {() => void} work */
  #guarded(work) {
    try {
      if (!this.#closing) work();
    } catch (error) {
      if (error instanceof ConnectionClosed) return void this.end(error);
      console.error("thinkwheel: the client failed", error);
      this.end(new ConnectionClosed(CloseCode.MALFORMED, `the client failed: ${messageOf(error)}`));
    }
  }

  /** @param {Token} token */
  #greet(token) {
    const { world, name, options, guestKey } = this.#settings;
    const resume = this.#listener.resumePoint();
    const hello = [PROTOCOL_VERSION, world, name, token ?? null, options, guestKey, resume];
    this.send([ToServer.HELLO, ...hello]);
  }

  /** @param {any[]} message */
  #receive(message) {
    if (message[0] !== ToClient.GOODBYE) return this.#listener.receive(message);
    const [, code, reason, mayRetry] = message;
    if (mayRetry) this.#retry(new ConnectionClosed(code, reason));
    else this.end(new ConnectionClosed(code, reason));
  }

  /** @param {ConnectionClosed} why */
  #retry(why) {
    const isDrop = this.#isJoined;
    this.#wire?.close(false);
    this.#wire = null;
    this.#isJoined = false;
    if (isDrop) {
      this.#giveUpAt = localTime() + this.#settings.reconnectSeconds;
      this.#delay = FIRST_DELAY;
    }
    if (localTime() >= this.#giveUpAt) return void this.end(why);
    if (isDrop) this.#listener.dropped();
    if (this.#closing) return;
    // A hidden tab's timer could outlast the seat that the server is keeping.
    if (isDrop && globalThis.document?.hidden) this.dial();
    else this.#waitToDial();
  }

  /** With jitter, or every client of a server that restarts would come back at once. */
  #waitToDial() {
    const dial = () => {
      this.#stopWaiting?.();
      this.dial();
    };
    const cancel = later(this.#delay * (0.5 + Math.random() / 2), dial);
    this.#delay = Math.min(2 * this.#delay, LONGEST_DELAY);
    globalThis.addEventListener?.("online", dial);
    globalThis.document?.addEventListener("visibilitychange", dial);
    this.#stopWaiting = () => {
      this.#stopWaiting = null;
      cancel();
      globalThis.removeEventListener?.("online", dial);
      globalThis.document?.removeEventListener("visibilitychange", dial);
    };
  }
}
