import { Listeners } from "./listeners.js";

/**
 * The two arguments of React's `useSyncExternalStore`. Neither needs binding.
 * @template T
 * @typedef {object} Store
 * @property {(callback: () => unknown) => () => void} subscribe
 * @property {() => T} snapshot The same value until something in it changes.
 */

/** Makes stores, and tells each one's subscribers when its snapshot is a new one. */
export class Stores {
  /** @type {Listeners<[]>} */
  #checks = new Listeners();

  /**
   * @template T
   * @param {() => T} snapshot
   * @returns {Store<T>}
   */
  create(snapshot) {
    /** @param {() => unknown} callback */
    const subscribe = (callback) => {
      let last = snapshot();
      return this.#checks.add(() => {
        const previous = last;
        last = snapshot();
        if (last !== previous) callback();
      });
    };
    return { subscribe, snapshot };
  }

  notify() {
    this.#checks.emit();
  }
}
