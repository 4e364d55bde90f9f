/** Says in words what the connection is doing, or why the game refused a click. */

import { CloseCode, ConnectionClosed, messageOf } from "../errors.js";
import { later } from "../time.js";
import { button, element, PANEL } from "./dom.js";

const FLASH_SECONDS = 3;
const NEWS_SECONDS = 10;

/** @type {Record<string, string>} */
const ENDINGS = {
  [CloseCode.LEFT]: "You have left the game.",
  [CloseCode.LOST]: "The server cannot be reached.",
  [CloseCode.VERSION_MISMATCH]: "This page and the server are different versions.",
  [CloseCode.UNKNOWN_WORLD]: "There is no such world.",
  [CloseCode.INVALID_OPTIONS]: "The world did not accept these options.",
  [CloseCode.REFUSED]: "The server refused to let you in.",
  [CloseCode.LOCKED]: "This world is closed to new players.",
  [CloseCode.FULL]: "This world is full.",
  [CloseCode.JOIN_FAILED]: "Joining failed.",
  [CloseCode.REPLACED]: "You are now playing in another tab or on another device.",
  [CloseCode.KICKED]: "You were removed from the game.",
  [CloseCode.WORLD_CLOSED]: "This world has ended.",
  [CloseCode.UNAVAILABLE]: "The server cannot take you just now.",
  [CloseCode.SHUTDOWN]: "The server has shut down.",
};

/** @type {Record<string, string>} */
const ENDINGS_OF_WATCHING = {
  ...ENDINGS,
  [CloseCode.UNKNOWN_WORLD]: "There is nothing to watch.",
  [CloseCode.FULL]: "Too many are watching this world.",
  [CloseCode.REPLACED]: "You are now watching in another tab or on another device.",
};

export class Notice {
  /** A live region must be in the page before its text is, or a screen reader stays silent. */
  element = element("div", "");
  #stopTimer = () => {};

  constructor() {
    this.element.role = "status";
    this.clear();
  }

  clear() {
    this.#show("");
  }

  connecting() {
    this.#show("align-items: center", "Connecting…");
  }

  stalled() {
    this.#show("", navigator.onLine ? "Waiting for the server…" : "You are offline.");
  }

  reconnecting() {
    const text = navigator.onLine ? "Reconnecting…" : "You are offline. Reconnecting…";
    this.#show("background: #12151d80", text);
  }

  /** @param {boolean} isSameWorld */
  newPlayer(isSameWorld) {
    const text = isSameWorld
      ? "You were away too long, so you have joined as a new player."
      : "Your place in the last game is gone, so you have joined a new one.";
    this.flash(text, NEWS_SECONDS);
  }

  /** @param {string} text Its time starts with the next frame drawn, so a hidden tab keeps it. */
  flash(text, seconds = FLASH_SECONDS) {
    this.#show("", text);
    const request = requestAnimationFrame(() => {
      this.#stopTimer = later(seconds, () => this.clear());
    });
    this.#stopTimer = () => cancelAnimationFrame(request);
  }

  /**
   * @param {unknown} why
   * @param {Record<string, () => void>} ways Each way on is a button.
   * @param {boolean} isSpectator
   */
  ended(why, ways, isSpectator) {
    const endings = isSpectator ? ENDINGS_OF_WATCHING : ENDINGS;
    const isClosed = why instanceof ConnectionClosed;
    this.#show(
      "align-items: center; background: #12151dc0; pointer-events: auto",
      element(
        "div",
        "font-weight: 600",
        (isClosed && endings[why.code]) || "The game has stopped.",
      ),
      element("div", "color: #98a2b8", isClosed ? why.reason : messageOf(why)),
      ...Object.entries(ways).map(([label, onClick]) => button(label, onClick)),
    );
  }

  /**
   * @param {string} style
   * @param {...(Node | string)} content
   */
  #show(style, ...content) {
    this.#stopTimer();
    this.element.style.cssText = `position: absolute; inset: 0; display: flex; padding: 16px 0;
      justify-content: center; align-items: start; pointer-events: none; ${style}`;
    const panel = element("div", `${PANEL} max-height: 100%; overflow: auto`, ...content);
    this.element.replaceChildren(...(content.length ? [panel] : []));
  }
}
