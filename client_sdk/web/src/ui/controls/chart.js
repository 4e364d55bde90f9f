/** Lines or bars of lists of numbers, with axes and a legend. */

import { Rect, Text } from "../draw.js";
import { clamp, IDENTITY } from "../geometry.js";
import { localBox, Need } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { MAX_SERIES } from "../nodes/node.js";
import { parseColors } from "../palette.js";
import { truthy } from "../props.js";
import { LINE_HEIGHT } from "../theme.js";
import { contextOf, Widget } from "../widget.js";
import {
  axisFor,
  buckets,
  clipped,
  isPlotted,
  MOST_READ,
  plotted,
  runs,
  share,
  spelled,
  strideFor,
} from "./chart_data.js";

/** @import {Color} from "../draw.js" */
/** @import {Point} from "../geometry.js" */
/** @import {Axis, Bucket, Limits, Values} from "./chart_data.js" */
/** @typedef {{name: string, values: Values, color: Color}} Series */

const PALETTE = "#5b9bff #ffa53d #3fcf9a #ff6b81 #b78cff #f2e35c #5fd4e8 #c9a084".split(" ");
const QUIET_SECONDS = 5; // between two changes of its text

export class Chart extends Widget {
  #text = "";
  #toldAt = -Infinity;

  get role() {
    return "img";
  }

  /** What it shows, in words. It changes only now and then, or a screen reader would chatter. */
  get text() {
    return this.#text;
  }

  /** @internal */
  get _dependsOnContent() {
    return false;
  }

  /** @internal @param {string} name */
  _isRedrawnBy(name) {
    return super._isRedrawnBy(name) || /^(series|names|x_values|[xy]_range|title)/.test(name);
  }

  /** @param {number} axis */
  contentSize(axis) {
    return axis ? new Need(60, 220) : new Need(80, 360);
  }

  changed() {
    if (this.tick()) this.tree.animate(this);
  }

  tick() {
    const { host, scene } = contextOf(this);
    const now = host.localTime();
    if (now - this.#toldAt < QUIET_SECONDS) return true;
    const text = this.#describe();
    if (text === this.#text) return false;
    [this.#text, scene.dirty] = [text, true];
    this.#toldAt = this.series().some(({ values }) => values.length) ? now : -Infinity;
    return false;
  }

  shapes() {
    return [...super.shapes(), ...new Plot(this).draw()];
  }

  /** @returns {Series[]} */
  series() {
    const { props } = this;
    /** @type {unknown[][]} */
    let named = props.series instanceof Map ? [...props.series] : [["", props.series]];
    if (props.names) named = listOf(props.names).map((name, i) => [name, props[`series${i}`]]);
    const colors = parseColors(props.palette, PALETTE, contextOf(this).colors);
    return named.slice(0, MAX_SERIES).map(([name, values], index) => ({
      name: toText(name),
      values: listOf(values),
      color: colors[index % colors.length],
    }));
  }

  #describe() {
    const { label, title, kind, x_title: across, y_title: up, x_values: xs } = this.props;
    const titles = [up, across].map(toText);
    const sentences = [
      label ?? title,
      kind === "bar" ? "Bar chart" : "Line chart",
      titles.every(Boolean) ? titles.join(" by ") : titles[0],
      ...this.series().map(
        ({ name, values }) => (name && `${name}: `) + summary(values, listOf(xs), kind === "bar"),
      ),
    ];
    return `${sentences.filter(Boolean).join(". ")}.`;
  }
}

/** @type {(values: Values, xValues: Values, areBars: boolean) => string} */
function summary(values, xValues, areBars) {
  const indexes = runs(values, buckets(values, [0, values.length], 256)).flat();
  if (!indexes.length) return "No data";
  /** @param {number} index */
  const tell = (index) => {
    const label = labelAt(xValues, index);
    return spelled(plotted(values[index])) + (label && ` at ${label}`);
  };
  if (values.length <= (areBars ? 12 : 1)) return indexes.map(tell).join(", ");
  const lowest = indexes.reduce((a, b) => (values[b] < values[a] ? b : a));
  const highest = indexes.reduce((a, b) => (values[b] > values[a] ? b : a));
  const ends = `from ${tell(indexes[0])} to ${tell(indexes[indexes.length - 1])}`;
  return `${spelled(values.length)} values, ${ends}, lowest ${tell(lowest)}, highest ${tell(highest)}`;
}

/** One drawing of a chart. Each label takes its room from the box that is left for the data. */
class Plot {
  /** @type {any[]} */
  shapes = [];

  /** @param {Chart} chart */
  constructor(chart) {
    const { props } = chart;
    const [left, top, right, bottom] = localBox(chart, "padding");
    this.chart = chart;
    this.props = props;
    this.series = chart.series();
    this.left = left;
    this.top = top;
    this.right = right;
    this.bottom = bottom;
    const [width, height] = [right - left, bottom - top];
    /** @type {number} */
    this.font = props.font_size ?? clamp(Math.min(width / 30, height / 16), 12, 28);
    this.row = this.font * LINE_HEIGHT;
    this.isBare = width < 10 * this.font || height < 7 * this.font;
    this.areBars = props.kind === "bar";
    this.xValues = listOf(props.x_values);
    this.isByIndex = this.areBars || !this.xValues.length || typeof this.xValues[0] === "string";
  }

  draw() {
    const { series, areBars, isBare } = this;
    const [span, width] = [this.#span(), this.right - this.left];
    const most = areBars ? width / (4 * series.length) : width;
    const parts = series.map(({ values }) => buckets(values, span, most));
    const lines = series.map(({ values }, n) => runs(values, parts[n]));
    const ys = series.flatMap(({ values }, n) => lines[n].flat().map((i) => plotted(values[i])));
    const xs = lines.flat(2).map((index) => this.#xOf(index));
    if (!isBare) this.#addTitles();
    const count = (this.bottom - this.top) / (3 * this.font);
    const yAxis = axisFor(areBars ? [...ys, 0] : ys, limitsOf(this.props.y_range), count, true);
    if (!isBare) this.#addGrid(yAxis);
    const xAxis = this.#xAxis(xs.filter(isPlotted), span);
    const middle = this.#place(0.5, 0.5);
    if (!isBare && ys.length) this.#addXLabels(xAxis);
    else if (!isBare) this.#addText("No data", middle[0], middle[1], 0.5);
    for (const [place, each] of series.entries()) {
      if (areBars) this.#addBars(each, place, parts[place], xAxis, yAxis);
      else this.#addLines(each, lines[place], xAxis, yAxis);
    }
    return this.shapes;
  }

  /** @param {number} index */
  #xOf(index) {
    return this.isByIndex ? index : plotted(this.xValues[index]);
  }

  /** Return the indexes that `xRange` lets show, with a neighbor on each side. */
  #span() {
    let count = Math.max(0, ...this.series.map(({ values }) => values.length));
    const [first, last] = limitsOf(this.props.x_range);
    const [low, high] = [first ?? -Infinity, last ?? Infinity];
    if (this.isByIndex) return [Math.max(0, Math.floor(low)), Math.min(count, Math.ceil(high) + 1)];
    count = Math.min(count, this.xValues.length);
    if (first === null && last === null) return [0, count];
    const stride = strideFor(count, MOST_READ);
    let [start, stop] = [count, -1];
    for (let index = 0; index < count; index += stride) {
      if (this.#xOf(index) >= low) start = Math.min(start, index);
      if (this.#xOf(index) <= high) stop = index;
    }
    return [Math.max(0, start - stride), Math.min(count, stop + stride + 1)];
  }

  /** @type {(shown: number[], span: number[]) => Axis} */
  #xAxis(shown, [start, stop]) {
    const fixed = limitsOf(this.props.x_range);
    const xs = this.isByIndex && start < stop ? [start, stop - 1] : shown;
    const axis = axisFor(xs, fixed, (this.right - this.left) / (6 * this.font), false);
    if (!this.areBars) return axis;
    const high = xs[1] === 0 && fixed[1] === null ? 0 : axis.high;
    const ticks = axis.ticks.filter(([value]) => value <= high);
    return { low: axis.low - 0.5, high: high + 0.5, ticks };
  }

  #addTitles() {
    const { props, row, left } = this;
    const room = this.right - left;
    if (props.title) {
      const color = this.chart.color("", "text");
      this.#addText(props.title, left, this.top + row / 2, 0, room, color, true);
      this.top += row * 1.2;
    }
    if (truthy(props.legend ?? true)) this.#addLegend();
    if (toText(props.y_title)) {
      this.#addText(toText(props.y_title), left, this.top + row / 2, 0, room);
      this.top += row;
    }
    if (toText(props.x_title)) {
      this.#addText(toText(props.x_title), left + room / 2, this.bottom - row / 2, 0.5, room);
      this.bottom -= row;
    }
    this.top += row * 0.7;
    this.bottom -= row * 1.2;
  }

  #addLegend() {
    const { font, row, left, right } = this;
    const lowest = (this.top + this.bottom) / 2;
    let x = left;
    for (const { name, color } of this.series.filter((each) => each.name)) {
      if (x > left && x + font + this.#width(name) > right) {
        if (this.top + 2 * row > lowest) break;
        [x, this.top] = [left, this.top + row];
      }
      const [y, side] = [this.top + row / 2, font * 0.7];
      this.shapes.push(Rect(x, y - side / 2, side, side, color, side / 4));
      this.#addText(name, x + font, y, 0, right - left - font, this.chart.color("", "text"));
      x += 2 * font + this.#width(name);
    }
    if (x > left) this.top += row;
  }

  /** @param {Axis} axis */
  #addGrid(axis) {
    const gap = this.font / 2;
    this.left += Math.max(0, ...axis.ticks.map(([, label]) => this.#width(label))) + gap;
    this.right -= this.font;
    for (const [value, label] of axis.ticks) {
      const y = this.#place(0, share(axis, value))[1];
      const color = this.chart.color("", value ? "line" : "muted");
      this.shapes.push(Rect(this.left, y - 0.5, this.right - this.left, 1, color));
      this.#addText(label, this.left - gap, y, 1);
    }
  }

  /** @param {Axis} axis */
  #addXLabels(axis) {
    const { xValues } = this;
    const gap = this.font / 2;
    let [ticks, room, taken] = [axis.ticks, Infinity, -Infinity];
    if (this.isByIndex && xValues.length) {
      const slot = Math.max(1, this.right - this.left) / (axis.high - axis.low);
      const first = Math.max(0, Math.ceil(axis.low));
      const stop = Math.min(xValues.length, Math.floor(axis.high) + 1);
      let step = Math.ceil((2.5 * this.font) / slot);
      // With too many to name each, those that are named get more room.
      if (stop - first > 12) {
        step = Math.ceil(Math.min(this.#width(labelAt(xValues, first)), 8 * gap) / slot);
        step += Math.ceil((4 * gap) / slot);
      }
      ticks = [];
      for (let i = first; i < stop; i += step) ticks.push([i, labelAt(xValues, i)]);
      room = step * slot - gap;
    }
    for (const [value, label] of ticks) {
      const half = Math.min(this.#width(label), room) / 2;
      const x = clamp(this.#place(share(axis, value), 0)[0], half, this.chart.size[0] - half);
      if (x - half < taken) continue;
      this.#addText(label, x, this.bottom + this.row * 0.75, 0.5, room);
      taken = x + half + gap / 2;
    }
  }

  /** @type {(series: Series, place: number, parts: Bucket[], x: Axis, y: Axis) => void} */
  #addBars({ values, color }, place, parts, x, y) {
    /** @type {(across: number, up: number) => Point} */
    const corner = (across, up) =>
      this.#place(clamp(share(x, across), 0, 1), clamp(share(y, up), 0, 1));
    for (const { start, stop, lowest, highest } of parts) {
      const gap = stop - start === 1 ? 0.1 : 0;
      const width = (stop - start - 2 * gap) / this.series.length;
      const first = start - 0.5 + gap + place * width;
      const [left, top] = corner(first, Math.max(0, plotted(values[highest])));
      const [right, bottom] = corner(first + width, Math.min(0, plotted(values[lowest])));
      if (left < right && top < bottom)
        this.shapes.push(Rect(left, top, right - left, bottom - top, color));
    }
  }

  /** @type {(series: Series, lines: number[][], x: Axis, y: Axis) => void} */
  #addLines({ values, color }, lines, x, y) {
    const width = this.font / 6;
    for (const run of lines) {
      const known = run.filter((i) => isPlotted(this.#xOf(i)));
      const shares = known.map((i) => [share(x, this.#xOf(i)), share(y, plotted(values[i]))]);
      for (const part of clipped(shares)) {
        const points = part.map(([across, up]) => this.#place(across, up));
        const [left, top] = points[0].map((middle) => middle - 1.5 * width);
        if (shares.length === 1)
          this.shapes.push(Rect(left, top, 3 * width, 3 * width, color, 1.5 * width));
        else if (contextOf(this.chart).accepted.includes("Line"))
          this.shapes.push({ op: "Line", x: 0, y: 0, points, width, color, matrix: IDENTITY });
        else this.shapes.push(...steps(points, width, color));
      }
    }
  }

  /** @type {(across: number, up: number) => Point} */
  #place(across, up) {
    const { left, top, right, bottom } = this;
    return [left + across * Math.max(0, right - left), bottom - up * Math.max(0, bottom - top)];
  }

  /** @param {string} text */
  #width(text, isBold = false) {
    return this.chart.tree.metrics.textWidth(text, this.font, isBold);
  }

  /** @type {(text: string, x: number, y: number, align: number, room?: number, color?: Color, isBold?: boolean) => void} */
  #addText(text, x, y, align, room = Infinity, color = this.chart.color("", "muted"), isBold) {
    const letters = [...text];
    let [shown, kept] = [text, letters.length];
    while (kept && this.#width(shown, isBold) > room) {
      const fitting = Math.floor((kept * Math.max(0, room)) / this.#width(shown, isBold));
      kept = Math.min(kept - 1, fitting || 0);
      shown = `${letters.slice(0, kept).join("")}…`;
    }
    const left = x - this.#width(shown, isBold) * align;
    if (kept) this.shapes.push(Text(left, y, shown, color, this.font, isBold));
  }
}

/**
 * A line as a staircase, for a frontend that draws only rectangles.
 * @type {(points: Point[], width: number, color: Color) => Rect[]}
 */
function steps(points, width, color) {
  const half = width / 2;
  return points.slice(1).flatMap(([x1, y1], n) => {
    const [x0, y0] = points[n];
    return [
      Rect(Math.min(x0, x1) - half, y0 - half, Math.abs(x1 - x0) + width, width, color),
      Rect(x1 - half, Math.min(y0, y1) - half, width, Math.abs(y1 - y0) + width, color),
    ];
  });
}

/** @type {(value: unknown) => Values} */
const listOf = (value) => (Array.isArray(value) ? value : []);

/** @type {(xValues: Values, index: number) => string} */
function labelAt(xValues, index) {
  const value = xValues[index];
  return typeof value === "string" ? value : isPlotted(value) ? spelled(plotted(value)) : "";
}

/** @type {(value: unknown) => Limits} A bound pair may hold anything. */
function limitsOf(value) {
  const ends = listOf(value).map((end) => (isNumber(end) ? end : null));
  return ends.length === 2 && (ends[0] ?? -Infinity) < (ends[1] ?? Infinity) ? ends : [null, null];
}
