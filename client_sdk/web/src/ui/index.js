/** The client's UI tree. It does no I/O: a frontend feeds it input and draws the list it returns. */

export * as ui from "./builders/index.js";
export * as draw from "./draw.js";
export { Event } from "./events.js";
export { Need } from "./layout.js";
export { FixedMetrics } from "./text.js";
export { UiTree } from "./tree.js";
export { Widget } from "./widget.js";

/** @typedef {import("./accessibility.js").Accessible} Accessible */
/** @typedef {import("./controls/input_field.js").EditedField} EditedField */
/** @typedef {import("./materials.js").Material} Material */
/** @typedef {import("./sounds.js").Voice} Voice */
/** @typedef {import("./text.js").Metrics} Metrics */
