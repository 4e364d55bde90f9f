/** Staying connected: the handshake, redirects, moves and reconnecting. */

import { CloseCode, ConnectionClosed, messageOf } from "../errors.js";
import { later, localTime } from "../time.js";
import { helloMessage, ToClient } from "../wire/messages.js";
import { decode, encode } from "../wire/msgpack.js";
import { offeredUrl } from "./address.js";
import { Wire } from "./websocket.js";

const FIRST_DELAY = 0.25;
const LONGEST_DELAY = 4;
const MAX_REDIRECTS = 8;

/**
 * @import {Part} from "../parts.js"
 * @import {Hello} from "../wire/messages.js"
 * @typedef {string | null | undefined} Token
 *
 * @typedef {object} LineSettings
 * @property {string} url
 * @property {Hello} hello
 * @property {Token | (() => Token | Promise<Token>)} token
 * @property {number} reconnectSeconds
 * @property {boolean} [triesWhileSeen] After those seconds it goes on, whenever the page is in view.
 * @property {typeof WebSocket} Socket
 *
 * @typedef {object} LineListener
 * @property {() => unknown[] | null} resumePoint
 * @property {(message: any[]) => Part<unknown>[]} partsFor
 * @property {(message: any[]) => void} receive
 * @property {() => void} dropped
 * @property {() => void} moved
 * @property {(why: ConnectionClosed) => void} ended
 *
 * @typedef {{url: string, hello: Hello, redirects: number}} Attempt
 */

export class Line {
  bytesSent = 0;
  bytesReceived = 0;
  #settings;
  #listener;
  /** @type {Wire | null} */
  #wire = null;
  /** @type {Uint8Array[]} Of a long message that is on its way. */
  #pieces = [];
  #dialledUrl;
  /** Attempts take these in turn. */
  #urls;
  #attempts = 0;
  #isJoined = false;
  /** By any server, in the last attempt. */
  #wasAnswered = false;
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
    this.#settings = settings;
    this.#listener = listener;
    /** What the next attempt asks for. After a join, it names the world that we are in. */
    this.hello = settings.hello;
    this.joinedUrl = this.#dialledUrl = settings.url;
    this.#urls = [settings.url];
  }

  async dial() {
    const { token: source } = this.#settings;
    /** @type {Token} */
    let token;
    try {
      token = typeof source === "function" ? await source() : source;
    } catch (error) {
      // It is often a request over the very network that has just failed.
      const why = new ConnectionClosed(CloseCode.LOST, `cannot get a token: ${messageOf(error)}`);
      this.#wasAnswered = true; // so that it waits: no other address would do better
      this.#guarded(() => this.#retry(why));
      return;
    }
    this.#wasAnswered = false;
    const url = this.#urls[this.#attempts++ % this.#urls.length];
    const hello = { ...this.hello, token, resume: this.#listener.resumePoint() };
    this.#guarded(() => this.#open({ url, hello, redirects: 0 }));
  }

  /** @param {unknown[]} message */
  send(message) {
    if (!this.#wire) return;
    const bytes = encode(message);
    this.bytesSent += bytes.length;
    this.#wire.send(bytes);
  }

  /** @type {(worldName: string, peers: string[]) => void} */
  joined(worldName, peers) {
    this.#isJoined = true;
    this.hello = { ...this.hello, name: worldName, create: null, transfer: null };
    this.joinedUrl = this.#dialledUrl;
    this.learnOf(peers);
  }

  /** @param {string[]} peers */
  learnOf(peers) {
    const others = peers.flatMap((peer) => offeredUrl(peer, this.#dialledUrl) ?? []);
    this.#urls = [...new Set([this.#settings.url, ...others, this.#dialledUrl])];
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

  /** @param {Attempt} attempt */
  #open(attempt) {
    this.#dialledUrl = attempt.url;
    this.#pieces = [];
    this.#wire = new Wire(this.#settings.Socket, attempt.url, {
      opened: () => this.#guarded(() => this.send(helloMessage(attempt.hello))),
      received: (bytes) => this.#guarded(() => this.#receive(bytes, attempt)),
      lost: (why) => (why.code === CloseCode.LOST ? this.#retry(why) : this.end(why)),
    });
  }

  /**
   * @param {Uint8Array} bytes
   * @param {Attempt} attempt
   */
  #receive(bytes, attempt) {
    this.bytesReceived += bytes.length;
    let message = decode(bytes);
    this.#wasAnswered = true;
    if (message[0] === ToClient.PIECE) {
      const [, data, isLast] = message;
      this.#pieces.push(data);
      if (!isLast) return;
      message = decode(joined(this.#pieces.splice(0)));
    }
    if (message[0] === ToClient.PING && message[2]?.length) this.learnOf(message[2]);
    if (message[0] === ToClient.REDIRECT) return this.#redirect(message, attempt);
    if (message[0] === ToClient.LISTING) {
      const problem = "the server is too old to admit spectators";
      throw new ConnectionClosed(CloseCode.VERSION_MISMATCH, problem);
    }
    if (message[0] !== ToClient.GOODBYE) return this.#deliver(message);
    const [, code, reason, mayRetry, destination] = message;
    if (destination) this.#move(destination);
    else if (mayRetry) this.#retry(new ConnectionClosed(code, reason));
    else this.end(new ConnectionClosed(code, reason));
  }

  /** @param {any[]} message If its code is yet to load, it waits, and so does all that follows. */
  #deliver(message) {
    const missing = this.#listener.partsFor(message).filter((part) => !part.isLoaded);
    if (!missing.length) return this.#listener.receive(message);
    const wire = this.#wire;
    wire?.pause();
    Promise.all(missing.map((part) => part.load())).then(
      () => {
        this.#guarded(() => this.#listener.receive(message));
        wire?.resume();
      },
      (error) => {
        console.error("thinkwheel:", error);
        this.#hangUp(); // so that the seat is kept for a reload
        this.end(new ConnectionClosed(CloseCode.LOST, messageOf(error)));
      },
    );
  }

  /**
   * @param {any[]} message
   * @param {Attempt} attempt
   */
  #redirect([, reference, name, ticket], attempt) {
    const url = offeredUrl(reference, attempt.url);
    if (!url) {
      const problem = `redirected to ${reference}, which is not as secure`;
      throw new ConnectionClosed(CloseCode.REFUSED, problem);
    }
    if (attempt.redirects === MAX_REDIRECTS) {
      const problem = `more than ${MAX_REDIRECTS} redirects`;
      return this.#retry(new ConnectionClosed(CloseCode.UNAVAILABLE, problem));
    }
    this.#hangUp();
    const hello = { ...attempt.hello, name, ticket, create: null };
    this.#open({ url, hello, redirects: attempt.redirects + 1 });
  }

  /** @param {any[]} destination */
  #move([world, name, options, transfer]) {
    this.#hangUp();
    if (this.#giveUpAt > -Infinity) this.#startCounting(); // we may have heard of it late
    const { guestKey, spectate } = this.hello;
    this.hello = { world, name, options, transfer, guestKey, spectate };
    this.#listener.moved();
    if (!this.#closing) this.dial();
  }

  /** Close the socket, but not as a leave. Returns whether we were playing on it. */
  #hangUp() {
    const wasJoined = this.#isJoined;
    this.#wire?.close(false);
    this.#wire = null;
    this.#isJoined = false;
    if (wasJoined) {
      this.#startCounting();
      this.#attempts = 0;
    }
    return wasJoined;
  }

  #startCounting() {
    this.#giveUpAt = localTime() + this.#settings.reconnectSeconds;
    this.#delay = FIRST_DELAY;
  }

  /** @param {ConnectionClosed} why */
  #retry(why) {
    const isDrop = this.#hangUp();
    const isOverdue = localTime() >= this.#giveUpAt;
    const goesOn = this.#settings.triesWhileSeen && this.#giveUpAt > -Infinity;
    if (isOverdue && !goesOn) return void this.end(why);
    if (isDrop) this.#listener.dropped();
    if (this.#closing) return;
    // A hidden tab's timer could outlast the seat that the server is keeping.
    if (isDrop && globalThis.document?.hidden) this.dial();
    // A dead address must not hold up the ones after it.
    else if (!this.#wasAnswered && this.#attempts % this.#urls.length) this.dial();
    else this.#waitToDial();
  }

  /** With jitter, or every client of a server that restarts would come back at once. */
  #waitToDial() {
    const dial = () => {
      this.#stopWaiting?.();
      this.dial();
    };
    const restsUnseen = () => globalThis.document?.hidden && localTime() >= this.#giveUpAt;
    const cancel = later(this.#delay * (0.5 + Math.random() / 2), () => restsUnseen() || dial());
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

/** @param {Uint8Array[]} pieces */
function joined(pieces) {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}
