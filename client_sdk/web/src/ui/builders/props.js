/**
 * The properties that each constructor takes. Any but `name`, `key` and the handlers may be bound.
 * A table gives each one's type to the type checker, and its name to the constructor's own check.
 */

import { CURSORS } from "../props.js";

/** @import {Action} from "./actions.js" */
/** @import {FunctionHandler} from "../../handler.js" */
/** @import {Modifier} from "../materials.js" */
/** @import {Event} from "../events.js" */
/** @import {Binding} from "../nodes/values.js" */

/**
 * A property of type T. Only one that is a choice of words has anything to hold.
 * @template T
 * @typedef {{type?: T, choices?: readonly unknown[]}} Property
 */

/**
 * @template {Record<string, Property<any>>} Table
 * @typedef {{[Name in keyof Table]?: Table[Name]["type"] | Binding | null}} PropsOf
 */

/** @typedef {readonly [frames: readonly number[], fps: number, loop: boolean]} AnimationData */

/**
 * @template {string | boolean} T
 * @param {...T} choices
 * @returns {Property<T>}
 */
const oneOf = (...choices) => ({ choices });

/** @type {Property<number>} */
const number = {};
/** @type {Property<string>} */
const text = {};
/** @type {Property<readonly [number, number]>} */
const pair = {};
/** @type {Property<readonly [number | Binding, number | Binding]>} */
const halves = {};
/** @type {Property<number | readonly [number | Binding, number | Binding]>} */
const size = {};
/** @type {Property<number | readonly [number, number]>} */
const numberOrPair = {};
/** @type {Property<number | string>} */
const numberOrText = {};
/** @type {Property<number | readonly [number, number] | readonly [number, number, number, number]>} */
const insets = {};
/** @typedef {FunctionHandler | ((event: Event) => unknown) | Action} Step */
/** @type {Property<Step | readonly Step[]>} A list holds actions, and at most one of the others. */
const handler = {};
const flag = oneOf(true, false);
const fit = oneOf("preferred", "min", "none");
const CORNERS = /** @type {const} */ (["top-left", "top-right", "bottom-left", "bottom-right"]);
const EDGES = /** @type {const} */ (["left", "right", "top", "bottom"]);
const side = oneOf(...CORNERS, ...EDGES, "center");
const FILLS = /** @type {const} */ (["fill", "fill-left", "fill-right", "fill-top", "fill-bottom"]);

export const identity = {
  name: text,
  key: numberOrText,
  visible: flag,
  enabled: flag,
  startHidden: flag,
};
const cursor = oneOf(...CURSORS);

const pointerHandlers = {
  onEnter: handler,
  onExit: handler,
  onPointerMove: handler,
  onDown: handler,
  onUp: handler,
  onClick: handler,
  onRightClick: handler,
  onMiddleClick: handler,
  onDragReady: handler,
  onDragStart: handler,
  onDrag: handler,
  onDragEnd: handler,
  onDrop: handler,
  onScroll: handler,
};

export const common = {
  ...identity,
  ...pointerHandlers,
  // The rectangle
  anchor: oneOf(...CORNERS, ...EDGES, "center", ...FILLS),
  anchorMin: pair,
  anchorMax: pair,
  pivot: pair,
  position: halves,
  x: number,
  y: number,
  size,
  width: number,
  height: number,
  margin: number,
  scale: numberOrPair,
  rotation: number,
  yaw: number,
  // What it asks of a Row or Column, and how it fits its content outside one
  minWidth: number,
  minHeight: number,
  preferredWidth: number,
  preferredHeight: number,
  maxWidth: number,
  maxHeight: number,
  flexWidth: number,
  flexHeight: number,
  fitWidth: fit,
  fitHeight: fit,
  ignoreLayout: flag,
  padding: insets,
  // Paint
  color: text,
  radius: number,
  border: number,
  borderColor: text,
  opacity: number,
  modifiers: /** @type {Property<readonly Modifier[]>} */ ({}),
  clip: flag,
  clipPadding: insets,
  mask: /** @type {Property<boolean | "hidden">} */ ({ choices: [true, false, "hidden"] }),
  maskable: flag,
  // Input
  raycast: flag,
  raycastPadding: insets,
  raycastFilter: /** @type {Property<(x: number, y: number) => boolean>} */ ({}),
  blocksRaycasts: flag,
  ignoreParentGroups: flag,
  hitReversed: flag,
  dragData: /** @type {Property<unknown>} */ ({}),
  label: text,
  cursor,
  tooltip: text,
  navigation: oneOf("automatic", "horizontal", "vertical", "explicit", "none"),
  navigationWrap: flag,
  navLeft: text,
  navRight: text,
  navUp: text,
  navDown: text,
  autofocus: flag,
  touchOnly: flag,
  onSelect: handler,
  onDeselect: handler,
  onMove: handler,
  onSubmit: handler,
  onCancel: handler,
};

export const canvas = {
  ...common,
  layer: number,
  order: number,
  world: flag,
  camera: text,
  distance: number,
  scaleFactor: number,
  referenceSize: pair,
  match: /** @type {Property<number | "expand" | "shrink">} */ ({}),
  unit: oneOf("cm", "mm", "in", "pt", "pica"),
};

export const group = {
  ...common,
  spacing: number,
  align: side,
  reverse: flag,
  controlWidth: flag,
  controlHeight: flag,
  expandWidth: flag,
  expandHeight: flag,
  useScale: flag,
};

export const grid = {
  ...common,
  cell: pair,
  spacing: numberOrPair,
  align: side,
  columns: number,
  rows: number,
  start: oneOf(...CORNERS),
  vertical: flag,
};

export const list = {
  ...group,
  horizontal: flag,
  columns: number,
  keyBy: text,
  sortBy: text,
  descending: flag,
  limit: number,
  lazy: flag,
};

export const image = {
  ...common,
  sprite: text,
  slice: insets,
  fill: number,
  fillFrom: oneOf(...EDGES),
  alphaThreshold: number,
  region: /** @type {Property<readonly [number, number, number, number]>} */ ({}),
  frameSize: pair,
  frame: number,
  animations: /** @type {Property<Record<string, AnimationData>>} */ ({}),
  animation: text,
  flipX: flag,
  flipY: flag,
  crisp: flag,
};

export const label = { ...common, fontSize: number, bold: flag, wrap: flag, align: side };

export const progress = { ...common, max: number };

export const toggle = { ...group, value: flag, onChange: handler };

export const toggleGroup = { ...group, horizontal: flag, allowOff: flag, onChange: handler };

const track = { ...common, value: number, vertical: flag, onChange: handler, onCommit: handler };

export const slider = { ...track, min: number, max: number, whole: flag };

export const scrollbar = { ...track, handleSize: number, steps: number };

export const scroll = {
  ...common,
  direction: oneOf("vertical", "horizontal", "both"),
  movement: oneOf("elastic", "clamped", "unrestricted"),
  inertia: flag,
  sensitivity: number,
  scrollbars: flag,
  stickToEnd: flag,
  spacing: number,
};

export const dropdown = { ...common, value: numberOrText, onChange: handler };

export const input = {
  ...common,
  value: numberOrText,
  placeholder: text,
  content: oneOf("text", "integer", "decimal", "password"),
  maxLength: number,
  multiline: flag,
  clearOnSubmit: flag,
  fontSize: number,
  onChange: handler,
  onCommit: handler,
};

export const modal = { ...group, title: text, order: number, exclusive: flag, onClose: handler };

export const camera = {
  ...identity,
  ...pointerHandlers,
  follow: /** @type {Property<{readonly id: number}>} */ ({}),
  position: halves,
  x: number,
  y: number,
  zoom: number,
  viewSize: pair,
  zoomRange: pair,
  pan: /** @type {Property<boolean | "secondary">} */ ({ choices: [true, false, "secondary"] }),
  bounds: /** @type {Property<readonly [number, number, number, number] | "map">} */ ({}),
  fog: /** @type {Property<boolean | string>} */ ({}),
  depth: number,
  far: number,
  steer: oneOf("press", "hover"),
  onSteer: handler,
  cursor,
};

export const stick = {
  ...common,
  gamepad: oneOf("left", "right", "none"),
  deadZone: number,
  onChange: handler,
};

export const sound = {
  name: text,
  key: numberOrText,
  visible: flag,
  volume: number,
  reach: number,
  on: text,
};

export const flash = { ...common, on: text, seconds: number };

export const key = { ...identity, onPress: handler, onRelease: handler };
