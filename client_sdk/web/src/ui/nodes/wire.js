/** Reads trees and their differences. thinkwheel_protocol/ui/wire.py describes the format. */

import { FunctionHandler } from "../../handler.js";
import { Node } from "./node.js";
import { Binding, Call, Grant, withMaps } from "./values.js";

/** @import {Placeholder} from "./values.js" */

/** @typedef {Map<string, any> | Record<string, any>} Patch */

/**
 * @param {readonly any[]} data Its objects may be Maps, as MessagePack gives, or plain.
 * @returns {Node}
 */
export function fromWire([type, props = {}, children = []]) {
  return new Node(type, readProps(props), children.map(fromWire));
}

/**
 * Apply a difference that the server sent. Untouched subtrees are shared with `old`.
 * @type {(old: Node, changes: Patch) => Node}
 */
export function patch(old, changes) {
  const { node, set, unset, children } = fields(changes);
  if (node) return fromWire(node);
  const props = { ...old.props, ...readProps(set ?? {}) };
  for (const name of unset ?? []) delete props[name];
  /** @type {(step: [string, any, any]) => Node | Node[]} */
  const follow = ([step, first, second]) => {
    if (step === "keep") return old.children.slice(first, first + second);
    return step === "edit" ? patch(old.children[first], second) : fromWire(first);
  };
  return new Node(old.type, props, children?.flatMap(follow) ?? old.children);
}

/** @type {(data: readonly any[]) => string[]} The type of each node of a tree, as it is sent. */
export function typesIn([type, , children = []]) {
  return [type, ...children.flatMap(typesIn)];
}

/** @type {(changes: Patch) => string[]} The type of each node that a difference adds. */
export function typesAdded(changes) {
  const { node, children = [] } = fields(changes);
  if (node) return typesIn(node);
  return children.flatMap((/** @type {[string, any, any]} */ [step, first, second]) => {
    if (step === "keep") return [];
    return step === "edit" ? typesAdded(second) : typesIn(first);
  });
}

/**
 * @param {Patch} record One whose keys are the format's own words, or an author's names.
 * @returns {Record<string, any>}
 */
function fields(record) {
  return record instanceof Map ? Object.fromEntries(record) : record;
}

/** @param {Patch} props */
function readProps(props) {
  /** @type {Map<string, unknown>} */
  const given = withMaps(props);
  return Object.fromEntries(Array.from(given, ([name, value]) => [name, read(value)]));
}

/** @param {unknown} value */
function read(value) {
  if (!(value instanceof Map)) return value;
  const tagged = fields(value);
  if (tagged.$ === "data") return tagged.value;
  if (tagged.$ === "bind") return new Binding(tagged.source, tagged.path, tagged);
  /** @type {Map<string, Placeholder>} */
  const fill = new Map();
  for (const [parameter, placeholder] of tagged.fill ?? []) {
    const { $: kind, control, axis, ...rest } = fields(placeholder);
    fill.set(parameter, { ...rest, kind, control: control ?? undefined, axis: axis ?? undefined });
  }
  if (tagged.$ === "grant") return new Grant(tagged.token, fill, tagged.owed);
  const { class: targetClass, function: name, parameters, target } = tagged;
  return new Call(new FunctionHandler(targetClass, name, parameters, target), fill);
}
