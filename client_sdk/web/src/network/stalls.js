/** Noticing that a connection has stopped delivering, long before it can be taken for lost. */

import { Listeners } from "../listeners.js";
import { later } from "../time.js";
import { PING_SECONDS } from "../wire/messages.js";

const LOOK_SECONDS = 0.25;
const SILENT_SECONDS = PING_SECONDS + 1;
/** Besides the tick that a call may wait for. */
const UNANSWERED_SECONDS = 1.5;

/**
 * @import {Line} from "./line.js"
 * @import {Outbox} from "./outbox.js"
 */

/**
 * It counts looks, not seconds: a page that was suspended may have messages waiting. It looks only
 * while someone listens.
 */
export class Stalls {
  #line;
  #outbox;
  /** @type {Listeners<[boolean]>} */
  #listeners = new Listeners();
  /** @type {(() => void) | null} */
  #stopTimer = null;
  /** @type {number | null} For a call. Null while there is no connection. */
  #patience = null;
  #isStalled = false;
  #bytesSeen = 0;
  #oldestCall = 0;
  #silent = 0;
  #unanswered = 0;

  /**
   * @param {Line} line
   * @param {Outbox} outbox
   */
  constructor(line, outbox) {
    this.#line = line;
    this.#outbox = outbox;
  }

  /** @param {(isStalled: boolean) => unknown} callback */
  listen(callback) {
    const remove = this.#listeners.add(callback);
    this.#lookLater();
    return remove;
  }

  /** @param {number} tickRate */
  start(tickRate) {
    this.#patience = UNANSWERED_SECONDS + 1 / tickRate;
    this.#silent = this.#unanswered = 0;
    globalThis.addEventListener?.("offline", this.#presumeSilence);
    this.#lookLater();
  }

  stop() {
    this.#stopTimer?.();
    this.#patience = this.#stopTimer = null;
    globalThis.removeEventListener?.("offline", this.#presumeSilence);
    this.#report(false);
  }

  /** Until the next message, since an offline browser still reaches a server on its own machine. */
  #presumeSilence = () => {
    this.#bytesSeen = this.#line.bytesReceived;
    this.#silent = SILENT_SECONDS;
    this.#report(true);
  };

  #lookLater() {
    const patience = this.#patience;
    if (this.#listeners.size && patience) {
      this.#stopTimer ??= later(LOOK_SECONDS, () => this.#look(patience));
    }
  }

  /** @param {number} patience */
  #look(patience) {
    const [received, oldest] = [this.#line.bytesReceived, this.#outbox.oldestUnconfirmed];
    this.#silent = received === this.#bytesSeen ? this.#silent + LOOK_SECONDS : 0;
    this.#unanswered = oldest && oldest === this.#oldestCall ? this.#unanswered + LOOK_SECONDS : 0;
    this.#bytesSeen = received;
    this.#oldestCall = oldest;
    this.#stopTimer = null;
    this.#report(this.#silent >= SILENT_SECONDS || this.#unanswered >= patience);
    this.#lookLater();
  }

  /** @param {boolean} isStalled */
  #report(isStalled) {
    if (isStalled === this.#isStalled) return;
    this.#isStalled = isStalled;
    this.#listeners.emit(isStalled);
  }
}
