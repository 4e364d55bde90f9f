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
  #isSearching = false;
  #list = h("div", {
    class: "choices",
    role: "listbox",
    id: `choices-${Math.random()}`,
    hidden: true,
  });

  /** @param {string} label @param {string} placeholder @param {(query: string) => Promise<Offer>} find */
  constructor(label, placeholder, find) {
    this.#find = find;
    this.placeholder = placeholder;
    this.input = h("input", {
      role: "combobox",
      placeholder,
      maxlength: 200,
      spellcheck: "false",
      "aria-label": label,
      "aria-controls": this.#list.id,
      "aria-expanded": "false",
      onfocus: () => this.#open(),
      onclick: () => this.#open(),
      onblur: () => this.#close(),
      onkeydown: (event) => this.#takeKey(event),
      oninput: (event) => {
        event.stopPropagation(); // a search is no change of value
        this.#search();
      },
      onbeforeinput: () => this.#open(),
    });
    this.#list.onmousedown = (event) => event.preventDefault(); // or the box would lose focus
    this.element = h("div", "picker", this.input, this.#list);
  }

  /** What it says while it is closed. @param {string} text */
  set text(text) {
    this.#text = text;
    if (this.#list.hidden) this.input.value = text;
  }

  #open() {
    if (!this.#list.hidden) return;
    this.#list.hidden = false;
    this.input.ariaExpanded = "true";
    this.input.placeholder = this.#text || this.placeholder;
    this.input.value = "";
    this.#offer({ choices: [], note: "Searching…" });
    this.#search();
  }

  #close() {
    this.#list.hidden = true;
    this.input.ariaExpanded = "false";
    this.input.value = this.#text;
  }

  async #search() {
    if (this.#isSearching) return;
    this.#isSearching = true;
    const query = this.input.value;
    const offer = await this.#find(query).catch((error) => ({
      choices: [],
      note: messageOf(error),
    }));
    this.#isSearching = false;
    if (this.#list.hidden) return;
    if (query === this.input.value) this.#offer(offer);
    else this.#search();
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
    this.#activate(0);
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
    this.#text = choice.text;
    this.#close();
    choice.pick();
    announce(this.element);
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const size = this.#choices.length;
    if (event.key === "Escape") this.#close();
    else if (this.#list.hidden && event.key === "ArrowDown") this.#open();
    else if (this.#list.hidden) return;
    else if (event.key === "ArrowDown") this.#activate((this.#active + 1) % size);
    else if (event.key === "ArrowUp") this.#activate((this.#active + size - 1) % size);
    else if (event.key !== "Enter") return;
    else if (!this.#isSearching) this.#pick(this.#choices[this.#active]);
    event.preventDefault();
  }
}
