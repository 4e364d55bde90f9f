// Getting in, and back in whenever the server restarts.

import { App } from "./app.js";
import { h, messageOf } from "./dom.js";
import { Denied, Line } from "./line.js";

const TOKEN_KEY = "thinkwheel.admin-token";
const RETRY_MS = 700;

/** @param {string} problem @returns {Promise<string>} */
function askForToken(problem) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const form = h(
    "form",
    { method: "dialog" },
    h("h1", {}, "Thinkwheel inspector"),
    h("label", {}, "Admin token", input),
    problem && h("p", { class: "problem", role: "alert" }, problem),
    h("button", "primary", "Open"),
  );
  const dialog = h("dialog", "sign-in", form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(input.value);
    };
  });
}

const app = new App();
document.body.append(app.element);
for (;;) {
  try {
    await app.run(await Line.open(sessionStorage.getItem(TOKEN_KEY) ?? ""));
  } catch (error) {
    if (error instanceof Denied) {
      sessionStorage.removeItem(TOKEN_KEY);
      sessionStorage.setItem(TOKEN_KEY, await askForToken(error.message));
    } else {
      app.showOffline(messageOf(error));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
