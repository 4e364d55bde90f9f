// The page as a whole: which world and entity it shows, and keeping the panels up to date.

/** @import { Line } from "./line.js" */
/** @import { Ask, Live, WorldRow } from "./types.js" */

import { h, messageOf, onClick, show } from "./dom.js";
import { Editor } from "./editor/editor.js";
import { Details } from "./panels/details.js";
import { Entities } from "./panels/entities.js";
import { Header } from "./panels/header.js";
import { showPlots } from "./panels/plots.js";
import { showSidebar } from "./panels/sidebar.js";

/** @typedef {{uid: string, kind: string, name: string}} Wanted */

export class App {
  /** @type {Line | null} */
  #line = null;
  /** @type {Wanted | null} It stays while that world is away, as it is during a reload. */
  #world = null;
  /** @type {WorldRow[]} */
  #worlds = [];
  /** @type {number | null} */
  #selected = null;
  #isSelectionNew = false;
  #classCount = 0;

  /** @type {Ask} */
  #ask = async (op, fields) => {
    if (!this.#line || !this.#world) throw new Error("No world is running.");
    return this.#line.ask(op, { world: this.#world.uid, ...fields });
  };

  #header = new Header((op, fields) => this.#ask(op, fields).then(() => this.#refresh()));
  #sidebar = h("nav", { class: "sidebar", "aria-label": "Worlds and players" });
  #plots = h("section", { class: "plots", "aria-label": "Costs" });
  #entities = new Entities(this.#ask);
  #editor = new Editor(this.#ask);
  #details = new Details(this.#editor);
  #main = h(
    "main",
    {},
    this.#plots,
    this.#entities.element,
    this.#details.element,
    this.#editor.element,
  );
  #empty = h("p", "empty whole");
  element = h("div", "app offline", this.#header.element, this.#sidebar, this.#main, this.#empty);

  constructor() {
    this.#main.hidden = this.#empty.hidden = true;
    onClick(this.element, "entity", (id) => this.#select(Number(id)));
    onClick(this.element, "world", (uid) => {
      const world = this.#worlds.find((each) => each.uid === uid);
      if (world) this.#enter(world);
    });
    const kept = history.state; // it outlasts a reload of the page
    if (kept) [this.#world, this.#selected, this.#isSelectionNew] = [kept.world, kept.entity, true];
  }

  /** Until the connection ends, which it throws. @param {Line} line */
  async run(line) {
    this.#line = line;
    this.#classCount = 0; // the code may be new
    this.element.classList.remove("offline");
    try {
      for (let atOnce = true; ; atOnce = false) await this.#poll(line, atOnce);
    } finally {
      line.close();
    }
  }

  /** @param {string} why */
  showOffline(why) {
    this.element.classList.add("offline");
    this.#header.showOffline(why);
  }

  #refresh() {
    if (this.#line) this.#poll(this.#line, true).catch((error) => console.warn(messageOf(error)));
  }

  /** @param {Line} line @param {boolean} atOnce */
  async #poll(line, atOnce) {
    const [world, entity, rows] = [this.#world?.uid, this.#selected, this.#entities.ids];
    /** @type {Live} */
    const live = await line.ask("poll", { world, entity, rows, at_once: atOnce });
    if (world !== this.#world?.uid || entity !== this.#selected) return;
    this.#worlds = live.worlds;
    const current = this.#successor(live.worlds);
    if (current && current.uid !== world) return this.#enter(current);
    this.#world = current ?? this.#world;
    this.#main.hidden = !live.world;
    this.#empty.hidden = Boolean(live.world);
    show(this.#empty, whyEmpty(live, this.#world));
    this.#header.show(live, current, line.pid);
    showSidebar(this.#sidebar, live, current, entity);
    if (!live.world) return;
    showPlots(this.#plots, live.world);
    this.#entities.update(rows, live.world.rows, entity);
    this.#details.show(entity, live.world);
    if (live.world.classCount !== this.#classCount) {
      const classes = await this.#ask("classes").catch(() => null); // the next poll tries again
      if (!classes || !world || world !== this.#world?.uid) return;
      this.#editor.setWorld(world, classes);
      this.#classCount = live.world.classCount;
    }
    if (entity !== this.#selected) return;
    if (this.#isSelectionNew && live.world.entity) this.#editor.suggest(live.world.entity);
    this.#isSelectionNew = false;
  }

  /** The world that was shown, or the one that has taken its name. @param {WorldRow[]} worlds */
  #successor(worlds) {
    const was = this.#world;
    if (!was) return worlds.at(0);
    return (
      worlds.find(({ uid }) => uid === was.uid) ??
      worlds.find(({ kind, name }) => kind === was.kind && name === was.name)
    );
  }

  /** @param {WorldRow} world */
  #enter(world) {
    if (world.uid !== this.#world?.uid) {
      this.#world = world;
      this.#classCount = 0;
      this.#entities.restart();
    }
    this.#select(world.id);
  }

  /** @param {number} id */
  #select(id) {
    this.#selected = id;
    this.#isSelectionNew = true;
    history.replaceState({ world: this.#world, entity: id }, "");
    this.#refresh();
  }
}

/** @param {Live} live @param {Wanted | null} wanted */
function whyEmpty({ worlds, otherWorkers }, wanted) {
  return [
    wanted ? `${wanted.kind} ${wanted.name} is not running here.` : "No world is running here.",
    worlds.length ? "Wait for it, or choose another." : "One opens when a player joins.",
    otherWorkers ? "For another worker, add ?process=N to the address." : "",
  ].join(" ");
}
