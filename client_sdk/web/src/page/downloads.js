/** Saves the files that the game offers. */

import { later } from "../time.js";
import { button, element, PANEL } from "./dom.js";

const SAVED_SECONDS = 5;

/**
 * A browser may block a download that follows no click, and never says so. So a file is saved at
 * once only just after one, and either way it has a button for a while. They stand at the
 * bottom, in the middle, since a game's HUD is most often in the corners.
 */
export class Offers {
  element = element(
    "div",
    `position: absolute; inset: auto 0 0; margin: auto; display: grid; box-sizing: border-box;
    width: fit-content; max-width: min(100%, 24em); max-height: 100%; overflow: auto; pointer-events: auto`,
  );
  /** @type {HTMLElement | null} */
  #arriving = null;

  constructor() {
    this.element.role = "log";
  }

  /** @type {(name: string, share: number | null) => void} */
  progress(name, share) {
    if (share === null) {
      this.#add(
        `${name} did not arrive.`,
        button("Close", () => {}),
      );
      return;
    }
    this.#arriving ??= this.#add(`Receiving ${name}…`, element("progress", "width: 100%"));
    this.#arriving.querySelector("progress")?.setAttribute("value", `${share}`);
  }

  /** @type {(name: string, data: Uint8Array<ArrayBuffer>) => void} */
  offer(name, data) {
    const save = () => {
      // Of no known type, so that the browser never shows it as a page of this origin.
      const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
      Object.assign(element("a", ""), { href, download: name }).click();
      later(60, () => URL.revokeObjectURL(href));
    };
    const isSaved = navigator.userActivation?.isActive && !this.element.querySelector("button");
    const panel = this.#add(
      isSaved ? `${name} is in your downloads.` : `The game offers you ${name}.`,
      button(isSaved ? "Save again" : "Save", save),
      button(isSaved ? "Close" : "Discard", () => {}),
    );
    if (!isSaved) return;
    save();
    const ending = new AbortController();
    const close = () => {
      ending.abort();
      panel.remove();
    };
    later(SAVED_SECONDS, close);
    const onPress = (/** @type {Event} */ event) => event.composedPath().includes(panel) || close();
    addEventListener("pointerdown", onPress, { signal: ending.signal, capture: true });
  }

  /** @type {(text: string, ...controls: HTMLElement[]) => HTMLElement} Any button closes it. */
  #add(text, ...controls) {
    this.#arriving?.remove();
    this.#arriving = null;
    const style = `${PANEL} max-width: none; margin: 8px; box-shadow: none`;
    const panel = element("div", style, element("div", "", text), ...controls);
    for (const each of panel.querySelectorAll("button"))
      each.addEventListener("click", () => panel.remove());
    this.element.append(panel);
    return panel;
  }
}
