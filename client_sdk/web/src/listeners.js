/**
 * Callbacks that a program registers. One that throws is logged, and the others still run.
 * @template {unknown[]} Arguments
 */
export class Listeners {
  /** @type {Set<{callback: (...values: Arguments) => unknown}>} */
  #entries = new Set();

  get size() {
    return this.#entries.size;
  }

  /**
   * @param {(...values: Arguments) => unknown} callback
   * @returns {() => void} The function that removes it again.
   */
  add(callback) {
    const entry = { callback };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  /** @param {Arguments} values */
  emit(...values) {
    if (!this.#entries.size) return;
    for (const entry of [...this.#entries]) {
      try {
        if (this.#entries.has(entry)) entry.callback(...values);
      } catch (error) {
        console.error("thinkwheel: a callback failed", error);
      }
    }
  }
}
