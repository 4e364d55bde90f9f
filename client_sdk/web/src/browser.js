/** The whole SDK: the network half, the UI tree, its renderer, and `mount`. */

export * from "./index.js";
export { Game, mount } from "./page/mount.js";
export * from "./render/index.js";
export * from "./ui/index.js";
export { connect, UiClient } from "./ui_client.js";

/**
 * @typedef {import("./page/mount.js").MountOptions} MountOptions
 * @typedef {import("./render/view.js").ViewOptions} ViewOptions
 */
