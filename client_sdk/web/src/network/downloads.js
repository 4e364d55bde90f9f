/** Joins the parts of the files that the server offers. */

import { Listeners } from "../listeners.js";
import { plainFileName } from "../wire/file_names.js";

/** @typedef {[name: string, data: Uint8Array<ArrayBuffer>]} File */

/** Files that are kept for the first listener, since `on_join` may offer one before there is any. */
const UNCLAIMED = 16;

export class Downloads {
  /** @type {Listeners<[string, number | null]>} The share that has come, or null if the rest never will. */
  onProgress = new Listeners();
  /** @type {Listeners<File>} */
  #listeners = new Listeners();
  /** @type {File[]} */
  #unclaimed = [];
  /** @type {File | null} The one that has partly come. */
  #file = null;
  #received = 0;

  /** @param {(...file: File) => unknown} callback */
  listen(callback) {
    const stop = this.#listeners.add(callback);
    for (const file of this.#unclaimed.splice(0)) this.#listeners.emit(...file);
    return stop;
  }

  /** @type {(name: string, size: number, part: Uint8Array) => void} */
  receive(name, size, part) {
    /** @type {File} */
    const file = this.#file ?? [plainFileName(name), new Uint8Array(size)];
    const start = this.#file ? this.#received : 0;
    file[1].set(part, start);
    this.#received = start + part.length;
    this.#file = this.#received < size ? file : null;
    if (this.#file) this.onProgress.emit(file[0], this.#received / size);
    else if (this.#listeners.size) this.#listeners.emit(...file);
    else if (this.#unclaimed.push(file) > UNCLAIMED) this.#unclaimed.shift();
  }

  /** The session has ended, and with it any file that had partly come. */
  abandon() {
    const file = this.#file;
    this.#file = null;
    if (file) this.onProgress.emit(file[0], null);
  }
}
