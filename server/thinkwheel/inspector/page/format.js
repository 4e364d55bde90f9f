const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number */
export const short = (number) => SHORT.format(number);

/** @type {(number: number, one: string, many?: string) => string} */
export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1e-3) return `${short(seconds * 1e6)} µs`;
  if (seconds < 1) return `${short(seconds * 1e3)} ms`;
  if (seconds < 120) return `${seconds.toFixed(2)} s`;
  return seconds < 7200 ? `${short(seconds / 60)} min` : `${short(seconds / 3600)} h`;
}

/** @param {number} bytes */
export function byteRate(bytes) {
  if (bytes < 1e3) return `${Math.round(bytes)} B/s`;
  return bytes < 1e6 ? `${short(bytes / 1e3)} kB/s` : `${short(bytes / 1e6)} MB/s`;
}
