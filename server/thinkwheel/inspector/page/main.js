// Getting in, and back in whenever the server restarts.

import { App } from "./app.js";
import { choose } from "./dialog.js";
import { h, messageOf } from "./dom.js";
import { Denied, Line } from "./line.js";

const TOKEN_KEY = "thinkwheel.admin-token";
const RETRY_MS = 700;

/** @param {string} problem */
async function askForToken(problem) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const content = [
    h("h1", {}, "Thinkwheel inspector"),
    h("label", {}, "Admin token", input),
    problem && h("p", { class: "problem", role: "alert" }, problem),
  ];
  await choose(content, ["Open"], { mayCancel: false });
  return input.value;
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
