/** Answers a game's `Prompts` interface, so that one written in Python alone can ask its players. */

import { ErrorCode, RpcError } from "../errors.js";
import { later } from "../time.js";
import { button, element, PANEL } from "./dom.js";

/** @typedef {{question: string, seconds?: number | null}} Question */

/** One question is open at a time. A new one cancels the last. */
export class Dialog {
  element = element("div", "");
  /** Cancels the open question, if there is one. */
  dismiss = () => {};

  functions = {
    /** @param {Question} question */
    confirm: (question) =>
      this.#ask(question, (answer) => [
        button("Yes", () => answer(true)),
        button("No", () => answer(false)),
      ]),

    /** @param {Question & {options: unknown[]}} question */
    choose: (question) =>
      this.#ask(question, (answer) =>
        question.options.map((option) => button(String(option), () => answer(option))),
      ),

    /** @param {Question} question */
    prompt: (question) =>
      this.#ask(question, (answer) => {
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
   * @param {(answer: (value: unknown) => void) => HTMLElement[]} makeControls
   */
  #ask({ question, seconds }, makeControls) {
    this.dismiss();
    return new Promise((resolve, reject) => {
      const focused = /** @type {HTMLElement | null} */ (document.activeElement);
      const close = () => {
        stopTimer?.();
        this.dismiss = () => {};
        if (panel.contains(document.activeElement)) focused?.focus({ preventScroll: true });
        panel.remove();
      };
      const controls = makeControls((value) => {
        close();
        resolve(value);
      });
      const style = `${PANEL} position: absolute; inset: 0; margin: auto; width: fit-content;
        height: fit-content; max-height: 90%; overflow: auto; outline: 0;`;
      const panel = element("div", style, element("div", "", question), ...controls);
      this.dismiss = () => {
        close();
        reject(new RpcError("the question was not answered", ErrorCode.CANCELLED));
      };
      const stopTimer = seconds ? later(seconds, this.dismiss) : null;
      Object.assign(panel, { role: "dialog", ariaLabel: question, tabIndex: -1 });
      this.element.append(panel);
      // Not a button: a key that the player is pressing for the game must not answer.
      (panel.querySelector("input") ?? panel).focus({ preventScroll: true });
    });
  }
}
