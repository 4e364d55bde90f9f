/** Running what the server asks of this client. */

import { ErrorCode, messageOf, RpcError } from "../errors.js";
import { publicMethod } from "../handler.js";
import { loadMembers } from "../load.js";
import { later, localTime } from "../time.js";
import { toCanonical } from "../values/plain.js";
import { ToServer } from "../wire/messages.js";

/** How long a request waits for `provide`, which a program often calls just after connecting. */
const PROVIDE_SECONDS = 1;

/**
 * @import {Scope} from "../load.js"
 * @import {InterfaceSchema, Signature} from "../wire/schema.js"
 *
 * @typedef {object} Request
 * @property {number} serial 0 if it wants no answer.
 * @property {string} interfaceName
 * @property {string} name
 * @property {Map<string, unknown>} parameters
 * @property {number | null} askedAt
 * @property {number | null} expiresAt
 *
 * @typedef {object} Asked What a provider's method gets after the parameters.
 * @property {AbortSignal} signal It aborts when the server no longer waits for the answer.
 * @property {number} secondsAgo Since the server asked. After a reload, it asks the same again.
 * @property {number} secondsLeft Until the server stops waiting, or Infinity.
 */

export class Providers {
  #scope;
  #answer;
  #beatTime;
  /** @type {{provider: any}[]} The newest first. */
  #offers = [];
  /** @type {Map<string, Signature>} */
  #declared = new Map();
  /** @type {Map<Request, {until: number, stopTimer: () => void}>} */
  #unprovided = new Map();
  /** @type {Map<AbortController, number>} With the serials that the server still waits for. */
  #running = new Map();

  /**
   * @param {Scope} scope
   * @param {(message: unknown[]) => void} answer
   * @param {() => number} beatTime
   */
  constructor(scope, answer, beatTime) {
    this.#scope = scope;
    this.#answer = answer;
    this.#beatTime = beatTime;
  }

  /** @param {InterfaceSchema[]} interfaces */
  declare(interfaces) {
    for (const { name: interfaceName, functions } of interfaces) {
      for (const [name, signature] of Object.entries(functions)) {
        this.#declared.set(`${interfaceName}.${name}`, signature);
      }
    }
  }

  /** @param {object} provider */
  provide(provider) {
    const offer = { provider };
    this.#offers.unshift(offer);
    for (const request of this.#unprovided.keys()) {
      if (this.#methodFor(request)) this.#stopWaiting(request);
    }
    return () => {
      this.#offers = this.#offers.filter((other) => other !== offer);
    };
  }

  /** @param {Request} request */
  handle(request) {
    if (this.#methodFor(request)) return void this.#run(request);
    const now = localTime();
    for (const [waiting, { until }] of this.#unprovided) {
      if (until > now) break;
      this.#stopWaiting(waiting); // its timer is late, as in a hidden tab
    }
    const stopTimer = later(PROVIDE_SECONDS, () => this.#stopWaiting(request));
    this.#unprovided.set(request, { until: now + PROVIDE_SECONDS, stopTimer });
  }

  /** @param {number} serial Of one that the server has withdrawn. */
  forgetRequest(serial) {
    for (const [request, { stopTimer }] of this.#unprovided) {
      if (request.serial !== serial) continue;
      stopTimer();
      this.#unprovided.delete(request);
    }
    for (const [wait, itsSerial] of this.#running) if (itsSerial === serial) wait.abort();
  }

  /** The server that asked is gone. If it comes back, it asks again. */
  forgetRequests() {
    for (const { stopTimer } of this.#unprovided.values()) stopTimer();
    this.#unprovided.clear();
    for (const wait of this.#running.keys()) wait.abort();
  }

  /** @param {Request} request */
  #stopWaiting(request) {
    this.#unprovided.get(request)?.stopTimer();
    this.#unprovided.delete(request);
    this.#run(request);
  }

  /**
   * Where two interfaces share a function's name, a provider may group its own by interface.
   * @param {Request} request
   */
  #methodFor({ interfaceName, name }) {
    if (!this.#declared.has(`${interfaceName}.${name}`)) return undefined;
    return this.#offers
      .flatMap(({ provider }) => [provider[interfaceName], provider])
      .map((provider) => publicMethod(provider, name))
      .find(Boolean);
  }

  /** @param {Request} request */
  async #run(request) {
    const title = `${request.interfaceName}.${request.name}`;
    const wait = new AbortController();
    const { signal } = wait;
    let stopTimer = () => {};
    const watch = () => {
      // It reads the clock again on waking, since a world's time may have stood still.
      const { secondsLeft } = this.#timesOf(request);
      if (secondsLeft < 0.001) wait.abort();
      else if (secondsLeft < Infinity) stopTimer = later(secondsLeft, watch);
    };
    const forget = () => {
      stopTimer();
      this.#running.delete(wait);
    };
    signal.addEventListener("abort", forget);
    this.#running.set(wait, request.serial);
    let outcome;
    try {
      let value = this.#call(request, title, signal);
      if (typeof value?.then === "function") {
        if (!signal.aborted) watch();
        value = await value;
      }
      outcome = [request.serial ? toCanonical(value ?? null) : null, null, ""];
    } catch (error) {
      if (error instanceof RpcError) {
        outcome = [null, error.code, error.message.replace(/\p{Surrogate}/gu, "\ufffd")];
      } else {
        if (error !== signal.reason) console.error(`thinkwheel: ${title} failed`, error);
        outcome = [null, ErrorCode.INTERNAL, "it failed on the client"];
      }
    }
    forget();
    if (request.serial && !signal.aborted) {
      this.#answer([ToServer.ANSWER, request.serial, ...outcome]);
    }
  }

  /** @param {Request} request */
  #timesOf({ askedAt, expiresAt }) {
    const now = this.#beatTime();
    return {
      secondsAgo: Math.max(0, now - (askedAt ?? now)),
      secondsLeft: Math.max(0, (expiresAt ?? Infinity) - now),
    };
  }

  /**
   * @param {Request} request
   * @param {string} title
   * @param {AbortSignal} signal
   */
  #call(request, title, signal) {
    const method = this.#methodFor(request);
    const signature = this.#declared.get(title);
    if (!method || !signature) {
      throw new RpcError(`this client does not provide ${title}`, ErrorCode.NOT_PROVIDED);
    }
    let parameters;
    try {
      parameters = loadMembers(signature.parameters, request.parameters, this.#scope);
    } catch (error) {
      const problem = `${title}: ${messageOf(error)}`;
      if (!request.serial) console.error(`thinkwheel: ${problem}`); // or nobody would know
      throw new RpcError(problem, ErrorCode.INVALID_PARAMETER);
    }
    return method(parameters, { signal, ...this.#timesOf(request) });
  }
}
