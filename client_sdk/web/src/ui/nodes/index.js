/** UI trees as data, built on a client. Properties come last: `ui.Button("Go", {onClick})`. */

export * from "./constructors.js";
export { Node } from "./node.js";
export { bind, item, self as this } from "./values.js";
