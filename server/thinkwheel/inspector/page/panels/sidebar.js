// The worlds of this process, and the players and spectators of the one that is shown.

/** @import { Link, Live, Player, WorldRow } from "../types.js" */

import { h, show } from "../dom.js";
import { count, plural } from "../format.js";

const { compare } = new Intl.Collator(undefined, { numeric: true });

/** @type {(root: Element, live: Live, current: WorldRow | undefined, selected: number | null) => void} */
export function showSidebar(root, live, current, selected) {
  const players = live.world?.players ?? [];
  const unlisted = live.world && current ? current.players - players.length : 0;
  // A reload starts them in any order.
  const worlds = [...live.worlds].sort(
    (a, b) => compare(a.kind, b.kind) || compare(a.name, b.name),
  );
  show(
    root,
    h("h2", {}, "Worlds", h("small", {}, count(live.worlds.length))),
    h("div", "list worlds", ...worlds.map((world) => worldItem(world, world === current))),
    h("h2", {}, "Players", h("small", {}, count(current?.players ?? 0))),
    h(
      "div",
      "list players",
      ...players.map((player) => playerItem(player, player.id === selected)),
      unlisted > 0 && h("p", "empty", `and ${count(unlisted)} more: search for Player`),
    ),
    ...(current?.spectators ? spectatorList(live.world?.spectators ?? [], current.spectators) : []),
  );
}

/** @param {Player[]} listed @param {number} total */
function spectatorList(listed, total) {
  const items = listed.map(({ identity, connected }) =>
    h("div", { class: "line", title: identity }, h("i", connected ? "dot on" : "dot"), identity),
  );
  return [
    h("h2", {}, "Spectators", h("small", {}, count(total))),
    h("div", "list spectators", ...items),
  ];
}

/** @param {WorldRow} world @param {boolean} isCurrent */
function worldItem(world, isCurrent) {
  const sizes = `${plural(world.entities, "entity", "entities")} · ${plural(world.players, "player")}`;
  return h(
    "button",
    { "data-world": world.uid, "aria-current": String(isCurrent) },
    h("span", "line", h("b", {}, world.kind), " ", world.name),
    h("span", "line dim", world.paused && h("span", "badge warm", "paused"), sizes),
  );
}

/** @param {Player} player @param {boolean} isCurrent */
function playerItem({ id, identity, connected, isBot, link }, isCurrent) {
  const title = `${identity} (${isBot ? "a bot" : connected ? "connected" : "away"})`;
  const dot = h("i", connected || isBot ? "dot on" : "dot");
  return h(
    "button",
    { "data-entity": id, "aria-current": String(isCurrent), title },
    h("span", "line", dot, h("span", "id", `#${id}`), identity),
    link && linkFigures(link),
  );
}

/** @param {Link} link */
function linkFigures({ roundTrip, inputs }) {
  const ms = (/** @type {number} */ seconds) => `${count(Math.round(seconds * 1000) || 0)} ms`;
  /** @type {(name: string, value: string, isBad?: boolean) => Element} */
  const figure = (name, value, isBad) =>
    h("span", isBad ? "figure late" : "figure", h("span", {}, name), " ", h("span", {}, value));
  return h(
    "span",
    "figures",
    figure("round trip", roundTrip === null ? "…" : ms(roundTrip)),
    inputs && figure("input buffer", ms(inputs.buffer), inputs.buffer < 0),
    inputs && figure("corrections", count(inputs.corrections)),
  );
}
