/**
 * The nodes that picture a simulation's numbers: a chart of lists, and a heat map of a layer.
 * Each brings its widget's code along, since a tree shows what it is given at once.
 */

import { entriesOf } from "../../values/plain.js";
import * as charts from "../controls/chart.js";
import * as heatMaps from "../controls/tiles.js";
import { CHART, MAX_SERIES, TILES } from "../nodes/node.js";
import { Binding, isPlainObject } from "../nodes/values.js";
import { CHARTS, HEAT_MAPS } from "../parts.js";
import { build, checkColor } from "./build.js";
import { common } from "./props.js";

/** @import {Node} from "../nodes/node.js" */
/** @import {Property, PropsOf} from "./props.js" */
/** @typedef {Iterable<number | bigint | null> | Binding} Numbers */

/** @type {Property<readonly string[]>} */
const palette = {};
/** @type {Property<readonly [number | null, number | null]>} One that is null follows the data. */
const limits = {};

const chart = {
  ...common,
  kind: /** @type {Property<"line" | "bar">} */ ({ choices: ["line", "bar"] }),
  xValues: /** @type {Property<readonly (number | string | null)[]>} */ ({}),
  xRange: limits,
  yRange: limits,
  title: common.label,
  xTitle: common.label,
  yTitle: common.label,
  legend: common.visible,
  palette,
  fontSize: common.width,
};

const tiles = { ...common, palette, range: common.pivot, tileSize: common.width };

/**
 * Lines or bars of a list of numbers, or of several by name. Bind them, and it follows.
 * @param {Numbers | Record<string, Numbers> | Map<string, Numbers>} series
 * @param {PropsOf<typeof chart>} [props]
 */
export function Chart(series, props = {}) {
  CHARTS.provide(charts);
  check("Chart", props.palette, { xRange: props.xRange, yRange: props.yRange });
  if (!(series instanceof Map || isPlainObject(series)))
    return build(CHART, chart, [props], { series: listed(series) });
  const named = entriesOf(series);
  if (named.length > MAX_SERIES)
    throw new RangeError(`ui.Chart takes at most ${MAX_SERIES} series, not ${named.length}`);
  const lists = Object.fromEntries(named.map(([, values], i) => [`series${i}`, listed(values)]));
  return build(CHART, chart, [props], { names: named.map(([name]) => String(name)), ...lists });
}

/**
 * A heat map of the TileLayer in a field. In its handlers, `event.cell` is the layer's cell.
 * @param {Binding} layer
 * @param {PropsOf<typeof tiles>} [props]
 */
export function Tiles(layer, props = {}) {
  if (!(layer instanceof Binding))
    throw new TypeError(`ui.Tiles takes a binding to a TileLayer, as in ui.bind(world, "grass")`);
  HEAT_MAPS.provide(heatMaps);
  check("Tiles", props.palette, { range: props.range });
  return build(TILES, tiles, [props], { cells: layer });
}

/** @param {any} values */
function listed(values) {
  if (values instanceof Binding) return values;
  const list = values?.[Symbol.iterator] ? [...values] : [values, ""];
  if (list.some((each) => each !== null && ["string", "object"].includes(typeof each)))
    throw new TypeError("ui.Chart: a series must be a list of numbers, or a binding to one");
  return list;
}

/** @type {(title: string, colors: unknown, ranges: Record<string, any>) => void} */
function check(title, colors, ranges) {
  if (colors && !(colors instanceof Binding))
    for (const color of [colors].flat()) checkColor(`${color}`);
  for (const [name, ends] of Object.entries(ranges)) {
    if (!ends || ends instanceof Binding) continue;
    if (!(ends.length === 2 && (ends[0] ?? -Infinity) < (ends[1] ?? Infinity)))
      throw new RangeError(`ui.${title}: ${name} must go from a lower number to a higher one`);
  }
}
