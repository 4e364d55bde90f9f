/** The node, and how two versions of a tree are matched. */

/**
 * Properties under their names on the wire, such as `font_size`.
 * @typedef {Record<string, any>} Props
 */

/** Starts the type of each node added since the first release, so that no Custom node has it. */
export const OURS = "thinkwheel.";
export const POINTS = `${OURS}Points`;
export const STICK = `${OURS}Stick`;
export const CONTROLLER = `${OURS}Controller`;
export const CHART = `${OURS}Chart`;
export const TILES = `${OURS}Tiles`;
/** Of a Chart. A binding is never nested in a value, so they are `series0`, `series1` and so on. */
export const MAX_SERIES = 16;
// A Custom node may have data called "tooltip", so a later property of every node is stored apart.
export const ACTIONS = `${OURS}actions`;
export const CURSOR = `${OURS}cursor`;
export const TOOLTIP = `${OURS}tooltip`;
export const START_HIDDEN = `${OURS}start_hidden`;
export const TOUCH_ONLY = `${OURS}touch_only`;

/** One element of a UI tree. Build it with `Column`, `Button` and the other constructors. */
export class Node {
  /**
   * @param {string} type
   * @param {Props} [props] Data, a Binding or, under a name that starts with `on_`, a handler.
   * @param {readonly Node[]} [children]
   */
  constructor(type, props = {}, children = []) {
    /** @readonly */
    this.type = type;
    /**
     * @readonly
     * @type {Props}
     */
    this.props = { __proto__: null, ...props };
    /** @readonly */
    this.children = children;
  }
}

/**
 * Name each sibling, so that two versions of a tree agree on which node is which.
 * @param {readonly Node[]} siblings
 */
export function identities(siblings) {
  return numbered(siblings.map(({ type, props }) => `${type}:${props.key ?? props.name ?? ""}`));
}

/**
 * Tell equal names apart by counting them.
 * @param {string[]} names
 */
export function numbered(names) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return names.map((name) => {
    const count = seen.get(name) ?? 0;
    seen.set(name, count + 1);
    return `${name}:${count}`;
  });
}
