// The slider, over a picture of what happened when.

/** @import { Remote } from "./remote.js" */
/** @import { Outline, Status } from "./types.js" */

import { h, svg } from "../../inspector/page/dom.js";
import { count } from "../../inspector/page/format.js";
import { clock } from "./wording.js";

const HEIGHT = 40;
const LANE = 7; // of joins, and of leaves; the calls have the rest

export class Timeline {
  #remote;
  #picture = h("div");
  #isHeld = false;
  #slider;
  #tip = h("output", { class: "tip", hidden: true, "aria-hidden": "true" });

  /** @param {Remote} remote */
  constructor(remote) {
    this.#remote = remote;
    this.#slider = h("input", {
      type: "range",
      step: "any",
      value: 0,
      "aria-label": "Position",
      oninput: () => remote.seek(this.#slider.valueAsNumber),
      onpointerdown: () => this.#hold(true),
      onpointerup: () => this.#hold(false),
      onpointercancel: () => this.#hold(false),
      onpointermove: (event) => this.#describe(remote.outline, event),
      onpointerleave: () => this.#tip.toggleAttribute("hidden", true),
    });
    this.element = h("div", "timeline", this.#picture, this.#slider, this.#tip);
  }

  /** @param {Outline} outline */
  showOutline(outline) {
    this.#slider.max = String(outline.length);
    this.#picture.replaceChildren(picture(outline));
  }

  /** @param {Status} status @param {boolean} isStale */
  show({ position, tick, isPlaying }, isStale) {
    if (!this.#isHeld && !isStale) this.#slider.valueAsNumber = position;
    // A screen reader would say each change of a slider that has the focus.
    if (isStale || (isPlaying && this.#slider === document.activeElement)) return;
    const { length } = this.#remote.outline;
    this.#slider.ariaValueText = `${clock(position)} of ${clock(length)}, tick ${count(tick)}`;
  }

  /** @param {boolean} isHeld */
  #hold(isHeld) {
    this.#isHeld = isHeld;
  }

  /** @param {Outline} outline @param {PointerEvent} event */
  #describe({ marks, restarts, length }, { offsetX }) {
    const share = Math.min(Math.max(offsetX / this.#slider.clientWidth, 0), 0.9999);
    const bins = marks.calls.length;
    const bin = Math.floor(share * bins);
    const near = (/** @type {number[]} */ counts) =>
      counts.slice(Math.max(0, bin - 1), bin + 2).reduce((sum, each) => sum + each);
    const words = { joins: "joined", leaves: "left", calls: "called", refusals: "refused" };
    const parts = Object.entries(words)
      .map(([kind, word]) => [near(marks[/** @type {keyof typeof words} */ (kind)]), word])
      .flatMap(([number, word]) => (number ? `${word} ${count(Number(number))}×` : []));
    if (near(marks.cuts)) parts.push("idle time is left out");
    for (const { position, kind, tick } of restarts) {
      if (Math.abs(position / length - share) * bins < 2)
        parts.push(`${kind}, to tick ${count(tick)}`);
    }
    this.#tip.textContent = [clock(share * length), ...parts].join(" · ");
    this.#tip.style.setProperty("--share", `${100 * share}%`);
    this.#tip.hidden = false;
  }
}

/** @param {Outline} outline */
function picture({ marks, restarts, length }) {
  const width = marks.calls.length;
  const most = Math.max(1, ...marks.calls, ...marks.refusals);
  /** @type {(kind: keyof typeof marks, place: (count: number) => number[]) => SVGElement} */
  const bars = (kind, place) => {
    const bar = (/** @type {number} */ number, /** @type {number} */ bin) => {
      const [top, height] = place(number);
      return number ? `M${bin + 0.5} ${top}v${height}` : "";
    };
    return svg("path", { class: kind, d: marks[kind].map(bar).join("") });
  };
  // By the square root, so that one call still shows beside a thousand.
  const rising = (/** @type {number} */ n) => [HEIGHT, -3 - (HEIGHT / 2) * Math.sqrt(n / most)];
  const x = (/** @type {number} */ position) => (position / length) * width;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...restarts.map(({ position, undone_from: from }) =>
      svg("rect", { class: "undone", x: x(from), width: x(position - from), height: HEIGHT }),
    ),
    bars("cuts", () => [0, HEIGHT]),
    bars("calls", rising),
    bars("refusals", rising),
    bars("joins", () => [0, LANE]),
    bars("leaves", () => [LANE + 1, LANE]),
    ...restarts.map(({ position, kind }) =>
      svg("path", { class: kind, d: `M${x(position)} 0v${HEIGHT}` }),
    ),
  );
}

/** @param {Outline} outline What the marks mean, for those that it has. */
export function legend({ marks, restarts }) {
  const names = {
    joins: "join",
    leaves: "leave",
    calls: "call",
    refusals: "refused",
    cuts: "idle",
  };
  const used = Object.entries(names).filter(([kind]) =>
    marks[/** @type {keyof typeof names} */ (kind)].some(Boolean),
  );
  for (const kind of new Set(restarts.map((restart) => restart.kind))) used.push([kind, kind]);
  if (restarts.some((each) => each.undone_from < each.position)) used.push(["undone", "undone"]);
  return used.map(([kind, name]) => h("span", {}, h("i", kind), name));
}
