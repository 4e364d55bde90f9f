// A file of named handlers: as it was opened, and the changes since. The server reads and writes
// the formats, by the rules of `thinkwheel check`.

/** @import { Ask, Entry } from "../types.js" */

import { confirm } from "../dialog.js";
import { button, h, messageOf, onClick, show } from "../dom.js";
import { plural } from "../format.js";

/** @typedef {{name: string, data: string | null, changes: [string, string | null][]}} Contents */

export class HandlerFile {
  /** @type {Entry[]} */
  entries = [];
  /** It has changes that are in no download. */
  isChanged = false;
  #ask;
  /** @type {Contents} */
  #contents = { name: "handlers.toml", data: null, changes: [] };
  /** @type {string | null} */
  #current = null;

  #chooser = h("input", {
    type: "file",
    accept: ".toml,.json",
    hidden: true,
    onchange: () => this.#reporting(this.#open()),
  });
  #title = h("span", "line");
  #list = h("div", "chips");
  #problem = h("p", { class: "problem", role: "alert" });

  /**
   * @param {Ask} ask
   * @param {object} editor
   * @param {(entry: Entry) => void} editor.open
   * @param {() => Promise<boolean>} editor.beforeDownload False to call it off.
   */
  constructor(ask, { open, beforeDownload }) {
    this.#ask = ask;
    const downloads = ["TOML", "JSON"].map((format) => {
      const download = async () => (await beforeDownload()) && this.#download(format.toLowerCase());
      const props = { class: "small", "aria-label": `Download ${format}`, title: "Download" };
      return button(`↓ ${format}`, () => this.#reporting(download()), props);
    });
    const choose = button("Open file", () => this.#chooser.click(), { class: "small" });
    this.element = h(
      "div",
      { class: "file", role: "group", "aria-label": "Handler file" },
      h("div", "inline", this.#title, this.#chooser, choose, ...downloads),
      this.#list,
      this.#problem,
    );
    onClick(this.#list, "entry", (at) => open(this.entries[Number(at)]));
    onClick(this.#list, "remove", (at) => this.#reporting(this.#remove(this.entries[Number(at)])));
    this.#show();
  }

  /** The name of the entry that the editor holds. */
  get current() {
    return this.#current;
  }

  set current(name) {
    this.#current = name;
    this.#show();
  }

  /** Throws if `check` would refuse it. @param {string} name @param {string | null} json */
  async put(name, json) {
    const changes = [...new Map(this.#contents.changes).set(name, json)];
    const contents = { ...this.#contents, changes };
    /** @type {{entries: Entry[]}} */
    const { entries } = await this.#ask("file", contents);
    const problems = entries.find((entry) => entry.name === name)?.problems;
    if (problems?.length) throw new Error(problems.join("\n"));
    [this.#contents, this.entries, this.isChanged] = [contents, entries, true];
    this.#show();
  }

  /** Against code that may be new. */
  async recheck() {
    const contents = this.#contents;
    const told = await this.#ask("file", contents).catch(() => null);
    if (told && contents === this.#contents) this.entries = told.entries;
    this.#show();
  }

  async #open() {
    const [file] = this.#chooser.files ?? [];
    if (!file) return;
    const bytes = new Uint8Array(await file.arrayBuffer());
    this.#chooser.value = ""; // or the same file could not be chosen again
    const data = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    const contents = { name: file.name, data, changes: [] };
    const { entries } = await this.#ask("file", contents);
    const question = `The changes to ${this.#contents.name} have not been downloaded.`;
    if (this.isChanged && !(await confirm(question, "Discard them"))) return;
    [this.#contents, this.entries, this.isChanged] = [contents, entries, false];
    this.current = null;
  }

  /** @param {Entry} entry */
  async #remove({ name }) {
    if (await confirm(`Remove “${name}” from the file?`, "Remove")) await this.put(name, null);
  }

  /** @param {string} format */
  async #download(format) {
    const contents = this.#contents;
    const { text, entries } = await this.#ask("file", { ...contents, write: format });
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    h("a", { href, download: contents.name.replace(/\w+$/, format) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    if (contents === this.#contents) [this.entries, this.isChanged] = [entries, false];
    this.#show();
  }

  /** @param {Promise<unknown>} work */
  #reporting(work) {
    work.catch((error) => show(this.#problem, messageOf(error)));
  }

  #show() {
    const isOpen = this.#contents.data !== null || this.isChanged || this.entries.length > 0;
    show(
      this.#title,
      isOpen ? h("b", {}, this.#contents.name) : h("span", "dim", "No file"),
      this.isChanged && h("span", { class: "warm", title: "Not downloaded yet" }, " •"),
    );
    const chips = this.entries.map(({ name, problems }, at) =>
      h(
        "span",
        { class: problems.length ? "chip wrong" : "chip", title: problems.join("\n") },
        h("button", { "data-entry": at, "aria-current": String(name === this.#current) }, name),
        h("button", { "data-remove": at, "aria-label": `Remove ${name}` }, "×"),
      ),
    );
    show(this.#list, ...chips);
    const wrong = this.entries.filter(({ problems }) => problems.length).length;
    show(this.#problem, wrong > 0 && `The game would refuse ${plural(wrong, "entry", "entries")}.`);
  }
}
