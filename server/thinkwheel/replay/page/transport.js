// The bar under the picture: the timeline, the buttons, and the keys that do the same.

/** @import { Remote } from "./remote.js" */
/** @import { Status } from "./types.js" */

import { h, show, svg } from "../../inspector/page/dom.js";
import { count } from "../../inspector/page/format.js";
import { JUMP_SECONDS, SPEEDS } from "./remote.js";
import { legend, Timeline } from "./timeline.js";
import { clock, date } from "./wording.js";

const ICONS = {
  play: "M4 2l10 6-10 6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  back: "M3 3h2v10H3zM13 3v10L6 8z",
  forward: "M11 3h2v10h-2zM3 3v10l7-5z",
  rewind: "M8 3v10L1 8zM15 3v10L8 8z",
  skip: "M1 3v10l7-5zM8 3v10l7-5z",
};
const HINTS = [
  ["Space", "play"],
  ["← →", "step"],
  ["J L", `${JUMP_SECONDS} s`],
  ["− +", "speed"],
  ["E", "eyes"],
];

export class Transport {
  #remote;
  #timeline;
  #play;
  #speed;
  #usesPointer = false;
  #time = h("div", "time");
  #legend = h("div", { class: "legend", "aria-hidden": "true" });

  /** @param {Remote} remote */
  constructor(remote) {
    this.#remote = remote;
    this.#timeline = new Timeline(remote);
    this.#play = control("play", "Play", "Space", () => remote.play());
    this.#play.classList.add("primary");
    this.#speed = h(
      "select",
      { "aria-label": "Speed", onchange: () => remote.setSpeed(Number(this.#speed.value)) },
      ...SPEEDS.map((speed) => h("option", { value: speed }, `${speed}×`)),
    );
    const buttons = h(
      "div",
      "buttons",
      control("rewind", `Back ${JUMP_SECONDS} seconds`, "J", () => remote.jump(-JUMP_SECONDS)),
      control("back", "Step back", "ArrowLeft", () => remote.step(-1)),
      this.#play,
      control("forward", "Step forward", "ArrowRight", () => remote.step(1)),
      control("skip", `On ${JUMP_SECONDS} seconds`, "L", () => remote.jump(JUMP_SECONDS)),
      this.#speed,
    );
    const hints = HINTS.map(([keys, does]) => h("span", {}, h("kbd", {}, keys), does));
    this.element = h(
      "section",
      { class: "transport", "aria-label": "Playback" },
      this.#timeline.element,
      buttons,
      this.#time,
      h("div", "help", h("div", "hints", ...hints), this.#legend),
    );
    // Ahead of the game's own keys, which have nothing to fire.
    addEventListener("keydown", (event) => this.#onKey(event), { capture: true });
    // What a pointer has worked lets go of the focus, so that Space and the arrows still play.
    addEventListener("pointerdown", () => (this.#usesPointer = true), { capture: true });
    addEventListener("click", (event) => this.#letGo(event, "button, summary"));
    addEventListener("change", (event) => this.#letGo(event, "select"));
  }

  showOutline() {
    this.#timeline.showOutline(this.#remote.outline);
    show(this.#legend, ...legend(this.#remote.outline));
  }

  /** @param {Status} status */
  show(status) {
    const { isPlaying, position, tick, time, speed } = status;
    this.#timeline.show(status, this.#remote.isBusy);
    this.#play.ariaLabel = this.#play.title = isPlaying ? "Pause" : "Play";
    show(this.#play, icon(isPlaying ? "pause" : "play"));
    if (this.#speed.dataset.shown !== String(speed)) {
      this.#speed.value = this.#speed.dataset.shown = String(speed);
    }
    const { length, shareRead } = this.#remote.outline;
    const reading = shareRead < 1 ? ` so far (${Math.floor(100 * shareRead)}% read)` : "";
    const whole = h("span", "dim", ` / ${clock(length)}${reading}`);
    show(
      this.#time,
      h("span", "clock", clock(position), whole),
      h("span", "clock", `tick ${count(tick)}`),
      h("span", "clock dim", date(time)),
    );
  }

  /** @param {Event} event @param {string} selector */
  #letGo({ target }, selector) {
    const worked = target instanceof Element && target.closest(selector);
    if (this.#usesPointer && worked instanceof HTMLElement) worked.blur();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    this.#usesPointer = false;
    const { target, key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
    if (target.closest("textarea, input:not([type=range])")) return;
    // These have their own use for a key that moves or presses.
    if (target.closest("select") && (key.length > 1 || key === " ")) return;
    if (target.closest("button, summary") && key === " ") return;
    const remote = this.#remote;
    const move = (/** @type {-1 | 1} */ way) =>
      shiftKey ? remote.jump(way * JUMP_SECONDS) : remote.step(way);
    /** @type {Record<string, () => void>} */
    const actions = {
      " ": () => remote.play(),
      k: () => remote.play(),
      arrowleft: () => move(-1),
      arrowright: () => move(1),
      j: () => remote.jump(-JUMP_SECONDS),
      l: () => remote.jump(JUMP_SECONDS),
      home: () => remote.seek(0),
      end: () => remote.seek(remote.outline.length),
      "-": () => remote.changeSpeed(-1),
      "+": () => remote.changeSpeed(1),
      "=": () => remote.changeSpeed(1),
      e: () => remote.nextEyes(shiftKey ? -1 : 1),
    };
    const act = actions[key.toLowerCase()];
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    if (!(event.repeat && (remote.isBusy || key === " "))) act();
  }
}

/** @type {(name: keyof typeof ICONS, label: string, key: string, act: () => void) => HTMLElement} */
function control(name, label, key, act) {
  const props = { type: "button", title: label, "aria-label": label, "aria-keyshortcuts": key };
  return h("button", { ...props, onclick: act }, icon(name));
}

/** @param {keyof typeof ICONS} name */
function icon(name) {
  return svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );
}
