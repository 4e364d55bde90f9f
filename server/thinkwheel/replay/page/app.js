// The page: the browser SDK's picture of the game, and the controls around it.

/** @import { Remote } from "./remote.js" */
/** @import { Player, Status } from "./types.js" */

import { CanvasView, connect } from "/thinkwheel/browser.js";
import { button, h, messageOf, onClick, show } from "../../inspector/page/dom.js";
import { count } from "../../inspector/page/format.js";
import { brand } from "../../inspector/page/panels/header.js";
import { Sidebar } from "./sidebar.js";
import { Transport } from "./transport.js";
import { clock, nameOf } from "./wording.js";

const EVERYTHING = "everything";
const ADDRESS_MS = 1000; // Safari allows only so many changes to it

export class App {
  #remote;
  #transport;
  #sidebar;
  #eyes;
  #badges = h("div", "badges");
  #notices = h("div", { class: "notices", role: "status" });
  #picture = h("div", "picture");
  #cover = h("div", { class: "cover", role: "status" });
  #question = h("div", { class: "question", role: "note", "aria-label": "Open question" });
  #coverKey = "";
  #failure = "";
  #copy = button("Copy link", () => this.#copyLink());
  #center;
  #addressedAt = 0;

  /** @param {Remote} remote */
  constructor(remote) {
    const { world, name } = remote.outline;
    this.#remote = remote;
    this.#transport = new Transport(remote);
    this.#sidebar = new Sidebar(remote);
    this.#eyes = h("select", {
      onchange: () => remote.look(Number(this.#eyes.value) || null),
      onpointerdown: () => this.#listEyes(),
      onfocus: () => this.#listEyes(),
    });
    this.#center = button("Center", () => remote.look(null), { title: "Go to the players" });
    const title = h("h1", {}, world, " ", h("span", "dim", name));
    const choices = h("div", "choices", h("label", {}, "Eyes", this.#eyes), this.#copy);
    const stage = h("div", "stage", this.#picture, this.#question, this.#cover, this.#badges);
    stage.append(h("div", "corner", this.#center));
    this.element = h(
      "div",
      "replay",
      h("header", {}, brand(), h("div", "title", title), choices),
      this.#notices,
      h("main", {}, stage, this.#transport.element, this.#sidebar.element),
    );
    document.title = `${world} · Replay`;
    remote.onStatus = (status) => this.#show(status);
    remote.onOutline = () => this.#showOutline();
    this.#showOutline();
    onClick(this.#notices, "reload", () => location.reload());
    addEventListener("hashchange", ({ newURL }) => this.follow(newURL));
    document.addEventListener("visibilitychange", () => document.hidden && remote.play(false));
  }

  /** @param {string} link One to a moment opens paused there. Any other plays from the start. */
  follow(link) {
    const remote = this.#remote;
    const { hasLooks, players } = remote.outline;
    const asked = new URLSearchParams(new URL(link).hash.slice(1));
    const moment = /^(\d{1,15})\.(\d{1,15})$/.exec(asked.get("at") ?? "");
    const chosen = players.find(({ id }) => String(id) === asked.get("eyes"));
    // A game of screens alone, such as one of cards, has nothing to show but through a player.
    const first = hasLooks || asked.has("eyes") ? null : players.find(({ isBot }) => !isBot);
    const player = chosen ?? first;
    const unread = remote.isReading && /^\d{1,15}$/.exec(asked.get("eyes") ?? "");
    remote.play(false);
    const to = moment ? [Number(moment[1]), Number(moment[2])] : (player?.joins[0] ?? 0);
    remote.follow(to, player?.id ?? (unread ? Number(unread[0]) : null));
    if (!moment && !matchMedia("(prefers-reduced-motion: reduce)").matches) remote.play(true);
  }

  /** It waits for as long as the chosen player is absent. Rejects if the SDK gives up. */
  async watch() {
    await this.#remote.settled; // or a link to one player's eyes would first show everything
    const client = await connect("/", { token: this.#remote.outline.token });
    const assetUrl = (/** @type {string} */ name) => client.assetUrl(name);
    new CanvasView(this.#picture, { assetUrl, label: "The recorded game" }).attach(client.ui);
    this.#sidebar.client = client;
    client.onFrame(() => this.#remote.status.isPlaying || this.#sidebar.showEntities());
    client.onStatus(() => client.closed && this.showFailure(client.closed));
    return client;
  }

  /** @param {unknown} error */
  showFailure(error) {
    this.#failure = `${messageOf(error)}. Reload the page to try again.`;
  }

  showEnded() {
    this.#transport.element.inert = true;
    const advice = "Run thinkwheel replay again, and reload this page.";
    show(this.#notices, h("p", "problem", `The replay has stopped. ${advice}`));
  }

  #showOutline() {
    if (this.#eyes !== document.activeElement) this.#listEyes();
    this.#transport.showOutline();
    this.#sidebar.showOutline();
  }

  /** As the list is about to open. Of an hour's players, few may be there at this moment. */
  #listEyes() {
    const { outline, status, playersHere } = this.#remote;
    const here = new Set(playersHere);
    const away = outline.players.filter((player) => !here.has(player));
    const option = (/** @type {Player} */ each) => h("option", { value: each.id }, nameOf(each));
    show(
      this.#eyes,
      h("option", { value: EVERYTHING }, "Everything"),
      here.size > 0 && h("optgroup", { label: "Here now" }, ...playersHere.map(option)),
      away.length > 0 && h("optgroup", { label: "At other times" }, ...away.map(option)),
    );
    this.#eyes.value = String(status.eyes ?? EVERYTHING);
  }

  /** @param {Status} status */
  #show(status) {
    const { eyes, position, presence, tempo, damage, question } = status;
    const { assetsProblem, hasLooks, hasStart } = this.#remote.outline;
    this.#transport.show(status);
    this.#sidebar.show(status);
    if (this.#eyes.dataset.shown !== String(eyes)) {
      this.#eyes.dataset.shown = String(eyes);
      this.#eyes.value = String(eyes ?? EVERYTHING);
    }
    this.#center.hidden = eyes !== null || !hasLooks;
    const undoing = this.#remote.undoing(position);
    const badge = (/** @type {string} */ text) => h("span", "badge warm", text);
    show(
      this.#badges,
      undoing && badge(`Undone: a crash took the world back to tick ${count(undoing.tick)}`),
      presence === "dropped" && badge("Disconnected: the player did not see this"),
      tempo && badge(`The world ${tempo}`),
    );
    const options = question?.options.map((option) => h("span", {}, option)) ?? [];
    show(this.#question, question && h("p", {}, question.text), ...options);
    const more = damage.length > 1 ? ` (and ${count(damage.length - 1)} more)` : "";
    show(
      this.#notices,
      !hasStart && h("p", {}, "The beginning of this recording has been deleted."),
      damage.length > 0 &&
        h("p", {}, `This recording is damaged, and plays where it is whole: ${damage[0]}${more}.`),
      assetsProblem &&
        h("p", {}, `No images or sounds: ${assetsProblem}. Give them with --assets DIR.`),
      status.isOutdated &&
        h(
          "p",
          {},
          "The recording has changed since it was opened. ",
          h("button", { type: "button", class: "small", "data-reload": true }, "Load it again"),
        ),
    );
    this.#showCover(status);
    const isDue = !status.isPlaying || Date.now() - this.#addressedAt > ADDRESS_MS;
    if (isDue && !this.#remote.isBusy) this.#keepAddress();
  }

  /** @param {Status} status What there is to say, in place of the picture. */
  #showCover({ eyes, position, presence, problem, isWaiting }) {
    const remote = this.#remote;
    const player = remote.outline.players.find(({ id }) => id === eyes);
    const joins = player?.joins.find((at) => at > position) ?? player?.joins.at(-1);
    const trouble = problem || this.#failure;
    let text = trouble && `This moment cannot be shown: ${trouble}`;
    if (!text && isWaiting) text = "Reading the recording up to this moment…";
    else if (!text && player && presence === "absent")
      text = `${nameOf(player)} is not in the world now.`;
    else if (!text && !player && !remote.outline.hasLooks)
      text = "This game is drawn only on its players' screens. Choose one's eyes, or see Entities.";
    if (this.#coverKey === `${text} ${joins}`) return;
    this.#coverKey = `${text} ${joins}`;
    this.#picture.inert = Boolean(text);
    this.#cover.replaceChildren(...(text ? [h("p", {}, text)] : []));
    if (presence === "absent" && !isWaiting && joins !== undefined)
      this.#cover.append(button(`Go to the join at ${clock(joins)}`, () => remote.seek(joins)));
  }

  #keepAddress() {
    const { moment, eyes } = this.#remote.status;
    const hash = `#at=${moment}&eyes=${eyes ?? EVERYTHING}`;
    if (location.hash !== hash) history.replaceState(null, "", hash);
    this.#addressedAt = Date.now();
  }

  async #copyLink() {
    this.#keepAddress();
    const copying = navigator.clipboard.writeText(location.href);
    show(
      this.#copy,
      await copying.then(
        () => "Copied",
        () => "Copy the address",
      ),
    );
    setTimeout(() => show(this.#copy, "Copy link"), 2000);
  }
}
