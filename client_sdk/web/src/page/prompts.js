/** Answers a game's `Prompts` interface, so that one written in Python alone can ask its players. */

import { ErrorCode, RpcError } from "../errors.js";
import { later } from "../time.js";
import { button, element, PANEL } from "./dom.js";

/**
 * @import {Asked} from "../network/providers.js"
 * @typedef {{question: string, seconds?: number | null}} Question
 */

const DOUBLE_CLICK = 500; // milliseconds

/** One question is open at a time. A new one cancels the last. */
export class Dialog {
  element = element("div", "");
  /** Cancels the open question, if there is one. */
  dismiss = () => {};

  functions = {
    /** @type {(question: Question, asked: Asked) => Promise<unknown>} */
    confirm: (question, asked) =>
      this.#ask(question, asked, (answer) => [
        button("Yes", () => answer(true)),
        button("No", () => answer(false)),
      ]),

    /** @type {(question: Question & {options: unknown[]}, asked: Asked) => Promise<unknown>} */
    choose: (question, asked) =>
      this.#ask(question, asked, (answer) =>
        question.options.map((option) => button(String(option), () => answer(option))),
      ),

    /** @type {(question: Question, asked: Asked) => Promise<unknown>} */
    prompt: (question, asked) =>
      this.#ask(question, asked, (answer) => {
        const style = `box-sizing: border-box; width: 100%; margin-top: 8px; padding: 8px;
          border: 1px solid #3d465c; border-radius: 8px; background: #141822; color: inherit;
          font: inherit;`;
        const input = element("input", style);
        input.ariaLabel = question.question;
        input.addEventListener("keydown", (event) => {
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault(); // the game may be mounted inside a form
          answer(input.value);
        });
        return [input, button("OK", () => answer(input.value))];
      }),
  };

  /**
   * @param {Question} question
   * @param {Asked} asked
   * @param {(answer: (value: unknown) => void) => HTMLElement[]} makeControls
   */
  #ask({ question, seconds }, { signal, secondsAgo, secondsLeft }, makeControls) {
    const allowed = seconds ? seconds - secondsAgo : Infinity;
    const left = Math.max(0, Math.min(allowed, secondsLeft));
    this.dismiss();
    return new Promise((resolve, reject) => {
      const open = new AbortController();
      const close = () => {
        stopTimer?.();
        signal.removeEventListener("abort", this.dismiss);
        this.dismiss = () => {};
        open.abort();
        panel.remove();
      };
      const controls = makeControls((value) => {
        close();
        resolve(value);
      });
      const style = `${PANEL} position: absolute; inset: 0; margin: auto; width: fit-content;
        height: fit-content; max-height: 90%; overflow: auto; outline: 0; pointer-events: auto;`;
      const panel = element("div", style, element("div", "", question), ...controls);
      this.dismiss = () => {
        close();
        reject(new RpcError("the question was not answered", ErrorCode.CANCELLED));
      };
      signal.addEventListener("abort", this.dismiss);
      // Where the two end together, it is the server's time-out, and not a refusal of ours.
      const stopTimer = allowed < secondsLeft - 0.001 ? later(left, this.dismiss) : null;
      if (0 < left && left < Infinity) panel.append(timeBar(left, secondsAgo + left));
      Object.assign(panel, { role: "dialog", ariaLabel: question, tabIndex: -1 });
      this.element.append(panel);
      const openedAt = performance.now();
      const onClick = (/** @type {MouseEvent} */ event) => {
        const isStray = event.detail > 1 && event.timeStamp - openedAt < DOUBLE_CLICK;
        if (isStray) event.stopPropagation(); // the first half of it raised the question
      };
      panel.addEventListener("click", onClick, { capture: true });
      afterSentence(open.signal, () => this.#borrowFocus(panel, open.signal));
    });
  }

  /** @type {(panel: HTMLElement, signal: AbortSignal) => void} Until the signal aborts. */
  #borrowFocus(panel, signal) {
    if (panel.contains(document.activeElement)) return;
    const before = /** @type {HTMLElement | null} */ (document.activeElement);
    // Not a button: a key that the player is pressing for the game must not answer.
    (panel.querySelector("input") ?? panel).focus({ preventScroll: true });
    signal.addEventListener("abort", () => {
      const heir = before?.isConnected
        ? before
        : this.element.parentElement?.querySelector("canvas");
      if (panel.contains(document.activeElement)) heir?.focus({ preventScroll: true });
    });
  }
}

/**
 * Act now or, if the player is typing, once they have sent that or left it.
 * @type {(signal: AbortSignal, act: () => void) => void}
 */
function afterSentence(signal, act) {
  const field = /** @type {HTMLInputElement | null} */ (document.activeElement);
  if (!(field?.matches("input, textarea") && field.value)) return act();
  const check = () => {
    if (signal.aborted || (document.activeElement === field && field.value)) return;
    act();
  };
  field.addEventListener("focusout", () => later(0, check), { signal });
  field.addEventListener("keydown", ({ key }) => key === "Enter" && later(0, check), { signal });
}

/** @type {(left: number, whole: number) => HTMLElement} It empties as the seconds run out. */
function timeBar(left, whole) {
  const style = "height: 4px; margin-top: 10px; background: #4668e0; transform-origin: left";
  const bar = Object.assign(element("div", style), { role: "timer", ariaLabel: "Time left" });
  const scale = [`${left / whole} 1`, "0 1"];
  bar.animate({ scale }, { duration: 1000 * left, fill: "forwards" });
  return bar;
}
