/** Adds each class's open public worlds to the list that the server offers. */

import { listWorlds } from "../listing.js";
import { element } from "./dom.js";

/** One who came to watch is not to be seated by a link. */
const WATCH = new URLSearchParams(location.search).has("spectate") ? "&spectate" : "";

/**
 * @param {HTMLElement} item
 * @param {string} world
 */
async function addInstances(item, world) {
  const { worlds } = await listWorlds(".", { world, limit: 20 });
  const items = worlds.map(({ name, labels, players, maxPlayers, locked }) => {
    const seats = `${players}${maxPlayers === null ? "" : ` of ${maxPlayers}`} playing`;
    const facts = [seats, ...labels.values(), ...(locked ? ["locked"] : [])];
    const link = element("a", "", name, " ", element("small", "", facts.join(" · ")));
    link.href = `?${new URLSearchParams({ world, name })}${WATCH}`;
    return element("li", "", link);
  });
  if (items.length) item.append(element("ul", "", ...items));
}

for (const item of document.querySelectorAll("li")) {
  /** @type {HTMLAnchorElement} */ (item.firstChild).href += WATCH;
  // The class's own link works without them, and says what is wrong if anything is.
  addInstances(item, item.textContent).catch(console.warn);
}
