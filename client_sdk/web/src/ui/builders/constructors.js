/** One constructor for each type of node, and one for each material modifier. */

import { checkKey } from "../nodes/keys.js";
import { Node, OURS, STICK } from "../nodes/node.js";
import { Binding, isPlainObject } from "../nodes/values.js";
import { build, checkColor, literalsOf } from "./build.js";
import * as p from "./props.js";

/** @import {Modifier} from "../materials.js" */
/** @import {Child} from "./build.js" */
/** @import {Property, PropsOf} from "./props.js" */

/**
 * @template {Record<string, Property<any>>} Table
 * @param {string} kind
 * @param {Table} allowed
 * @returns {(...given: Child[] | [...Child[], PropsOf<Table>]) => Node}
 */
function container(kind, allowed) {
  return (...given) => build(kind, allowed, given);
}

/**
 * @template {Record<string, Property<any>>} Table
 * @param {string} kind
 * @param {Table} allowed
 * @returns {(props?: PropsOf<Table>) => Node}
 */
function leaf(kind, allowed) {
  return (props) => build(kind, allowed, [props]);
}

/** Cover the screen, or with `world: true` lie in the world. Nested, `order` lifts it out. */
export const Canvas = container("Canvas", p.canvas);
/** Stack children on top of each other, each placed by its own anchor. */
export const Box = container("Box", p.common);
/** Lay children out from left to right. */
export const Row = container("Row", p.group);
/** Lay children out from top to bottom. */
export const Column = container("Column", p.group);
/** A padded Column on the theme's background for panels. */
export const Panel = container("Panel", p.group);
/** Lay children out in cells of one size. */
export const Grid = container("Grid", p.grid);
/** Fire `onClick` when clicked, tapped or submitted from the keyboard. */
export const Button = container("Button", p.group);
/** A check box, or inside a ToggleGroup a radio button. */
export const Toggle = container("Toggle", p.toggle);
/** Keep one of the Toggles inside on. Its value is that Toggle's name, or else its index. */
export const ToggleGroup = container("ToggleGroup", p.toggleGroup);
/** A window onto a Column of children, or onto a Row if it scrolls horizontally. */
export const ScrollView = container("ScrollView", p.scroll);
/** A dialog that shuts out all behind it. Escape or a click outside it fires `onClose`. */
export const Modal = container("Modal", p.modal);
/** Pick a number. `onChange` fires as it moves, `onCommit` when it is let go. */
export const Slider = leaf("Slider", p.slider);
/** A bar on its own, with a value from 0 to 1. A ScrollView brings its own. */
export const Scrollbar = leaf("Scrollbar", p.scrollbar);
/** Take text, or a number. Enter fires `onSubmit`; the end of editing fires `onCommit`. */
export const InputField = leaf("InputField", p.input);
/** The view of the world. Its pointer handlers hear what lands on the ground. */
export const Camera = leaf("Camera", p.camera);
/** A stick for a thumb or a gamepad. Its value is [x, y], at most 1 long, and [0, 0] at rest. */
export const Stick = leaf(STICK, p.stick);

/** Take up the spare room in a Row or Column. */
export function Spacer() {
  return new Node("Spacer");
}

/**
 * Repeat `row` for each element of a collection. In the row, `ui.item` is the element.
 * @param {Iterable<unknown> | Binding} items
 * @param {Node} row
 * @param {PropsOf<typeof p.list>} [props]
 */
export function List(items, row, props = {}) {
  if (!(row instanceof Node)) throw new TypeError(`ui.List: row must be a node, not ${row}`);
  const kept = items instanceof Binding || items instanceof Map;
  return build("List", p.list, [row, props], { items: kept ? items : [...items] });
}

/**
 * A rectangle of `color`, or a `sprite` tinted by it. A `frameSize` makes that a sheet.
 * @param {Child[] | [...Child[], PropsOf<typeof p.image>]} given
 */
export function Image(...given) {
  const image = build("Image", p.image, given);
  checkSheet(image.props);
  return image;
}

/** @param {Node["props"]} props A tree would show the whole sheet or its first frame, with no word. */
function checkSheet(props) {
  const { animations = new Map(), animation: chosen } = props;
  if (("frame" in props || "animations" in props) && !props.frame_size) {
    throw new TypeError("ui.Image: give frameSize, the pixels of one frame of the sheet");
  }
  if (!(animations instanceof Map && [...animations.values()].every(Array.isArray))) {
    throw new TypeError("ui.Image: animations must be an object with a ui.Animation for each name");
  }
  for (const name of chosen instanceof Binding ? literalsOf(chosen) : [chosen]) {
    if (name !== undefined && !animations.has(name))
      throw new RangeError(`ui.Image: there is no animation ${JSON.stringify(name)}`);
  }
}

/**
 * Frames of a sheet, counted from 0 along its rows. Without `loop`, the last one stays.
 * @param {Iterable<number>} frames
 * @returns {p.AnimationData}
 */
export function Animation(frames, fps = 10, { loop = true } = {}) {
  const all = [...frames];
  if (!(all.length && all.every((each) => Number.isInteger(each) && each >= 0) && fps > 0)) {
    throw new RangeError("ui.Animation needs one or more frames from 0 up, and an fps above 0");
  }
  return [all, fps, loop];
}

/**
 * @param {string | number | Binding} text
 * @param {PropsOf<typeof p.label>} [props]
 */
export function Text(text, props = {}) {
  return build("Text", p.label, [props], { text });
}

/**
 * Show `value` as a share of `max`, which is 1 unless given.
 * @param {number | Binding} value
 * @param {PropsOf<typeof p.progress>} [props]
 */
export function ProgressBar(value, props = {}) {
  return build("ProgressBar", p.progress, [props], { value });
}

/**
 * Pick one of `options`. `value` is an option or its index, and an event's `value` is the option.
 * @param {readonly string[] | Binding} options
 * @param {PropsOf<typeof p.dropdown>} [props]
 */
export function Dropdown(options, props = {}) {
  if (!(Array.isArray(options) || options instanceof Binding)) {
    throw new TypeError(`ui.Dropdown: options must be a list of strings, not ${options}`);
  }
  return build("Dropdown", p.dropdown, [props], { options });
}

/**
 * Bind keys or buttons, such as "w", "Enter", "KeyW" (a place), "MouseLeft" or "GamepadA".
 * @param {[string, ...string[], PropsOf<typeof p.key>]} given
 */
export function Key(...given) {
  const keys = given.slice(0, -1);
  const isLastAKey = typeof given.at(-1) === "string";
  if (!keys.length || isLastAKey || !keys.every((key) => typeof key === "string")) {
    throw new TypeError("ui.Key needs the name of at least one key, and then its properties");
  }
  for (const key of keys) checkKey(String(key));
  return build("Key", p.key, given.slice(-1), { keys });
}

/**
 * Loop a sound, or play it once `on` an emitted name. In the world, it fades at `reach`.
 * @param {string | Binding} sound
 * @param {PropsOf<typeof p.sound>} [props]
 */
export function Sound(sound, props = {}) {
  if (!(typeof sound === "string" || sound instanceof Binding)) {
    throw new TypeError(`ui.Sound takes the name of a file, not ${sound}`);
  }
  return build(`${OURS}Sound`, p.sound, [props], { sound });
}

/**
 * A box that shows for `seconds`, 0.1 by default, each time that the name in `on` is emitted.
 * @param {[...Child[], PropsOf<typeof p.flash> & {on: string}]} given
 */
export function Flash(...given) {
  const node = build(`${OURS}Flash`, p.flash, given);
  if (!node.props.on) throw new TypeError("ui.Flash needs `on`, the name that an entity emits");
  return node;
}

/**
 * A node of a type that the client registers. `data` holds the type's own properties.
 * @param {string} type
 * @param {Child[] | [...Child[], PropsOf<typeof p.common> & {data?: Record<string, unknown>}]} given
 */
export function Custom(type, ...given) {
  if (type.startsWith(OURS)) {
    throw new RangeError(`ui.Custom: "${type}" starts with "${OURS}", as only built-in types do`);
  }
  const last = given.at(-1);
  if (!isPlainObject(last)) return build(type, p.common, given);
  const { data, ...props } = /** @type {Record<string, any>} */ (last);
  return build(type, p.common, [...given.slice(0, -1), props], data);
}

/**
 * Multiply the node's colors, and those of the outline and shadow given before it.
 * @type {(color: string) => Modifier}
 */
export const Tint = (color) => ["tint", checkColor(color)];

/**
 * Multiply the opacity of the node alone. The `opacity` property reaches its children too.
 * @type {(opacity: number) => Modifier}
 */
export const Fade = (opacity) => ["fade", opacity];

/** @type {(color?: string, width?: number) => Modifier} */
export const Outline = (color = "black", width = 1) => ["outline", checkColor(color), width];

/** @type {(color?: string, x?: number, y?: number) => Modifier} */
export const Shadow = (color = "#0008", x = 0, y = 2) => ["shadow", checkColor(color), x, y];
