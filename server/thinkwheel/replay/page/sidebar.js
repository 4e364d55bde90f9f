// Beside the picture: who did what around this moment, and what the chosen eyes were sent.

/** @import { UiClient } from "/thinkwheel/browser.js" */
/** @import { Remote } from "./remote.js" */
/** @import { Input, Status } from "./types.js" */

import { button, h, onClick, show } from "../../inspector/page/dom.js";
import { count, plural } from "../../inspector/page/format.js";
import { clock, date, nameOf } from "./wording.js";

const MOST_ENTITIES = 100;
const MOST_ITEMS = 50;
const CALLS = ["call", "grant"];
/** @type {Record<string, string>} */
const VERBS = {
  create: "created the world",
  restore: "restored the world",
  close: "closed the world",
  suspend: "suspended the world",
  join: "joined",
  spectate: "came to watch",
  resume: "came back",
  drop: "lost the connection",
  leave: "left",
  timeout: "timed out:",
};

export class Sidebar {
  /** @type {UiClient | null} */
  client = null;
  #remote;
  /** @type {Map<number, string>} */
  #names = new Map();
  #inputs = h("ol", { class: "scroll inputs", "aria-label": "Inputs near this moment" });
  #entities = h("div", { class: "scroll state", hidden: true });
  #tabs = [
    button("Inputs", () => this.#choose(false), { "aria-pressed": "true" }),
    button("Entities", () => this.#choose(true), { "aria-pressed": "false" }),
  ];
  #mine = h("option", { value: "player" }, "This player's");
  #only = h(
    "select",
    { "aria-label": "Which inputs", onchange: () => this.#filter() },
    h("option", { value: "all" }, "Everyone's"),
    this.#mine,
    h("option", { value: "refused" }, "Refused"),
  );
  #search = h("input", {
    type: "search",
    hidden: true,
    placeholder: "Class or #id",
    "aria-label": "Find entities",
    oninput: () => this.showEntities(),
  });
  #shownPlace = "";
  element = h(
    "aside",
    "panel",
    h("div", "tabs", ...this.#tabs, this.#only, this.#search),
    this.#inputs,
    this.#entities,
  );

  /** @param {Remote} remote */
  constructor(remote) {
    this.#remote = remote;
    onClick(this.#inputs, "position", (position) => remote.seek(Number(position)));
    new ResizeObserver(() => this.#scrollToNow()).observe(this.#inputs);
    this.#entities.addEventListener("toggle", () => this.showEntities(), { capture: true });
  }

  showOutline() {
    this.#names = new Map(this.#remote.outline.players.map((each) => [each.id, nameOf(each)]));
  }

  /** @param {Status} status */
  show({ inputs, inputsPast, rowsPast, eyes }) {
    this.#mine.disabled = eyes === null;
    if (this.#mine.disabled && this.#mine.selected && !this.#remote.isBusy) {
      this.#only.value = "all";
      this.#filter();
    }
    const rows = inputs.map((input, index) => this.#row(input, index >= rowsPast, eyes));
    const now = h("li", { class: "now", "data-key": "now" }, "now");
    rows.splice(rowsPast, 0, now);
    show(this.#inputs, ...rows);
    const place = `${inputsPast} ${inputs[0]?.time} ${inputs.length}`;
    if (place !== this.#shownPlace) this.#scrollToNow();
    this.#shownPlace = place;
    this.showEntities();
  }

  showEntities() {
    const { client } = this;
    if (this.#entities.hidden) return;
    if (!client || this.#remote.status.presence === "absent") return show(this.#entities);
    const wanted = this.#search.value.trim().toLowerCase();
    const matches = (/** @type {string} */ title) =>
      wanted.includes("#") ? title.endsWith(wanted) : title.includes(wanted);
    const all = [client.world, ...client.entities.of("Entity")].filter(
      (entity) => !wanted || matches(String(entity).toLowerCase()),
    );
    const rows = all.slice(0, MOST_ENTITIES).map((entity) => {
      const isOpen = this.#entities.querySelector(`[data-key="${entity.id}"][open]`);
      const { id, alive: _, ...fields } = isOpen ? entity.snapshot() : { id: entity.id, alive: 1 };
      const lines = Object.entries(fields).flatMap(([name, value]) => [
        h("dt", {}, name),
        h("dd", {}, spelled(value)),
      ]);
      const title = h("summary", {}, h("span", "id", `#${id}`), String(entity).split("#")[0]);
      return h("details", { "data-key": id }, title, h("dl", {}, ...lines));
    });
    const more = all.length - rows.length;
    show(this.#entities, ...rows, more > 0 && h("p", "empty", `and ${count(more)} more`));
  }

  #scrollToNow() {
    const line = this.#inputs.querySelector(".now");
    if (line instanceof HTMLElement)
      this.#inputs.scrollTop = line.offsetTop - 0.65 * this.#inputs.clientHeight;
  }

  #filter() {
    this.#remote.filter(this.#only.value);
  }

  /** @param {boolean} wantsEntities */
  #choose(wantsEntities) {
    [this.#inputs.hidden, this.#entities.hidden] = [wantsEntities, !wantsEntities];
    [this.#only.hidden, this.#search.hidden] = [wantsEntities, !wantsEntities];
    for (const [index, tab] of this.#tabs.entries())
      tab.ariaPressed = String(index === Number(wantsEntities));
    this.showEntities();
  }

  /** @param {Input} input @param {boolean} isToCome @param {number | null} eyes */
  #row(input, isToCome, eyes) {
    const { outcome, message, refusals, position } = input;
    const stranger = input.isSpectator ? "A spectator" : input.identity && "A client";
    const nobody = input.kind === "tempo" ? "The world" : "The server";
    const who = this.#names.get(input.player) ?? (stranger || nobody);
    const isRefused = outcome !== "ok" && outcome !== "waits";
    const times = refusals > 1 ? ` (${plural(refusals, "time")})` : "";
    const title = [input.identity, date(input.time)].filter(Boolean).join("\n");
    const content = h(
      "button",
      { type: "button", "data-position": position, title },
      h("span", "clock dim", clock(position)),
      h(
        "span",
        {},
        h("b", input.player === eyes ? "warm" : "", h("bdi", {}, who)),
        ...deed(input),
        outcome === "waits" && h("span", "badge async", "async"),
        this.#remote.undoing(position) && h("span", "badge warm", "undone"),
        isRefused && h("span", "problem", `${outcome}${times}${message && `: ${message}`}`),
      ),
    );
    return h("li", { class: isToCome ? "to-come" : "" }, content);
  }
}

/** @param {Input} input What was done, as it reads after who did it. */
function deed({ kind, name, target, arguments: given }) {
  if (kind === "tempo") return [` ${name}`];
  if (kind === "answer") {
    const question = name && h("q", {}, name);
    return [given ? " answered " : " did not answer ", question, " ", h("code", {}, given)];
  }
  const isCall = CALLS.includes(kind);
  const verb = isCall ? (name ? "" : "used a control") : (VERBS[kind] ?? kind);
  const subject = [name && target, name].filter(Boolean).join(".");
  const call = given || !verb ? [`${subject}(`, h("wbr"), `${given})`] : [subject];
  return [` ${verb} `, h("code", {}, ...call)];
}

/** @param {any} value @returns {string} */
function spelled(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number") return String(Math.round(value * 1000) / 1000);
  if (typeof value !== "object" || value === null) return String(value);
  if (typeof value.isA === "function") return String(value);
  if (typeof value.get === "function" && "columns" in value)
    return `${value.columns} × ${value.rows} cells`;
  const isList = Symbol.iterator in value && !(value instanceof Map);
  const items = [];
  for (const item of Symbol.iterator in value ? value : Object.entries(value)) {
    if (items.length === MOST_ITEMS) {
      items.push("…");
      break;
    }
    items.push(isList ? spelled(item) : `${item[0]}: ${spelled(item[1])}`);
  }
  return isList ? `[${items.join(", ")}]` : `{${items.join(", ")}}`;
}
