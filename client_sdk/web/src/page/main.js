/** The script of the page that the server offers. */

import { messageOf } from "../errors.js";
import { fromJson } from "../values/plain.js";
import { mount } from "./mount.js";

const parent = /** @type {HTMLElement} */ (document.getElementById("game"));
const { world, script } = parent.dataset;

/** @param {import("./mount.js").MountOptions} asked */
async function start(asked) {
  let game;
  try {
    const own = script ? await import(new URL(script, location.href).href) : {};
    game = mount(parent, { ...asked, ...own.options });
    Object.assign(window, { game }); // for the developer's console
    await own.default?.(game);
  } catch (error) {
    game?.destroy();
    parent.textContent = `The game cannot start: ${messageOf(error)}`;
    console.error(error);
  }
}

try {
  const query = new URLSearchParams(location.search);
  const options = fromJson(query.get("options") ?? "{}");
  start({ world, name: query.get("name") ?? undefined, options, spectate: query.has("spectate") });
} catch (error) {
  parent.textContent = `The game cannot start from this address: ${messageOf(error)}`;
}
