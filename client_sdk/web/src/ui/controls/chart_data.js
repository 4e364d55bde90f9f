/** A chart's arithmetic: thinning long lists, round ticks, and the same digits in every SDK. */

import { clamp } from "../geometry.js";

/** @import {Point} from "../geometry.js" */

/** @typedef {readonly (number | null)[]} Limits */
/** @typedef {readonly any[]} Values */
/**
 * Neighbors in a list that are drawn as one, with the indexes of their lowest and highest.
 * @typedef {{start: number, stop: number, lowest: number, highest: number}} Bucket
 */
/** @typedef {{low: number, high: number, ticks: [number, string][]}} Axis */

/** Values of one list. Of a longer one, evenly spaced ones are read. */
export const MOST_READ = 50_000;
const LARGEST = 1e300; // so that the difference of two is finite
const SMALLEST = 1e-280;
const FAR = 1e9; // lengths of an axis

/** @type {(axis: Axis, value: number) => number} How far along it, from 0 to 1 if it is on it. */
export const share = ({ low, high }, value) => clamp((value - low) / (high - low), -FAR, FAR);

/** @param {unknown} value As a number, or NaN if it leaves a gap, as null and infinity do. */
export function plotted(value) {
  const number = value === null || typeof value === "string" ? Number.NaN : value;
  return typeof number !== "object" && Math.abs(Number(number)) <= LARGEST
    ? Number(number)
    : Number.NaN;
}

/** @param {unknown} value */
export const isPlotted = (value) => !Number.isNaN(plotted(value));

/**
 * Cut a span of a list into about `most` parts at most. One with nothing to plot is left out.
 * Their length is a power of two, so the picture keeps still as values are appended.
 * @type {(values: Values, span: number[], most: number) => Bucket[]}
 */
export function buckets(values, [first, last], most) {
  const end = Math.min(last, values.length);
  const stride = strideFor(end - first, MOST_READ);
  const size = Math.max(stride, strideFor(end - first, most));
  const found = [];
  for (let edge = first - (first % size); edge < end; edge += size) {
    const [start, stop] = [Math.max(edge, first), Math.min(edge + size, end)];
    const bucket = { start, stop, lowest: -1, highest: -1 };
    let [low, high] = [Infinity, -Infinity];
    for (let index = start; index < stop; index += stride) {
      const value = plotted(values[index]);
      if (value < low) [low, bucket.lowest] = [value, index];
      if (value > high) [high, bucket.highest] = [value, index];
    }
    if (low <= high) found.push(bucket);
  }
  return found;
}

/** @type {(count: number, most: number) => number} */
export function strideFor(count, most) {
  let stride = 1;
  while (count > stride * Math.max(1, most)) stride *= 2;
  return stride;
}

/**
 * Return the indexes that each unbroken line passes through: its ends, and all extremes.
 * @type {(values: Values, parts: Bucket[]) => number[][]}
 */
export function runs(values, parts) {
  /** @type {Bucket[][]} */
  const groups = [];
  for (const [index, part] of parts.entries()) {
    if (parts[index - 1]?.stop !== part.start) groups.push([]);
    groups[groups.length - 1].push(part);
  }
  return groups.map((group) => {
    const ends = [group[0].start, group[group.length - 1].stop - 1];
    const extremes = group.flatMap(({ lowest, highest }) => [lowest, highest]);
    const indexes = new Set([...ends.filter((i) => isPlotted(values[i])), ...extremes]);
    return [...indexes].sort((a, b) => a - b);
  });
}

/**
 * Return the parts of a line that lie in the square from (0, 0) to (1, 1).
 * @type {(points: Point[]) => Point[][]}
 */
export function clipped(points) {
  /** @type {Point[][]} */
  const lines = [];
  let isInside = false;
  for (let n = points.length === 1 ? 0 : 1; n < points.length; n++) {
    const [a, b] = [points[Math.max(0, n - 1)], points[n]];
    let [enters, leaves] = [0, 1];
    for (const [axis, start] of a.entries()) {
      const crossings = [start, start - 1].map((edge) => edge / (start - b[axis]));
      if (start !== b[axis]) {
        enters = Math.max(enters, Math.min(...crossings));
        leaves = Math.min(leaves, Math.max(...crossings));
      } else if (start < 0 || start > 1) leaves = -1;
    }
    /** @param {number} part */
    const between = (part) => a.map((start, axis) => start + (b[axis] - start) * part);
    if (enters <= leaves) {
      if (!isInside) lines.push([between(enters)]);
      lines[lines.length - 1].push(between(leaves));
    }
    isInside = enters <= leaves && leaves === 1;
  }
  return lines;
}

/**
 * About `count` steps of 1, 2 or 5 times a power of ten. Whole values get whole steps.
 * @type {(values: number[], fixed: Limits, count: number, roundsOut: boolean) => Axis}
 */
export function axisFor(values, fixed, count, roundsOut) {
  let low = fixed[0] ?? values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  let high = fixed[1] ?? values.reduce((a, b) => Math.max(a, b), values[0] ?? 0);
  if (high - low <= Math.max(Math.abs(low) * 1e-12, SMALLEST))
    [low, high] = widened(low, high, fixed);
  let [digit, power] = roundStep((high - low) / Math.max(2, count));
  if (power < 0 && high - low >= 1 && values.every(Number.isInteger)) [digit, power] = [1, 0];
  const step = Number(`${digit}e${power}`);
  if (roundsOut && fixed[0] === null) low = Math.min(low, Math.floor(low / step + 1e-9) * step);
  if (roundsOut && fixed[1] === null) high = Math.max(high, Math.ceil(high / step - 1e-9) * step);
  const [unit, suffix] = unitFor(Math.max(Math.abs(low), Math.abs(high)), power);
  /** @type {Axis["ticks"]} */
  const ticks = [];
  for (let n = Math.ceil(low / step - 1e-3); n <= Math.floor(high / step + 1e-3); n++)
    ticks.push([n * step, n ? decimal(n * digit, unit - power) + suffix : "0"]);
  return { low, high, ticks };
}

/**
 * Make room around a constant, or beside a fixed end that all the data is beyond.
 * @type {(low: number, high: number, fixed: Limits) => number[]}
 */
function widened(low, high, fixed) {
  const middle = fixed[0] === null ? high : low;
  const reach = Math.abs(middle) > SMALLEST * 100 ? Math.abs(middle) / 10 : 1;
  if (fixed[0] === null && fixed[1] !== null) return [middle - reach, middle];
  return [fixed[0] !== null || middle === 0 ? middle : middle - reach, middle + reach];
}

/** @param {number} rough */
function roundStep(rough) {
  const power = exponent(rough);
  const leading = rough / Number(`1e${power}`);
  return leading >= 7 ? [1, power + 1] : [leading >= 3 ? 5 : leading >= 1.4 ? 2 : 1, power];
}

/** @param {number} value From its digits, since libraries disagree on the last bit of a logarithm. */
const exponent = (value) => Number(value.toExponential(12).split("e")[1]);

/** @type {(largest: number, stepPower: number) => [number, string]} */
function unitFor(largest, stepPower) {
  const power = exponent(largest);
  if (power <= -5 || power >= 15) return [power, `e${power}`];
  const unit = power - (power % 3);
  return power > 3 && unit - stepPower < 3 ? [unit, " kMBT"[unit / 3]] : [0, ""];
}

/**
 * Spell `count / 10 ** places`. Four digits get no comma, as they may be a year.
 * @type {(count: number, places: number) => string}
 */
function decimal(count, places) {
  const digits = (Math.abs(count) + "0".repeat(Math.max(0, -places))).padStart(places + 1, "0");
  const point = digits.length - Math.max(0, places);
  const whole = digits.slice(0, point);
  const grouped = point > 4 ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole;
  return (count < 0 ? "-" : "") + grouped + (places > 0 ? `.${digits.slice(point)}` : "");
}

/** @param {number} value Four digits of it, or all those before the point. */
export function spelled(value) {
  if (Math.abs(value) < SMALLEST) return "0";
  const power = exponent(value);
  const unit = power > -5 && power < 15 ? 0 : power;
  let last = Math.min(unit, power - 3);
  let count = Math.floor(Math.abs(value) / Number(`1e${last}`) + 0.5);
  while (last < unit && count % 10 === 0) [count, last] = [count / 10, last + 1];
  return decimal(count * Math.sign(value), unit - last) + (unit ? `e${unit}` : "");
}
