/** The player's switch for sound. It is remembered for the site, and shown once there is a sound. */

import { liftClear } from "../ui/internal.js";

/** @import {UiTree} from "../ui/tree.js" */

const SIZE = 44; // CSS pixels
const MARGIN = 8;
const PLACING_INTERVAL = 500; // milliseconds
const KEY = "thinkwheel:muted";
const CONE = "M3 9h4l5-4v14l-5-4H3z";
const WAVES = "M16 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12";
const CROSS = "M16 9l6 6M22 9l-6 6";

export class MuteButton {
  element = Object.assign(document.createElement("button"), { type: "button", ariaLabel: "Mute" });
  #icon = svg("path");
  #speaker;
  #placedAt = -Infinity;

  /** @param {{muted: boolean}} speaker */
  constructor(speaker) {
    this.#speaker = speaker;
    const { element } = this;
    const picture = svg("svg");
    picture.setAttribute("viewBox", "0 0 24 24");
    picture.style.cssText = `display: block; width: 24px; height: 24px; fill: none; stroke: #fff;
      stroke-width: 2; stroke-linecap: round; stroke-linejoin: round`;
    picture.append(this.#icon);
    element.append(picture);
    element.style.cssText = `all: initial; outline: revert; position: absolute; right: ${MARGIN}px;
      bottom: ${MARGIN}px; padding: 10px; border-radius: 50%; background: #0007; cursor: pointer;
      pointer-events: auto`;
    element.onmousedown = (event) => event.preventDefault(); // the game keeps the keys
    element.onkeydown = (event) => event.stopPropagation(); // unless the player tabs here
    element.onclick = () => this.set(!speaker.muted);
    this.#show(withStorage((storage) => storage.getItem(KEY)) === "true");
  }

  /** @param {UiTree} tree Rise above whatever control it has in the corner, such as a Stick. */
  keepClearOf(tree) {
    if (performance.now() - this.#placedAt < PLACING_INTERVAL) return;
    this.#placedAt = performance.now();
    const [[width, height], { density }] = [tree.screen, tree];
    const reach = (SIZE + 2 * MARGIN) * density;
    const lift = liftClear(tree, [width - reach, height - reach, width, height]);
    this.element.style.bottom = `${MARGIN + lift / density}px`;
  }

  /** @param {boolean} muted */
  set(muted) {
    this.#show(muted);
    withStorage((storage) => storage.setItem(KEY, String(muted)));
  }

  /** @param {boolean} muted */
  #show(muted) {
    this.#speaker.muted = muted;
    this.element.ariaPressed = String(muted);
    const path = CONE + (muted ? CROSS : WAVES);
    this.#icon.setAttribute("d", path);
    this.#icon.style.setProperty("d", `path("${path}")`); // the box's `all: revert` clears the other
  }
}

/** @param {"svg" | "path"} name */
function svg(name) {
  return document.createElementNS("http://www.w3.org/2000/svg", name);
}

/** @param {(storage: Storage) => unknown} use A sandboxed frame has none, and forgets. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
