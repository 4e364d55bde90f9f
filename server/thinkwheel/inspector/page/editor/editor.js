// The handler editor: a form and its JSON, each following the other, and what can be done with them.
// The server has the last word on whether a handler is good, and on how it is spelled.

/** @import { Ask, Checked, Class, Entity, Entry, Outcome, Type } from "../types.js" */

import { choose, confirm } from "../dialog.js";
import { button, h, messageOf, show } from "../dom.js";
import { count, duration } from "../format.js";
import { valueTree } from "../panels/values.js";
import { digits, isSupported, parse, textOf } from "./exact.js";
import { HandlerFile } from "./file.js";
import { HandlerForm, makeContext } from "./form.js";

/** @typedef {{field: string, path: number[], was: string | null, key?: string}} Place */

const PLAYER_OR_NONE = /** @type {Type} */ ({
  kind: "optional",
  parts: [{ kind: "entity", label: "Player" }],
});

export class Editor {
  #ask;
  #context;
  #file;
  /** Who stands as `world.caller`. It is no part of the handler. */
  #caller;
  /** @type {HandlerForm | null} */
  #form = null;
  /** @type {(Place & {entity: number, world: string}) | null} The field that it is for. */
  #source = null;
  /** @type {Promise<Checked>} Of the latest edit. */
  #verdict = Promise.resolve({});
  /** The JSON box holds the user's own text, which is not in the form yet. */
  #isTextAhead = false;
  /** The form as it was last opened, saved or copied, and as it last was in the file. */
  #kept = "";
  #filed = "";

  #holder = h("div", { oninput: () => this.#checkForm() });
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
  #name = h("input", {
    placeholder: "Name",
    spellcheck: "false",
    "aria-label": "Name in the file",
  });
  #saveToFile = button("Save to file", () => this.#putInFile());
  #execute = button("Execute", () => this.#run(), { class: "primary", title: "Ctrl+Enter" });
  #copy = button("Copy JSON", () => this.#copyJson());
  #paste = button("Paste", () => this.#pasteJson());
  #json = h("textarea", {
    class: "code json",
    spellcheck: "false",
    placeholder: "Or paste a handler here, as JSON or TOML",
    "aria-label": "Handler JSON",
    oninput: () => this.#checkText(),
  });
  #dropText = button("Discard this text", () => this.#checkForm(), {
    class: "small",
    hidden: true,
  });

  /** @param {Ask} ask */
  constructor(ask) {
    this.#ask = ask;
    this.#context = makeContext(ask);
    this.#caller = this.#context.make(PLAYER_OR_NONE, null, "caller");
    this.#file = new HandlerFile(ask, {
      open: (entry) => this.#openEntry(entry),
      beforeDownload: () => this.#offerToFile(),
    });
    const label = h("span", { class: "dim", title: "What world.caller is on Execute" }, "Caller");
    const caller = h("div", "head", label, this.#caller.element);
    this.element = h(
      "section",
      { class: "panel editor", "aria-label": "Handler editor" },
      h("h2", {}, "Handler editor", this.#notice),
      this.#sourceBar,
      h("div", "scroll", this.#file.element, this.#holder, caller, this.#json, this.#dropText),
      h(
        "footer",
        {},
        this.#problem,
        h("div", "inline", this.#execute, this.#copy, this.#paste),
        h("div", "inline", this.#name, this.#saveToFile),
        this.#result,
      ),
    );
    this.element.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#run();
    };
    addEventListener("beforeunload", (event) => {
      if (this.#hasWork || this.#file.isChanged) event.preventDefault();
    });
    this.#allow({});
    if (!isSupported) show(this.#problem, "The editor needs a browser that has JSON.rawJSON.");
  }

  /**
   * On entering a world, and after each reconnection. What is in the form stays there.
   *
   * @param {string} world
   * @param {Class[]} classes
   */
  setWorld(world, classes) {
    if (!isSupported) return;
    if (world !== this.#context.world || this.#result.querySelector(".unsent")) show(this.#result);
    const isNew = JSON.stringify(classes) !== JSON.stringify(this.#context.classes);
    Object.assign(this.#context, { world, classes });
    if (isNew) {
      const draft = this.#form?.read(true) ?? {};
      const form = new HandlerForm(this.#context, draft);
      // If its function has gone, the old form stays, and the check says so.
      if (form.method || !this.#form?.method) this.#setForm(form);
    }
    if (this.#isTextAhead) this.#checkText();
    else this.#checkForm();
    this.#file.recheck();
  }

  /** Follow the selection, as far as that loses no work. @param {Entity} entity */
  suggest(entity) {
    const form = this.#form;
    if (!form || this.#source || this.#isTextAhead || form.isBound) return;
    if (!form.method || this.#suits(entity)) this.#aim(entity);
  }

  /** @param {Entity} entity */
  async aimAt(entity) {
    const isKept = this.#form?.method && this.#suits(entity) && !this.#isTextAhead;
    if (!isKept && !(await this.#mayDiscard())) return;
    this.#setSource(null);
    this.#aim(entity);
    this.#holder.querySelector("input")?.focus();
  }

  /** Edit the handler that is there. @param {Entity} entity @param {Place & {was: string}} place */
  async openStored(entity, place) {
    if (!(await this.#mayDiscard())) return;
    this.#setSource({ entity, place });
    await this.#open(place.was, null);
    if (this.#suits(entity) && !this.#form?.isBound && !this.#isTextAhead) this.#aim(entity);
  }

  /**
   * Put the editor's handler where there is none. If it has none yet, begin one for that place.
   *
   * @param {Entity} entity
   * @param {Place} place
   * @param {boolean} needsKey
   */
  async storeNew(entity, place, needsKey) {
    const key = h("input", { required: true });
    if (needsKey && !(await choose([h("label", {}, "Key", key)], ["Add"]))) return;
    this.#setSource({ entity, place: { ...place, key: needsKey ? key.value : undefined } });
    if (this.#form?.method || this.#isTextAhead) await this.#store();
    else this.#aim(entity);
  }

  /** What tells one state of the form from another. */
  get #state() {
    return JSON.stringify(this.#form?.read(true));
  }

  get #hasWork() {
    if (this.#isTextAhead) return this.#json.value.trim() !== this.#kept;
    const { parameters = {}, filled_later: later } = this.#form?.read(true) ?? {};
    return Boolean(later ?? Object.keys(parameters).length) && this.#state !== this.#kept;
  }

  async #mayDiscard() {
    await this.#verdict;
    return !this.#hasWork || confirm("The handler in the editor is not saved.", "Discard it");
  }

  /** @param {Entity} entity */
  #suits({ kinds }) {
    return kinds.includes(this.#form?.class?.name ?? "");
  }

  /** @param {Entity} entity */
  #aim(entity) {
    if (!this.#form) return;
    if (!(this.#form.method && this.#suits(entity))) {
      this.#setForm(new HandlerForm(this.#context, { target_class: entity.kinds[0] }));
      this.#setEntry(null);
    }
    this.#form.setTarget(digits(String(entity.id)));
    this.#checkForm();
  }

  /** @param {Entry} entry */
  async #openEntry({ name, json, problems }) {
    if (!(await this.#mayDiscard())) return;
    this.#setSource(null);
    await this.#open(json, name);
    if (problems.length) show(this.#problem, problems.join("\n"));
  }

  /** @param {string} json @param {string | null} name In the file. */
  async #open(json, name) {
    this.#json.value = json;
    this.#setEntry(name);
    await this.#checkText();
    this.#kept = this.#isTextAhead ? json : this.#state;
    if (name !== null) this.#filed = this.#kept;
  }

  /** @param {string | null} name */
  #setEntry(name) {
    this.#file.current = name;
    this.#name.value = name ?? "";
  }

  /** @param {{entity: Entity, place: Place} | null} field */
  #setSource(field) {
    this.#source = field && { ...field.place, entity: field.entity.id, world: this.#context.world };
    this.#sourceBar.hidden = !field;
    const name = field && `${field.entity.kinds[0]}#${field.entity.id}.${field.place.field}`;
    show(this.#sourceName, "Editing ", h("b", {}, name));
  }

  /** @param {HandlerForm} form */
  #setForm(form) {
    const old = this.#form;
    if (!form.isBound && old?.class?.name === form.class?.name) {
      form.setTarget(old?.readTarget(true));
    }
    this.#form = form;
    if (old) form.replace(old);
    else this.#holder.append(form.element);
  }

  #checkForm() {
    this.#isTextAhead = false;
    const form = this.#form;
    attempt(() => form?.readTarget()); // which marks it, or clears the mark
    return this.#check(
      () => (form?.method ? JSON.stringify(form.read()) : ""),
      ({ json }) => {
        this.#json.value = json ? pretty(json) : "";
      },
    );
  }

  #checkText() {
    this.#isTextAhead = true;
    return this.#check(
      () => this.#json.value.trim(),
      ({ json, name }) => {
        if (!json) return;
        this.#setForm(new HandlerForm(this.#context, parse(json)));
        this.#isTextAhead = false;
        if (name) this.#name.value = name;
      },
    );
  }

  /** @param {() => string} read @param {(checked: Checked) => void} follow Unless it is outdated. */
  #check(read, follow) {
    show(this.#notice);
    const ask = async () => {
      const handler = read();
      return handler ? this.#ask("check", { handler }) : {};
    };
    /** @type {Promise<Checked>} */
    const verdict = ask()
      .catch((error) => ({ problem: messageOf(error) }))
      .then((checked) => {
        if (verdict !== this.#verdict) return this.#verdict;
        follow(checked);
        this.#allow(checked);
        return checked;
      });
    this.#verdict = verdict;
    return verdict;
  }

  /** @param {Checked} checked */
  #allow({ json, problem, parameter }) {
    const form = this.#form;
    const runsOnClient = Boolean(json && form?.class?.runsOnClient);
    show(
      this.#problem,
      problem ?? (runsOnClient && "This one runs on a client, so not from here."),
    );
    this.#copy.disabled = this.#save.disabled = !json;
    this.#execute.disabled = !json || Boolean(problem) || runsOnClient;
    this.#saveToFile.disabled = !form?.method || this.#isTextAhead;
    this.#name.placeholder = form?.method?.name ?? "Name";
    this.#holder.inert = this.#isTextAhead; // an edit there would overwrite the text
    this.#dropText.hidden = !this.#isTextAhead;
    if (this.#result.dataset.of !== form?.title) show(this.#result);
    for (const row of this.#holder.querySelectorAll("[data-member]")) {
      row.classList.toggle("wrong", row.getAttribute("data-member") === parameter);
    }
  }

  async #run() {
    await this.#verdict;
    const form = this.#form;
    if (!form || this.#execute.disabled) return;
    const running = h("p", "dim", "Running…");
    this.#result.replaceChildren(running);
    this.#result.dataset.of = form.title;
    let told;
    try {
      const handler = JSON.stringify(form.readCall());
      const target = Number(textOf(form.readTarget()));
      const caller = this.#caller.read();
      const world = this.#context.world;
      told = outcomeView(await this.#ask("execute", { world, handler, target, caller }));
    } catch (error) {
      told = h("p", "problem unsent", messageOf(error));
    }
    running.replaceWith(told); // which does nothing, if a later run has taken its place
  }

  async #store() {
    const { json } = await this.#verdict;
    const [source, state] = [this.#source, this.#state];
    if (!source || !json) return;
    try {
      Object.assign(source, await this.#ask("store", { ...source, handler: json }));
      this.#kept = state;
      show(this.#notice, "Saved");
    } catch (error) {
      show(this.#problem, messageOf(error));
    }
  }

  /** Resolves with whether it is in the file now. */
  async #putInFile() {
    const name = this.#name.value.trim() || this.#name.placeholder;
    const isTaken = name !== this.#file.current && this.#file.entries.some((e) => e.name === name);
    if (isTaken && !(await confirm(`The file has a “${name}” already.`, "Replace it")))
      return false;
    this.#form?.deferEntities();
    const state = this.#state;
    const { json } = await this.#checkForm();
    if (!json) return false;
    try {
      if (this.#form?.isBound) throw new Error("A file cannot name an entity, so untick Bind.");
      await this.#file.put(name, json);
    } catch (error) {
      show(this.#problem, messageOf(error));
      return false;
    }
    this.#kept = this.#filed = state;
    this.#setEntry(name);
    show(this.#notice, "Saved");
    return true;
  }

  /** So that a download lacks nothing that was meant for it. */
  async #offerToFile() {
    await this.#verdict;
    if (this.#saveToFile.disabled || this.#state === this.#filed) return true;
    if (!this.#file.entries.length) return this.#putInFile();
    const question = h("p", {}, "The handler in the editor is not in the file as it now stands.");
    const choice = await choose([question], ["Save it first", "Leave it out"]);
    return choice === "Save it first" ? this.#putInFile() : Boolean(choice);
  }

  async #copyJson() {
    const { json } = await this.#verdict;
    if (!json) return;
    this.#json.value = pretty(json);
    try {
      await navigator.clipboard.writeText(this.#json.value);
      this.#kept = this.#state;
      show(this.#notice, "Copied");
    } catch {
      this.#json.select(); // a page on plain HTTP has no clipboard
      show(this.#notice, "Press Ctrl+C");
    }
  }

  async #pasteJson() {
    let text;
    try {
      text = await navigator.clipboard.readText();
    } catch {
      this.#json.select();
      show(this.#notice, "Press Ctrl+V");
      return;
    }
    if (await this.#mayDiscard()) await this.#open(text.trim(), null);
  }
}

/** @param {string} json */
const pretty = (json) => JSON.stringify(parse(json), null, 2);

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
