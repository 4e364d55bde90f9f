// The handler editor: a form and its JSON, each following the other, and what can be done with them.
// The server has the last word on whether a handler is good, and on how it is spelled.

/** @import { Ask, Checked, Class, Entity, Outcome, Type } from "../types.js" */
/** @import { Widget } from "./widget.js" */

import { button, h, messageOf, show } from "../dom.js";
import { count, duration } from "../format.js";
import { valueTree } from "../panels/values.js";
import { digits, isSupported, parse, textOf } from "./exact.js";
import { HandlerForm, makeContext } from "./form.js";

/** @typedef {{field: string, path: number[], was: string | null}} Place */

const PLAYER_OR_NONE = /** @type {Type} */ ({
  kind: "optional",
  parts: [{ kind: "entity", label: "Player" }],
});

export class Editor {
  #ask;
  #context;
  /** @type {HandlerForm | null} */
  #form = null;
  /** @type {(Place & {entity: number}) | null} Where the handler came from, if from a field. */
  #source = null;
  /** Rises with each edit, so that the verdict on an older one is ignored. */
  #edits = 0;
  /** The JSON box holds the user's own text, which is not in the form yet. */
  #isTextAhead = false;

  #holder = h("div", { oninput: () => this.#checkForm() });
  /** @type {Widget | null} Who stands as `world.caller`. It is no part of the handler. */
  #caller = null;
  #callerRow = h("div", "head");
  #problem = h("p", { class: "problem", role: "alert" });
  #notice = h("small", { role: "status" });
  #result = h("output", { class: "result", "aria-label": "Result" });
  #sourceName = h("span", "line");
  #save = button("Save to field", () => this.#store(), { class: "small" });
  #sourceBar = h(
    "div",
    { class: "source", hidden: true },
    this.#sourceName,
    this.#save,
    button("×", () => this.#setSource(null), {
      class: "icon",
      "aria-label": "Stop editing the field",
    }),
  );
  #execute = button("Execute", () => this.#run(), { class: "primary", title: "Ctrl+Enter" });
  #copy = button("Copy JSON", () => this.#copyJson());
  #paste = button("Paste", () => this.#pasteJson());
  #json = h("textarea", {
    class: "code json",
    spellcheck: "false",
    placeholder: "Or paste a handler's JSON here",
    "aria-label": "Handler JSON",
    oninput: () => this.#checkText(),
  });
  element = h(
    "section",
    { class: "panel editor", "aria-label": "Handler editor" },
    h("h2", {}, "Handler editor", this.#notice),
    this.#sourceBar,
    h("div", "scroll", this.#holder, this.#callerRow, this.#json),
    h(
      "footer",
      {},
      this.#problem,
      h("div", "inline", this.#execute, this.#copy, this.#paste),
      this.#result,
    ),
  );

  /** @param {Ask} ask */
  constructor(ask) {
    this.#ask = ask;
    this.#context = makeContext(ask, []);
    this.#allow({});
    this.#clearCaller();
    this.element.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#execute.click();
    };
    if (!isSupported) show(this.#problem, "The editor needs a browser that has JSON.rawJSON.");
  }

  /** After a reload of the game, the handler that was being edited is kept. @param {Class[]} classes */
  setClasses(classes) {
    if (!isSupported || JSON.stringify(classes) === JSON.stringify(this.#context.classes)) return;
    this.#context = makeContext(this.#ask, classes);
    if (this.#json.value) this.#checkText();
    else this.#fill({ target_class: this.#form?.class?.name });
  }

  /** Ids mean something else in another world. */
  leaveWorld() {
    this.#setSource(null);
    show(this.#result);
    this.#clearCaller();
    this.#form?.setTarget(undefined);
    if (this.#form) this.#fill({});
  }

  /** Follow the selection, as far as that loses no work. @param {Entity} entity */
  suggest(entity) {
    const form = this.#form;
    if (!form || this.#source || this.#isTextAhead || form.isBound) return;
    if (!form.method || entity.kinds.includes(form.class?.name ?? "")) this.#aim(entity);
  }

  /** @param {Entity} entity */
  aimAt(entity) {
    this.#setSource(null);
    this.#aim(entity);
    this.#holder.querySelector("input")?.focus();
  }

  /** @param {Entity} entity @param {Place} place */
  async openStored(entity, place) {
    this.#setSource({ entity: entity.id, ...place });
    show(
      this.#sourceName,
      "Editing ",
      h("b", {}, `${entity.kinds[0]}#${entity.id}.${place.field}`),
    );
    show(this.#result);
    this.#fill({ target_class: entity.kinds[0] });
    if (place.was) {
      this.#json.value = place.was;
      await this.#checkText();
    }
    const form = this.#form;
    if (form && !form.isBound && entity.kinds.includes(form.class?.name ?? "")) this.#aim(entity);
  }

  /** @param {Entity} entity */
  #aim({ id, kinds }) {
    const form = this.#form;
    if (!form || (this.#source && this.#isTextAhead)) return;
    if (!(form.method && kinds.includes(form.class?.name ?? "")))
      this.#fill({ target_class: kinds[0] });
    this.#form?.setTarget(digits(String(id)));
    this.#checkForm();
  }

  #clearCaller() {
    this.#caller = this.#context.make(PLAYER_OR_NONE, null, "caller");
    const label = h("span", { class: "dim", title: "What world.caller is on Execute" }, "Caller");
    this.#callerRow.replaceChildren(label, this.#caller.element);
  }

  /** @param {(Place & {entity: number}) | null} source */
  #setSource(source) {
    this.#source = source;
    this.#sourceBar.hidden = !source;
  }

  /** @param {any} handler */
  #fill(handler) {
    const old = this.#form;
    const form = new HandlerForm(this.#context, handler);
    if (!form.isBound && old?.class?.name === form.class?.name) {
      form.setTarget(attempt(() => old?.readTarget()));
    }
    this.#form = form;
    this.#holder.replaceChildren(form.element);
    if (!form.method) this.#checkForm();
  }

  async #checkForm() {
    this.#isTextAhead = false;
    const form = this.#form;
    attempt(() => form?.readTarget()); // which marks it, or clears the mark
    const checked = await this.#check(() => (form?.method ? JSON.stringify(form.read()) : ""));
    if (!checked) return;
    this.#json.value = checked.json ? JSON.stringify(parse(checked.json), null, 2) : "";
    this.#allow(checked);
  }

  async #checkText() {
    this.#isTextAhead = true;
    this.#allow({});
    const checked = await this.#check(() => this.#json.value.trim());
    if (!checked) return;
    if (checked.json) {
      this.#fill(parse(checked.json));
      this.#isTextAhead = false;
    }
    this.#allow(checked);
  }

  /** Null if there has been another edit since. @param {() => string} read @returns {Promise<Checked | null>} */
  async #check(read) {
    const edit = ++this.#edits;
    show(this.#notice);
    let checked;
    try {
      const handler = read();
      checked = handler ? await this.#ask("check", { handler }) : {};
    } catch (error) {
      checked = { problem: messageOf(error) };
    }
    return edit === this.#edits ? checked : null;
  }

  /** @param {Checked} checked */
  #allow({ json, problem, parameter }) {
    const runsOnClient = Boolean(json && this.#form?.class?.runsOnClient);
    show(
      this.#problem,
      problem ?? (runsOnClient && "This one runs on a client, so not from here."),
    );
    this.#copy.disabled = this.#save.disabled = !json;
    this.#execute.disabled = !json || Boolean(problem) || runsOnClient;
    for (const row of this.#holder.querySelectorAll("[data-member]")) {
      row.classList.toggle("wrong", row.getAttribute("data-member") === parameter);
    }
  }

  async #run() {
    const running = h("p", "dim", "Running…");
    this.#result.replaceChildren(running);
    let told;
    try {
      const handler = JSON.stringify(this.#form?.read());
      const target = Number(textOf(this.#form?.readTarget()));
      const caller = this.#caller?.read();
      told = outcomeView(await this.#ask("execute", { handler, target, caller }));
    } catch (error) {
      told = h("p", "problem", messageOf(error));
    }
    running.replaceWith(told); // which does nothing, if a later run has taken its place
  }

  async #store() {
    const source = this.#source;
    if (!source) return;
    try {
      source.was = await this.#ask("store", {
        ...source,
        handler: JSON.stringify(this.#form?.read()),
      });
      show(this.#notice, "Saved");
    } catch (error) {
      show(this.#problem, messageOf(error));
    }
  }

  async #copyJson() {
    if (!this.#isTextAhead) await this.#checkForm();
    try {
      await navigator.clipboard.writeText(this.#json.value);
      show(this.#notice, "Copied");
    } catch {
      this.#json.select(); // a page on plain HTTP has no clipboard
      show(this.#notice, "Press Ctrl+C");
    }
  }

  async #pasteJson() {
    try {
      this.#json.value = await navigator.clipboard.readText();
      await this.#checkText();
    } catch {
      this.#json.select();
      show(this.#notice, "Press Ctrl+V");
    }
  }
}

/** Undefined if it throws. @param {() => any} read */
function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @param {Outcome} outcome */
function outcomeView({ value, type, warning, error, traceback, seconds, tick }) {
  return h(
    "div",
    error ? "outcome failed" : "outcome",
    h(
      "div",
      "label",
      h("b", {}, error ? "Failed" : type),
      h("small", {}, `${duration(seconds)}, after tick ${count(tick)}`),
    ),
    value && valueTree(value),
    (error ?? warning) && h("p", "problem", error ?? warning),
    traceback && h("details", {}, h("summary", "dim", "Traceback"), h("pre", {}, traceback)),
  );
}
