/** UI trees as data, built on a client. Properties come last: `ui.Button("Go", {onClick})`. */

export { Node } from "../nodes/node.js";
export { bind, item, self as this } from "../nodes/values.js";
export { focus, hide, show, toggle } from "./actions.js";
export * from "./constructors.js";
export { Chart, Tiles } from "./figures.js";
export { aim, axis, Controller, held, point } from "./steering.js";
