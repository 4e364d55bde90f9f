// Questions. The browser's own would stop the page's polling, and with it a pause.

/** @import { Child } from "./dom.js" */

import { button, h } from "./dom.js";

/**
 * Resolves with the choice that was pressed, or "" for Cancel or Escape.
 *
 * @param {Child[]} content
 * @param {string[]} choices Enter in an input presses the first.
 * @returns {Promise<string>}
 */
export function choose(content, choices, { mayCancel = true } = {}) {
  const buttons = choices.map((text, at) =>
    h("button", { value: text, class: !at && "primary" }, text),
  );
  const cancel = mayCancel && button("Cancel", () => dialog.close(), { autofocus: true });
  const form = h("form", { method: "dialog" }, ...content, h("div", "inline", ...buttons, cancel));
  const dialog = h("dialog", {}, form);
  document.body.append(dialog);
  dialog.showModal();
  form.querySelector("input")?.focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/** @type {(question: string, action: string) => Promise<boolean>} */
export async function confirm(question, action) {
  return Boolean(await choose([h("p", {}, question)], [action]));
}
