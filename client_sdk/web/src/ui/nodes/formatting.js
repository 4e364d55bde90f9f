/** Values as text, by arithmetic that gives the same digits in every SDK. */

import { FORMAT } from "./values.js";

const LARGEST = 1e15;

/**
 * Is it a number that layout can use? NaN and infinity are not.
 * @type {(value: unknown) => value is number}
 */
export function isNumber(value) {
  return typeof value === "number" && Math.abs(value) <= LARGEST;
}

/**
 * A 64-bit field's value as a number, if it is small enough to be one.
 * @param {unknown} value
 */
export function unwidened(value) {
  return typeof value === "bigint" && isNumber(Number(value)) ? Number(value) : value;
}

/**
 * Show a value with no format: a number has at most two decimals, and null is empty.
 * @type {(value: unknown) => string}
 */
export function toText(value) {
  if (["string", "boolean", "bigint"].includes(typeof value) || Number.isSafeInteger(value)) {
    return String(value);
  }
  if (isNumber(value)) return fixed(value, 2).replace(/\.?0+$/, "");
  if (Array.isArray(value)) return value.map(toText).join(", ");
  return value === null || value === undefined ? "" : "?";
}

/**
 * @param {string} template
 * @param {unknown} value
 */
export function formatValue(template, value) {
  const parts = FORMAT.exec(template);
  if (!parts) return template;
  const [, before, spec, after] = parts;
  return before + (spec && isNumber(value) ? formatNumber(value, spec) : toText(value)) + after;
}

/**
 * @param {number} value
 * @param {string} spec
 */
function formatNumber(value, spec) {
  if (spec === "clock") {
    const total = Math.max(0, Math.ceil(value - 1e-6));
    const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
    const start = hours ? `${hours}:${zeroFilled(String(minutes), 2)}` : minutes;
    return `${start}:${zeroFilled(String(total % 60), 2)}`;
  }
  if (spec.endsWith("d")) return zeroFilled(fixed(value, 0), Number(spec[1]));
  const decimals = spec === "," ? 0 : Number(spec.at(-2));
  const grouped = spec.startsWith(",");
  if (spec.endsWith("%")) return `${fixed(value * 100, decimals, grouped)}%`;
  return fixed(value, decimals, grouped);
}

/**
 * @param {string} digits
 * @param {number} width A sign counts.
 */
function zeroFilled(digits, width) {
  if (digits.startsWith("-")) return `-${digits.slice(1).padStart(width - 1, "0")}`;
  return digits.padStart(width, "0");
}

/**
 * Halves round away from zero, and nothing is shown as -0.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals, grouped = false) {
  const unit = 10 ** decimals;
  const floor = Math.floor(Math.abs(value));
  const rest = Math.floor((Math.abs(value) - floor) * unit + 0.5);
  const whole = floor + Math.floor(rest / unit);
  const fraction = rest % unit;
  const sign = value < 0 && (whole || fraction) ? "-" : "";
  const digits = grouped ? String(whole).replace(/\B(?=(\d{3})+$)/g, ",") : String(whole);
  return decimals ? `${sign}${digits}.${zeroFilled(String(fraction), decimals)}` : sign + digits;
}
