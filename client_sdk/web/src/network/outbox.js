/** A client's calls, from sending to result. Each runs at most once, across resumes too. */

import { ErrorCode, messageOf, RpcError } from "../errors.js";
import { later } from "../time.js";
import { ToServer } from "../wire/messages.js";

/** Calls that may pile up while there is no connection. */
const MAX_QUEUED = 1024;

/**
 * @import {FunctionHandler} from "../handler.js"
 *
 * @typedef {object} Awaited
 * @property {number} timeout
 * @property {(result: unknown) => void} resolve It throws if the result cannot be read.
 * @property {(error: RpcError) => void} reject
 *
 * @typedef {object} Outgoing
 * @property {number} serial
 * @property {FunctionHandler} handler
 * @property {boolean} isLatest
 * @property {Awaited | null} awaited
 * @property {boolean} wasSent
 * @property {() => void} [stopTimer]
 */

export class Outbox {
  #lastSerial = 0;
  /** @type {((message: unknown[]) => void) | null} */
  #send = null;
  /** @type {Outgoing[]} */
  #unconfirmed = [];
  /** @type {Map<number, Outgoing>} */
  #pending = new Map();

  /** The serial of the first call that the server has yet to take up, or 0. */
  get oldestUnconfirmed() {
    return this.#unconfirmed[0]?.serial ?? 0;
  }

  /** @type {(handler: FunctionHandler, isLatest: boolean, awaited: Awaited | null) => void} */
  post(handler, isLatest, awaited) {
    if (!this.#send && this.#unconfirmed.length >= MAX_QUEUED) {
      throw new RpcError("too many calls await a connection", ErrorCode.OVER_LIMIT);
    }
    const serial = ++this.#lastSerial;
    /** @type {Outgoing} */
    const outgoing = { serial, handler, isLatest, awaited, wasSent: false };
    if (awaited) {
      this.#pending.set(serial, outgoing);
      outgoing.stopTimer = later(awaited.timeout, () =>
        this.#fail(outgoing, ErrorCode.TIMEOUT, `no reply in ${awaited.timeout} s`),
      );
    }
    if (this.#send || !isLatest) this.#transmit(outgoing);
    else this.#fail(outgoing, ErrorCode.DISCONNECTED, "there is no connection");
  }

  /** @param {number} lastCall */
  confirm(lastCall) {
    while (this.#unconfirmed[0]?.serial <= lastCall) this.#unconfirmed.shift();
  }

  /** @type {(serial: number, result: unknown) => void} */
  resolve(serial, result) {
    const outgoing = this.#take(serial);
    try {
      outgoing?.awaited?.resolve(result);
    } catch (error) {
      const problem = `${outgoing?.handler.title} ran, but ${messageOf(error)}`;
      outgoing?.awaited?.reject(new RpcError(problem, ErrorCode.INVALID_RESULT));
    }
  }

  /** @type {(serial: number, code: string, message: string) => void} */
  reject(serial, code, message) {
    this.#take(serial)?.awaited?.reject(new RpcError(message, code));
  }

  /** The server no longer knows what it did with the calls that it was sent. */
  loseSession() {
    for (const outgoing of this.#pending.values()) {
      if (!outgoing.wasSent) continue;
      this.#fail(outgoing, ErrorCode.OUTCOME_UNKNOWN, "it may or may not have run");
    }
    this.#unconfirmed = this.#unconfirmed.filter((outgoing) => !outgoing.wasSent);
  }

  /**
   * Send what the server has not had, except what has gone stale or been given up.
   * @param {(message: unknown[]) => void} send
   */
  goOnline(send) {
    this.#send = send;
    for (const outgoing of this.#unconfirmed.splice(0)) {
      if (outgoing.isLatest) {
        this.#fail(outgoing, ErrorCode.DISCONNECTED, "it was lost with the connection");
      } else if (!outgoing.awaited || this.#pending.has(outgoing.serial)) this.#transmit(outgoing);
    }
  }

  goOffline() {
    this.#send = null;
  }

  /** @param {string} reason */
  close(reason) {
    for (const outgoing of this.#pending.values()) {
      const code = outgoing.wasSent ? ErrorCode.OUTCOME_UNKNOWN : ErrorCode.DISCONNECTED;
      this.#fail(outgoing, code, `the connection ended (${reason})`);
    }
    this.#unconfirmed = [];
  }

  /** @param {Outgoing} outgoing */
  #transmit(outgoing) {
    this.#unconfirmed.push(outgoing);
    if (!this.#send) return;
    outgoing.wasSent = true;
    const { targetClass, function: name, parameters, target } = outgoing.handler;
    const call = [targetClass, name, new Map(Object.entries(parameters)), target];
    this.#send([ToServer.CALL, outgoing.serial, ...call, outgoing.awaited !== null]);
  }

  /** @type {(outgoing: Outgoing, code: string, problem: string) => void} */
  #fail({ serial, handler }, code, problem) {
    this.reject(serial, code, handler.targetClass ? `${handler.title}: ${problem}` : problem);
  }

  /** @param {number} serial */
  #take(serial) {
    const outgoing = this.#pending.get(serial);
    this.#pending.delete(serial);
    outgoing?.stopTimer?.();
    return outgoing;
  }
}
