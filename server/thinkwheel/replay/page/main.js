import { h, messageOf } from "../../inspector/page/dom.js";
import { Line, opened } from "../../inspector/page/line.js";
import { App } from "./app.js";
import { Remote } from "./remote.js";

try {
  const line = new Line(await opened(`ws://${location.host}/controls`));
  const remote = new Remote(line, await line.ask("open"), await line.ask("poll"));
  const app = new App(remote);
  document.body.append(app.element);
  app.follow(location.href);
  const ready = app.watch();
  ready.catch((error) => app.showFailure(error));
  Object.assign(window, { replay: { remote, ready } }); // for the developer's console
  await remote.run();
  app.showEnded();
} catch (error) {
  document.body.replaceChildren(h("p", "whole problem", messageOf(error)));
  console.error(error);
}
