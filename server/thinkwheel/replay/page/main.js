import { h, messageOf } from "../../inspector/page/dom.js";
import { Line, opened } from "../../inspector/page/line.js";
import { App } from "./app.js";
import { Remote } from "./remote.js";

/** @type {App | undefined} */
let app;
try {
  const line = new Line(await opened(`ws://${location.host}/controls`));
  const remote = new Remote(line, await line.ask("open"), await line.ask("poll"));
  app = new App(remote);
  document.body.append(app.element);
  app.follow(location.href);
  const ready = app.watch();
  Object.assign(window, { replay: { remote, ready } }); // for the developer's console
  await Promise.all([remote.run(), ready]);
} catch (error) {
  if (app) app.showEnded("The replay has stopped.");
  else document.body.append(h("p", "whole problem", messageOf(error)));
}
