/** Local time, in seconds. A hidden tab may run a timer a minute late, so none is relied on. */

const LONGEST_TIMER_MS = 2 ** 31 - 1; // past it, a timer would fire at once

export function localTime() {
  return performance.now() / 1000;
}

/**
 * @param {number} seconds
 * @param {() => void} callback
 * @returns {() => void} The function that cancels it.
 */
export function later(seconds, callback) {
  const timer = setTimeout(callback, Math.min(seconds * 1000, LONGEST_TIMER_MS));
  return () => clearTimeout(timer);
}
