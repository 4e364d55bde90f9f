/** A Controller, and what it fills in on each tick from keys, buttons and sticks. */

import { FunctionHandler } from "../../handler.js";
import { keyName } from "../nodes/keys.js";
import { CONTROLLER } from "../nodes/node.js";
import { Call, isPlainObject } from "../nodes/values.js";
import { build } from "./build.js";
import { identity } from "./props.js";

/** @import {Node} from "../nodes/node.js" */
/** @import {Placeholder} from "../nodes/values.js" */
/** @import {PropsOf} from "./props.js" */

/** @typedef {string | readonly string[]} Names */

/**
 * Give an entity's predicted method an input each tick. `parameters` holds constants, and
 * `ui.axis`, `ui.held`, `ui.aim`, `ui.point.x` and `ui.point.y`.
 * @param {{readonly id: number}} entity
 * @param {Record<string, Placeholder | number | boolean | string>} parameters
 * @param {PropsOf<typeof identity>} [props]
 */
export function Controller(entity, parameters, props = {}) {
  const [fill, constants] = [new Map(), new Map()];
  for (const [name, value] of Object.entries(parameters)) {
    const isFilled = isPlainObject(value);
    if (isFilled && !value.kind) throw new TypeError(`ui.Controller: ${name} cannot be an object`);
    (isFilled ? fill : constants).set(name, value);
  }
  const step = new FunctionHandler("Entity", "predict", constants, idOf("Controller", entity));
  const keys = [...fill.values()].flatMap(namesIn).map(keyName);
  return build(CONTROLLER, identity, [props], { on_tick: new Call(step, fill), keys });
}

/**
 * A number from -1 to 1: `ui.axis("KeyA", "KeyD", "LeftStick.x")`. Keys and buttons come in pairs,
 * the negative first, and either half may be a list. A stick's axis stands alone.
 * @type {(...controls: Names[]) => Placeholder}
 */
export function axis(...controls) {
  const isStick = (/** @type {Names} */ each) => typeof each === "string" && /\.[xy]$/.test(each);
  const sides = controls.filter((each) => !isStick(each));
  if (sides.length % 2 || !namesOf("axis", controls).length) {
    throw new TypeError('ui.axis takes keys in pairs, and axes of sticks such as "LeftStick.x"');
  }
  const [negative, positive] = [0, 1].map((side) => sides.filter((_, i) => i % 2 === side).flat());
  return { kind: "axis", negative, positive, sticks: controls.filter(isStick).flat() };
}

/**
 * Whether any of these keys or buttons is down, or of these sticks pushed.
 * @type {(...controls: Names[]) => Placeholder}
 */
export function held(...controls) {
  const names = namesOf("held", controls);
  if (!names.length) throw new TypeError("ui.held needs at least one key, button or stick");
  return { kind: "held", controls: names };
}

/**
 * The angle from an entity to the pointer, or along the stick last used: 0 is right, and 90 down.
 * @type {(entity: {readonly id: number}, ...sticks: string[]) => Placeholder}
 */
export function aim(entity, ...sticks) {
  return { kind: "aim", entity: idOf("aim", entity), sticks: namesOf("aim", sticks) };
}

/** @type {Readonly<{x: Placeholder, y: Placeholder}>} In a Controller, the pointer in the world. */
export const point = Object.freeze({
  x: { kind: "point", axis: 0 },
  y: { kind: "point", axis: 1 },
});

/** @param {Placeholder} placeholder */
function namesIn({ kind, negative = [], positive = [], controls = [], sticks = [] }) {
  const whole = kind === "axis" ? sticks.map((name) => name.slice(0, -2)) : sticks;
  return [...negative, ...positive, ...controls, ...whole];
}

/** @type {(title: string, given: Names[]) => string[]} */
function namesOf(title, given) {
  const names = given.flat();
  if (names.every((name) => typeof name === "string")) return names;
  throw new TypeError(`ui.${title} takes the names of keys, buttons and sticks, not ${names}`);
}

/** @type {(title: string, entity: {readonly id: number}) => number} */
function idOf(title, entity) {
  if (Number.isInteger(entity?.id)) return entity.id;
  throw new TypeError(`ui.${title} takes an entity first, not ${entity}`);
}
