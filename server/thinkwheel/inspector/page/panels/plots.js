// Where the time and the bytes go.

/** @import { Child } from "../dom.js" */
/** @import { Costs, Point, Rank, WorldView } from "../types.js" */

import { h, show, svg } from "../dom.js";
import { byteRate, duration, short } from "../format.js";
import { valueText } from "./values.js";

const HEIGHT = 100;
const LEAST_POINTS = 20;

/** @param {Element} root @param {WorldView} view */
export function showPlots(root, { costs, tickRate }) {
  const ticks = /** @type {const} */ ({ longest: "longest", mean: "mean" });
  const traffic = /** @type {const} */ ({ out: "sent", in: "received" });
  const sampling = h(
    "small",
    "sampling",
    costs.sampled > 1
      ? `Under 0.1 ms, 1 in ${short(costs.sampled)} is sampled. No slower one is missed.`
      : "Every think is counted.",
  );
  show(
    root,
    card("Tick time", `budget ${duration(1 / tickRate)}`, ...plot(costs, ticks, duration, 1e-4)),
    card("Bandwidth", "all worlds", ...plot(costs, traffic, byteRate, 1e3)),
    card("Costliest thinks", "last 10 s", ...ranking(costs.thinks, "No think has run."), sampling),
    card("Costliest calls", "last 10 s", ...ranking(costs.calls, "No client has called.")),
  );
}

/** @type {(title: string, note: string, ...content: Child[]) => Element} */
function card(title, note, ...content) {
  const heading = h("h2", {}, title, h("small", {}, note));
  return h("figure", { class: "panel", "aria-label": title }, heading, ...content);
}

/**
 * @param {Costs} costs
 * @param {Record<string, keyof Point>} series By label.
 * @param {(value: number) => string} format
 * @param {number} leastTop So that next to nothing does not fill the plot.
 */
function plot({ points }, series, format, leastTop) {
  const keys = Object.values(series);
  const top = roundUp(Math.max(leastTop, ...points.flatMap((point) => keys.map((k) => point[k]))));
  const last = Math.max(LEAST_POINTS, points.length) - 1;
  const first = last + 1 - points.length;
  const shapes = keys.map((key, index) => {
    const line = points.map((point, at) => `${first + at},${HEIGHT * (1 - point[key] / top)}`);
    const area = [`${first},${HEIGHT}`, ...line, `${last},${HEIGHT}`];
    return svg(
      "g",
      `series-${index}`,
      svg("polygon", { points: area.join(" ") }),
      svg("polyline", { points: line.join(" ") }),
    );
  });
  const legend = Object.entries(series).map(([label, key], index) =>
    h("span", `series-${index}`, h("b", {}, format(points.at(-1)?.[key] ?? 0)), " ", label),
  );
  const box = { viewBox: `0 0 ${last} ${HEIGHT}`, preserveAspectRatio: "none" };
  return [
    h("div", "legend", ...legend),
    h("div", "plot", h("small", {}, format(top)), svg("svg", box, ...shapes)),
  ];
}

/** To 1, 2 or 5 times a power of ten. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

/** @param {Rank[]} ranks @param {string} ifNone */
function ranking(ranks, ifNone) {
  if (!ranks.length) return [h("p", "empty", ifNone)];
  const rows = ranks.map(({ name, share, perSecond, longest, slowest }) =>
    h(
      "li",
      { title: `${name}: the longest took ${duration(longest)}, on ${slowest.text}` },
      h("progress", { value: share, max: ranks[0].share }),
      h("button", { class: "line link", "data-entity": slowest.id }, name),
      h("span", "dim", `${short(perSecond)}/s`),
      h("span", {}, `${duration(share)}/s`),
    ),
  );
  const { name, longest, slowest } = ranks.reduce((a, b) => (b.longest > a.longest ? b : a));
  const worst = [h("b", {}, duration(longest)), " ", valueText(slowest), name.split(".").at(-1)];
  return [h("p", "longest line", "Longest: ", ...worst), h("ol", "ranking", ...rows)];
}
