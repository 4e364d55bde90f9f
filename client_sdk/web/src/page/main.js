/** The script of the page that the server offers. */

import { messageOf } from "../errors.js";
import { fromJson } from "../values/plain.js";
import { mount } from "./mount.js";

const parent = /** @type {HTMLElement} */ (document.getElementById("game"));
const query = new URLSearchParams(location.search);

try {
  const options = fromJson(query.get("options") ?? "{}");
  const name = query.get("name") ?? undefined;
  const game = mount(parent, { world: parent.dataset.world, name, options });
  Object.assign(window, { game }); // for the developer's console
} catch (error) {
  parent.textContent = `The game cannot start from this address: ${messageOf(error)}`;
}
