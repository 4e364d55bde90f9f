/** What each property can hold, and what has to be rebuilt when it changes. */

import { isNumber } from "./nodes/formatting.js";
import { ACTIONS, CURSOR, OURS, START_HIDDEN, TOOLTIP } from "./nodes/node.js";

/**
 * @param {...string} lines
 * @returns {ReadonlySet<string>}
 */
export const names = (...lines) => new Set(lines.join(" ").split(" "));

/** @type {(kind: string, line: string) => [string, string][]} */
const ownedBy = (kind, line) => line.split(" ").map((name) => [name, kind]);

// A change to a property that is in none of these sets dirties layout and vertices.
export const STRUCTURE = names(
  "visible world camera layer order distance depth far maskable ignore_layout",
);
export const PLACEMENT = names(
  "scale rotation yaw opacity enabled ignore_parent_groups clip clip_padding mask raycast_padding",
);
export const VERTICES = names("color radius border border_color fill fill_from slice");
export const MATERIAL = names("modifiers");
export const INERT = names(
  "name key label drag_data raycast raycast_filter blocks_raycasts hit_reversed alpha_threshold",
  "navigation navigation_wrap nav_left nav_right nav_up nav_down autofocus value items",
  ...[ACTIONS, CURSOR, START_HIDDEN, TOOLTIP],
);

export const CURSORS = /** @type {const} */ ([
  ...["default", "none", "pointer", "text", "crosshair", "move", "grab", "grabbing", "not-allowed"],
  ...["wait", "progress", "help", "ew-resize", "ns-resize", "nwse-resize", "nesw-resize"],
]);

const NUMBERS = names(
  "volume snap",
  "x y width height margin rotation yaw min_width min_height preferred_width preferred_height",
  "max_width max_height flex_width flex_height radius border opacity layer order distance fill",
  "alpha_threshold min max handle_size sensitivity depth far",
);
const POSITIVE = names("scale_factor font_size zoom reach seconds diameter");
const COUNTS = names("frame columns rows limit steps max_length");
const FLAGS = names(
  "flip_x flip_y crisp",
  "visible enabled ignore_layout clip maskable raycast blocks_raycasts ignore_parent_groups",
  "hit_reversed navigation_wrap autofocus world reverse control_width control_height",
  "expand_width expand_height use_scale vertical horizontal descending bold wrap allow_off",
  "whole inertia scrollbars stick_to_end multiline clear_on_submit lazy pan",
);
const WORDS = names(
  "animation sound",
  "anchor align fit_width fit_height color border_color label navigation nav_left nav_right",
  "nav_up nav_down camera unit start key_by sort_by sprite fill_from direction movement",
  "placeholder content title steer",
);
const POSITIVE_PAIRS = names("reference_size view_size zoom_range frame_size");
/**
 * The lengths that a list of numbers may have. 0 allows one number on its own.
 * @type {[ReadonlySet<string>, number[]][]}
 */
const LENGTHS = [
  [names("anchor_min anchor_max pivot cell", ...POSITIVE_PAIRS), [2]],
  [names("scale spacing"), [0, 2]],
  [names("padding clip_padding raycast_padding slice"), [0, 2, 4]],
  [names("bounds region"), [4]],
];
/** On any other type of node, such a name may be a Custom node's own data. */
const OF_ONE_TYPE = new Map([
  ...ownedBy("Image", "region frame_size frame animation flip_x flip_y crisp"),
  ...ownedBy(`${OURS}Sound`, "sound volume reach"),
  ...ownedBy(`${OURS}Flash`, "seconds"),
  ...ownedBy(`${OURS}Points`, "diameter snap"),
  ...ownedBy("Camera", "fog"),
]);
const MODIFIERS = names("tint,string fade,# outline,string,# shadow,string,#,#");

/**
 * As in Python, an empty collection is false.
 * @param {unknown} value
 */
export function truthy(value) {
  if (value instanceof Map || value instanceof Set) return value.size > 0;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length > 0;
  return Boolean(value) || Number.isNaN(value);
}

/**
 * What a binding gave if the property can hold it, or else null, for its default.
 * @param {string} name
 * @param {unknown} value
 * @param {string} [kind] The type of the node, unless the property is known to be one of ours.
 */
export function accept(name, value, kind) {
  if (kind && (OF_ONE_TYPE.get(name) ?? kind) !== kind) return value;
  const isWord =
    (name === "bounds" && value === "map") || (name === "pan" && value === "secondary");
  if (isWord && (kind ?? "Camera") === "Camera") return value;
  if (name === "fog") return typeof value === "string" ? value : truthy(value);
  if (FLAGS.has(name)) return truthy(value);
  if (COUNTS.has(name)) return isNumber(value) && value >= 0 ? Math.floor(value) : null;
  return fits(name, value) ? value : null;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function fits(name, value) {
  if (NUMBERS.has(name)) return isNumber(value);
  if (POSITIVE.has(name)) return isNumber(value) && value > 0;
  if (WORDS.has(name)) return typeof value === "string";
  if (name === "modifiers") return Array.isArray(value) && value.every(isModifier);
  const lengths = LENGTHS.find(([named]) => named.has(name))?.[1];
  if (!lengths) return true;
  if (!Array.isArray(value)) return lengths.includes(0) && isNumber(value);
  const least = POSITIVE_PAIRS.has(name) ? 0 : -Infinity;
  const sized = value.length > 0 && lengths.includes(value.length);
  return sized && value.every((each) => isNumber(each) && each > least);
}

/** @param {unknown} value */
function isModifier(value) {
  if (!Array.isArray(value)) return typeof value === "function";
  const [kind, ...rest] = value;
  const types = rest.map((each) => (isNumber(each) ? "#" : typeof each));
  return /^[a-z]+$/.test(kind) && MODIFIERS.has([kind, ...types].join());
}
