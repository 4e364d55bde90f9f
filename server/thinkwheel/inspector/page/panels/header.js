// The shown world's clock, and the buttons that hold it.

/** @import { Ask, Live, WorldRow } from "../types.js" */

import { button, h, messageOf, show, svg } from "../dom.js";
import { count, plural } from "../format.js";

const UNTIL = "Until you resume it, or the page that paused it closes";

export class Header {
  #ask;
  #isPaused = false;
  #title = h("div", "title");
  #status = h("div", "status");
  #problem = h("span", { class: "problem", role: "alert" });
  #pause = button("Pause", () => this.#send("setpaused", { paused: !this.#isPaused }));
  #controls = h(
    "div",
    { class: "controls", hidden: true },
    this.#pause,
    button("Step", () => this.#send("step", { ticks: 1 }), { title: "Run one tick, and pause" }),
    button("+10", () => this.#send("step", { ticks: 10 }), { title: "Run ten ticks, and pause" }),
  );
  element = h("header", {}, brand(), this.#controls, this.#title, this.#problem, this.#status);

  /** @param {Ask} ask */
  constructor(ask) {
    this.#ask = ask;
  }

  /** @param {Live} live @param {WorldRow | undefined} world @param {number} pid */
  show({ worlds, world: view, otherWorkers }, world, pid) {
    this.#isPaused = Boolean(world?.paused);
    if (this.#controls.inert) show(this.#problem); // it was about the connection, which is back
    this.#controls.inert = false;
    this.#controls.hidden = !view;
    this.element.classList.toggle("paused", this.#isPaused);
    this.#pause.classList.toggle("primary", this.#isPaused);
    show(this.#pause, this.#isPaused ? "Resume" : "Pause");
    show(
      this.#title,
      world && h("h1", {}, world.kind, " ", h("span", "dim", world.name)),
      view && h("span", "clock", `tick ${count(view.tick)}`),
      view && h("span", "clock dim", `${(view.tick / view.tickRate).toFixed(2)} s`),
      Boolean(view?.tempo) && h("span", "badge", view?.tempo),
      this.#isPaused && h("span", { class: "badge warm", title: UNTIL }, "paused"),
    );
    const others = otherWorkers ? `, not the ${plural(otherWorkers, "other worker")}` : "";
    show(this.#status, h("i", "dot on"), `Showing pid ${pid}${others}`);
    const flag = worlds.some((each) => each.paused) ? "Paused · " : "";
    document.title = `${flag}${world ? `${world.kind} · ` : ""}Inspector`;
  }

  /** @param {string} why */
  showOffline(why) {
    this.#controls.inert = true;
    show(this.#status, h("i", "dot"), h("span", { title: why }, "Reconnecting…"));
  }

  /** @param {string} op @param {object} fields */
  #send(op, fields) {
    show(this.#problem);
    this.#ask(op, fields).catch((error) => show(this.#problem, messageOf(error)));
  }
}

export function brand() {
  const wheel = svg(
    "svg",
    { viewBox: "-12 -12 24 24", "aria-hidden": "true" },
    svg("circle", { r: 9.5, pathLength: 24 }),
    svg("path", { d: "M0 0 3.5-3.5" }),
  );
  return h("div", "brand", wheel, "Thinkwheel");
}
