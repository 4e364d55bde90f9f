// A box that searches as you type, and lists what it finds.

/** @import { Child } from "../dom.js" */

import { h, messageOf } from "../dom.js";
import { announce } from "./widget.js";

/** @typedef {{text: string, detail?: Child, pick: (() => void) | null}} Choice Null: not allowed. */
/** @typedef {{choices: Choice[], note?: string}} Offer */

export class Picker {
  #find;
  #text = "";
  /** @type {Choice[]} */
  #choices = [];
  #active = -1;
  /** @type {Promise<void> | null} */
  #searching = null;
  #list = h("div", {
    class: "choices",
    role: "listbox",
    id: `choices-${Math.random()}`,
    hidden: true,
  });

  /** @param {string} label @param {string} placeholder @param {(query: string) => Promise<Offer>} find */
  constructor(label, placeholder, find) {
    this.#find = find;
    this.input = h("input", {
      role: "combobox",
      placeholder,
      maxlength: 200,
      spellcheck: "false",
      "aria-label": label,
      "aria-controls": this.#list.id,
      "aria-expanded": "false",
      onfocus: () => this.#enter(),
      onclick: () => this.#enter(),
      onblur: () => this.#close(),
      onkeydown: (event) => this.#takeKey(event),
      oninput: () => this.#open(),
    });
    this.#list.onmousedown = (event) => event.preventDefault(); // or the box would lose focus
    this.element = h("div", "picker", this.input, this.#list);
  }

  /** Of the choice that was made. */
  get text() {
    return this.#text;
  }

  set text(text) {
    this.#text = this.input.value = text;
  }

  /** It shows a search and not the choice, so nothing may act on that choice. */
  get isUnsettled() {
    return this.input.value !== this.#text;
  }

  get #query() {
    return this.isUnsettled ? this.input.value : "";
  }

  /** Take the focus and the search from a box that has them. @param {Picker} old */
  takeOver(old) {
    if (document.activeElement !== old.input) return;
    if (old.isUnsettled) this.input.value = old.input.value;
    this.input.focus();
  }

  #open() {
    if (this.#list.hidden) this.#offer({ choices: [], note: "Searching…" });
    this.#list.hidden = false;
    this.input.ariaExpanded = "true";
    this.#searching ??= this.#search();
  }

  /** What is typed next takes the place of the choice. */
  #enter() {
    if (!this.isUnsettled) this.input.select();
    this.#open();
  }

  #close() {
    this.#list.hidden = true;
    this.input.ariaExpanded = "false";
  }

  /** One request at a time, however fast the typing. */
  async #search() {
    let query;
    let offer;
    do {
      query = this.#query;
      offer = await this.#find(query).catch((error) => ({ choices: [], note: messageOf(error) }));
    } while (query !== this.#query);
    this.#searching = null;
    this.#offer(offer);
  }

  /** @param {Offer} offer */
  #offer({ choices, note }) {
    this.#choices = choices;
    const items = choices.map((choice, index) => {
      const props = {
        id: `${this.#list.id}-${index}`,
        role: "option",
        "aria-disabled": String(!choice.pick),
        onclick: () => this.#pick(choice),
      };
      return h("div", props, h("b", {}, choice.text), " ", choice.detail);
    });
    const last = note || (items.length ? "" : "Nothing matches.");
    this.#list.replaceChildren(...items, last && h("p", "empty", last));
    this.#activate(this.isUnsettled ? 0 : choices.findIndex(({ text }) => text === this.#text));
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    this.#list.querySelectorAll("[role=option]").forEach((item, at) => {
      item.ariaSelected = String(at === index);
      if (at !== index) return;
      this.input.setAttribute("aria-activedescendant", item.id);
      item.scrollIntoView({ block: "nearest" });
    });
  }

  /** @param {Choice | undefined} choice */
  #pick(choice) {
    if (!choice?.pick) return;
    this.text = choice.text;
    this.#close();
    choice.pick();
    announce(this.element);
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const size = this.#choices.length;
    if (event.ctrlKey || event.metaKey) return; // Ctrl+Enter is the editor's
    if (event.key === "Escape") this.#pick({ text: this.#text, pick: () => {} });
    else if (this.#list.hidden && event.key === "ArrowDown") this.#open();
    else if (this.#list.hidden) return;
    else if (event.key === "ArrowDown") this.#activate((this.#active + 1) % size);
    else if (event.key === "ArrowUp") this.#activate((Math.max(0, this.#active) + size - 1) % size);
    else if (event.key !== "Enter") return;
    else Promise.resolve(this.#searching).then(() => this.#pick(this.#choices[this.#active]));
    event.preventDefault();
  }
}
