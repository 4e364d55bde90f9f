// The search, and one page of what it found. The server does the searching, so the size of the
// world makes no difference here.

/** @import { Ask, Found, Row } from "../types.js" */

import { button, h, messageOf, show } from "../dom.js";
import { count } from "../format.js";

const PAGE_SIZE = 100;
/** A search is repeated to keep it live, but may use only this share of the server's time. */
const SERVER_SHARE = 0.02;

export class Entities {
  #ask;
  #offset = 0;
  #total = 0;
  /** @type {Row[]} */
  #rows = [];
  /** @type {number | null} */
  #selected = null;
  #repeatAt = 0;
  #isSearching = false;
  #isStale = false;

  #query = h("input", {
    type: "search",
    maxlength: 200,
    spellcheck: "false",
    placeholder: "Class, #id, text, or health<10",
    "aria-label": "Search entities",
    oninput: () => this.restart(),
  });
  #problem = h("p", { class: "problem", role: "alert" });
  #list = h("div", "list rows");
  #range = h("small");
  #back = button("‹", () => this.#turn(-1), { class: "icon", "aria-label": "Previous page" });
  #next = button("›", () => this.#turn(1), { class: "icon", "aria-label": "Next page" });
  element = h(
    "section",
    { class: "panel entities", "aria-label": "Entities" },
    h("h2", {}, "Entities", this.#range, this.#back, this.#next),
    this.#query,
    this.#problem,
    this.#list,
  );

  /** @param {Ask} ask */
  constructor(ask) {
    this.#ask = ask;
  }

  get ids() {
    return this.#rows.map((row) => row.id);
  }

  restart() {
    this.#offset = 0;
    this.#turn(0);
  }

  /** @param {number[]} asked @param {Row[]} rows Those still alive. @param {number | null} selected */
  update(asked, rows, selected) {
    const fresh = new Map(rows.map((row) => [row.id, row]));
    this.#rows = this.#rows.flatMap(
      (row) => fresh.get(row.id) ?? (asked.includes(row.id) ? [] : row),
    );
    this.#selected = selected;
    this.#show();
    if (!this.#isSearching && performance.now() > this.#repeatAt) this.#search();
  }

  /** @param {number} pages */
  #turn(pages) {
    this.#offset = Math.max(0, this.#offset + pages * PAGE_SIZE);
    this.#list.scrollTop = 0;
    this.#search();
  }

  /** One at a time, however fast the typing. */
  async #search() {
    this.#isStale = this.#isSearching;
    if (this.#isSearching) return;
    this.#isSearching = true;
    /** @type {Found} */
    let found = { rows: [], total: 0, seconds: 0 };
    let problem = "";
    try {
      found = await this.#ask("search", { query: this.#query.value, offset: this.#offset });
    } catch (error) {
      problem = messageOf(error);
    }
    this.#isSearching = false;
    if (this.#isStale) return void this.#search();
    if (this.#offset && this.#offset >= found.total) return this.restart();
    this.#repeatAt = performance.now() + 1000 * Math.max(1, found.seconds / SERVER_SHARE);
    this.#rows = found.rows;
    this.#total = found.total;
    show(this.#problem, problem);
    this.#show();
  }

  #show() {
    const end = Math.min(this.#total, this.#offset + PAGE_SIZE);
    const range = this.#total > PAGE_SIZE ? `${count(this.#offset + 1)}–${count(end)} of ` : "";
    show(this.#range, range + count(this.#total));
    this.#back.disabled = !this.#offset;
    this.#next.disabled = end === this.#total;
    const items = this.#rows.map((row) =>
      h(
        "button",
        { "data-entity": row.id, "aria-current": String(row.id === this.#selected) },
        h("span", "line", h("span", "id", `#${row.id}`), h("b", {}, row.kind), summaryOf(row)),
      ),
    );
    show(this.#list, ...items, !items.length && h("p", "empty", "Nothing matches."));
  }
}

/** @param {Row} row */
export function summaryOf(row) {
  const parts = row.summary.flatMap(([name, text]) => [h("span", "dim", ` ${name} `), `${text} `]);
  return h("span", "summary", ...parts);
}
