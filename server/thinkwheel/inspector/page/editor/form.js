// A whole handler as a form: class, function, and a widget for each parameter.

/** @import { Ask, Class, Method, Type } from "../types.js" */
/** @import { Context, Maker, Widget } from "./widget.js" */

import { h, show } from "../dom.js";
import * as composites from "./composites.js";
import { floatWidget, intWidget } from "./numbers.js";
import { Picker } from "./picker.js";
import * as scalars from "./scalars.js";

/** @type {Record<string, Maker>} */
const MAKERS = {
  bool: scalars.boolWidget,
  int: intWidget,
  float: floatWidget,
  str: scalars.textWidget,
  bytes: scalars.textWidget,
  color: scalars.colorWidget,
  enum: scalars.enumWidget,
  flags: scalars.flagsWidget,
  entity: scalars.entityWidget,
  optional: composites.optionalWidget,
  list: composites.listWidget,
  set: composites.listWidget,
  dict: composites.dictWidget,
  tuple: composites.tupleWidget,
  struct: composites.structWidget,
  handler: handlerWidget,
};

/** @param {Ask} ask */
export function makeContext(ask) {
  /** @type {Context} */
  const context = {
    ask,
    classes: [],
    world: "",
    drafts: new Map(),
    make: (type, value, label) =>
      (MAKERS[type.kind] ?? scalars.jsonWidget)(type, value, label, context),
  };
  return context;
}

/** A handler as a parameter. One that names what the game lacks can be kept only as JSON. @type {Maker} */
function handlerWidget(type, value, label, context) {
  const form = new HandlerForm(context, value, `${label}.`);
  if (value?.function && !form.method) return scalars.jsonWidget(type, value, label, context);
  form.element.classList.add("nested");
  return form;
}

export class HandlerForm {
  /** @type {Class | undefined} */
  class;
  /** @type {Method | undefined} */
  method;
  #context;
  #prefix;
  #about = h("p", "about");
  #holder = h("div");
  #targetHolder = h("div", "holder");
  #functions;
  #isBound;
  /** @type {ReturnType<typeof composites.membersForm> | null} */
  #parameters = null;
  /** @type {Widget | null} */
  #target = null;

  /**
   * @param {Context} context
   * @param {any} handler As much of one as is known.
   * @param {string} prefix Of its labels. With none, it is the editor's own form.
   */
  constructor(context, handler, prefix = "") {
    this.#context = context;
    this.#prefix = prefix;
    const classes = context.classes.filter(
      (each) => each.listed || each.name === handler?.target_class,
    );
    const select = h(
      "select",
      { "aria-label": `${prefix}class` },
      ...classes.map(({ name }) => h("option", {}, name)),
    );
    select.selectedIndex = Math.max(
      0,
      classes.findIndex((each) => each.name === handler?.target_class),
    );
    select.oninput = () => this.#setClass(classes[select.selectedIndex], {});
    this.#functions = new Picker(`${prefix}function`, "Search functions", async (query) => ({
      choices: this.#functionsMatching(query),
    }));
    this.#isBound = h("input", { type: "checkbox", "aria-label": `${prefix}bind` });
    const bind = h(
      "label",
      { title: "Keep this entity's id in the handler" },
      this.#isBound,
      "Bind",
    );
    this.element = h(
      "div",
      "handler",
      h("div", "head", h("span", "dim", "Class"), select),
      h("div", "head", h("span", "dim", "Function"), this.#functions.element),
      h("div", "head", h("span", "dim", "Target"), h("div", "inline", this.#targetHolder, bind)),
      this.#about,
      this.#holder,
    );
    this.#setClass(classes[select.selectedIndex], handler ?? {});
  }

  get isBound() {
    return this.#isBound.checked;
  }

  get title() {
    return `${this.class?.name}.${this.method?.name}`;
  }

  /** Stand in its place in the page, and let whoever is typing go on. @param {HandlerForm} old */
  replace(old) {
    old.element.after(this.element);
    this.#functions.takeOver(old.#functions);
    old.element.remove();
  }

  /** As it is kept: without the parameters that are filled later. */
  read(isDraft = false) {
    if (!isDraft && (!this.method || this.#functions.isUnsettled)) {
      throw new Error(`${this.#prefix}function: choose one from the list`);
    }
    const later = this.#parameters?.later();
    return {
      target_class: this.class?.name,
      function: this.method?.name,
      parameters: isDraft ? this.#parameters?.read(true) : this.#parameters?.readFixed(),
      target: this.isBound ? this.readTarget(isDraft) : undefined,
      filled_later: later?.length ? later : undefined,
    };
  }

  /** As it runs: with those too. */
  readCall() {
    return { ...this.read(), parameters: this.#parameters?.read(), filled_later: undefined };
  }

  readTarget(isDraft = false) {
    return this.#target?.read(isDraft);
  }

  deferEntities() {
    this.#parameters?.deferEntities();
  }

  /** @param {any} id @param {boolean} [isBound] */
  setTarget(id, isBound = this.isBound) {
    const type = /** @type {Type} */ ({ kind: "entity", label: this.class?.name });
    this.#target = this.#context.make(type, id, `${this.#prefix}target`);
    this.#targetHolder.replaceChildren(this.#target.element);
    this.#isBound.checked = isBound;
  }

  /** @param {Class | undefined} chosen @param {any} handler */
  #setClass(chosen, handler) {
    this.#keepDraft();
    this.class = chosen;
    const methods = chosen?.name === handler.target_class ? chosen?.functions : [];
    const method = methods?.find(({ name, problem }) => name === handler.function && !problem);
    this.#setMethod(method, { parameters: {}, ...handler });
    this.setTarget(handler.target, handler.target != null);
  }

  #keepDraft() {
    if (this.method) this.#context.drafts.set(this.#prefix + this.title, this.read(true));
  }

  /** One that was chosen before comes back as it was left. @param {Method} method */
  #pickMethod(method) {
    this.#keepDraft();
    const key = `${this.#prefix}${this.class?.name}.${method.name}`;
    this.#setMethod(method, this.#context.drafts.get(key) ?? {});
  }

  /** @param {Method | undefined} method @param {any} handler */
  #setMethod(method, { parameters, filled_later: later = [] }) {
    this.method = method;
    this.#functions.text = method?.name ?? "";
    this.#parameters = composites.membersForm(
      method?.parameters ?? [],
      method && parameters,
      this.#prefix,
      this.#context,
      this.#prefix ? undefined : later,
    );
    this.#holder.replaceChildren(this.#parameters.element);
    show(
      this.#about,
      ...(method ? [...tags(method), h("code", {}, `→ ${method.result}`), " ", method.doc] : []),
    );
  }

  /** Those that match by name come before those that match by their docstring. @param {string} query */
  #functionsMatching(query) {
    const words = query.toLowerCase().split(/\s+/);
    /** @param {string} text */
    const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
    return (this.class?.functions ?? [])
      .filter(({ listed, name, doc, tags }) => listed && matches(`${name} ${doc} ${tags}`))
      .sort((a, b) => Number(matches(b.name)) - Number(matches(a.name)))
      .map((method) => {
        const takes = `(${method.parameters.map(({ name }) => name).join(", ")}) `;
        return {
          text: method.name,
          detail: h(
            "span",
            { class: "dim", title: method.problem },
            method.problem ?? takes,
            ...tags(method),
          ),
          pick: method.problem ? null : () => this.#pickMethod(method),
        };
      });
  }
}

/** @param {Method} method */
function tags(method) {
  return method.tags.map((tag) => h("span", `badge ${tag}`, tag));
}
