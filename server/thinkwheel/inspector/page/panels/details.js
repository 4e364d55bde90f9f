// One entity's fields and pending thinks, live.

/** @import { Editor } from "../editor/editor.js" */
/** @import { Entity, Field, Shown, Think, WorldView } from "../types.js" */

import { h, onClick, show } from "../dom.js";
import { count, duration } from "../format.js";
import { valueTree } from "./values.js";

/** @type {Record<string, string>} */
const MARKERS = { owner: "OwnerOnly", server: "ServerOnly", transient: "Transient" };
const VERBS = { one: "Set", more: "Add", keyed: "Add" };

export class Details {
  /** @type {Entity | null} */
  #entity = null;
  element = h("section", { class: "panel details", "aria-label": "Details" });

  /** @param {Editor} editor */
  constructor(editor) {
    onClick(this.element, "call", () => this.#entity && editor.aimAt(this.#entity));
    onClick(this.element, "stored", (json) => {
      const { takes, ...place } = JSON.parse(json);
      if (this.#entity && takes) editor.storeNew(this.#entity, place, takes === "keyed");
      else if (this.#entity) editor.openStored(this.#entity, place);
    });
  }

  /** @param {number | null} id @param {WorldView} view */
  show(id, view) {
    const { entity } = view;
    this.#entity = entity;
    if (!entity) {
      show(this.element, h("h2", {}, "Details"), h("p", "empty", `#${id} has despawned.`));
      return;
    }
    const [kind, ...bases] = entity.kinds;
    const fields = [...entity.fields, ...entity.builtIn].map(fieldRow);
    const thinks = entity.thinks.map((think) => thinkRow(think, view));
    show(
      this.element,
      h(
        "h2",
        {},
        h("span", "name", `${kind}#${entity.id}`),
        h("small", "line bases", bases.join(" › ")),
        h("button", { class: "small", "data-call": true }, "Call a function"),
      ),
      h("div", { class: "scroll", "data-key": entity.id }, ...fields),
      h("h3", {}, "Thinks"),
      h("div", "thinks", ...thinks, !thinks.length && h("p", "empty", "Nothing is scheduled.")),
    );
  }
}

/** @param {Field} field */
function fieldRow({ name, type, visibility = "", value }) {
  /** @param {Shown} value */
  const editButton = ({ json, path, takes }) => {
    if (!path) return null;
    const place = JSON.stringify({ field: name, path, was: json ?? null, takes });
    const props = { class: "small", "data-stored": place, title: takes && "The editor's handler" };
    return h("button", props, takes ? VERBS[takes] : "Edit");
  };
  const marker = MARKERS[visibility];
  return h(
    "div",
    { class: type ? "field" : "field built-in", "data-key": name },
    valueTree(value, {
      before: h(
        "span",
        { class: "field-name line", title: type ? `${name}: ${type}` : name },
        name,
      ),
      after: marker && h("span", `badge ${visibility}`, marker),
      extra: editButton,
    }),
  );
}

/** @param {Think} think @param {WorldView} view */
function thinkRow({ name, runs, due }, { tick, tickRate }) {
  const wait = due === tick + 1 ? "next tick" : `in ${duration((due - tick) / tickRate)}`;
  return h(
    "div",
    { class: due ? "think" : "think dim", "data-key": name },
    h("span", "line", h("i", due ? "dot on" : "dot"), name.replace(/^<once> .*/, "once")),
    h("span", { class: "line dim", title: runs }, runs),
    due ? h("span", { title: `tick ${count(due)}` }, wait) : h("span", {}, "idle"),
  );
}
