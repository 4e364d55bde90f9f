// Widgets that hold other widgets.

/** @import { Member, Type } from "../types.js" */
/** @import { Context, Maker, Widget } from "./widget.js" */

import { button, h } from "../dom.js";
import { isTable, own, parse } from "./exact.js";
import { announce, lengthHint } from "./widget.js";

/** @type {Maker} */
export function optionalWidget({ parts: [item] }, value, label, { make }) {
  const box = h("input", {
    type: "checkbox",
    checked: value != null,
    "aria-label": `${label} is set`,
  });
  const inner = make(item, value ?? undefined, label);
  const none = h("span", "is-constant", "None");
  const follow = () => {
    inner.element.hidden = !box.checked;
    none.hidden = box.checked;
  };
  follow();
  box.oninput = follow;
  const element = h("div", "optional", box, none, inner.element);
  return { element, read: (isDraft) => (box.checked ? inner.read(isDraft) : null) };
}

/** @type {Maker} */
export function tupleWidget({ parts }, value, label, { make }) {
  const items = parts.map((part, at) => make(part, value?.[at], `${label}[${at}]`));
  const element = h("div", "tuple", ...items.map((item) => item.element));
  return { element, read: (isDraft) => items.map((item) => item.read(isDraft)) };
}

/** Sets too. @type {Maker} */
export function listWidget(type, value, label, { make }) {
  const values = Array.isArray(value) ? value : Array.from({ length: type.minLength });
  const list = h("div", "items");
  /** @type {Map<Element, Widget>} */
  const widgets = new Map();
  let made = 0;
  const add = button("+ Add", () => changing(() => append(undefined)), {
    class: "small",
    "aria-label": `Add to ${label}`,
  });

  /** @param {any} item */
  function append(item) {
    const name = `${label}[${made++}]`;
    const widget = make(type.parts[0], item, name);
    const raise = () => changing(() => row.previousElementSibling?.before(row));
    const row = h(
      "div",
      "entry",
      widget.element,
      type.kind !== "set" &&
        button("↑", raise, { class: "icon raise", "aria-label": `Raise ${name}` }),
      button("×", () => changing(() => row.remove()), {
        class: "icon",
        "aria-label": `Remove ${name}`,
      }),
    );
    widgets.set(row, widget);
    list.append(row);
  }

  /** @param {() => void} change */
  function changing(change) {
    change();
    add.disabled = list.children.length >= (type.maxLength ?? Infinity);
    announce(list);
  }

  changing(() => values.forEach(append));
  const hint = lengthHint(type, "items");
  return {
    element: h("div", "nested", list, h("div", "inline", add, hint && h("small", {}, hint))),
    read: (isDraft) => [...list.children].map((row) => widgets.get(row)?.read(isDraft)),
  };
}

/** It is read as a list of pairs, which suits every type of key. @type {Maker} */
export function dictWidget(type, value, label, context) {
  const pairs = isTable(value) ? Object.entries(value) : value;
  const pair = { ...type, kind: "tuple" };
  const list = listWidget({ ...type, parts: [pair] }, pairs, label, context);
  function read(isDraft = false) {
    /** @type {[unknown, unknown][]} */
    const pairs = list.read(isDraft);
    const keys = pairs.map(([key]) => JSON.stringify(key));
    const repeated = keys.find((key, at) => keys.indexOf(key) !== at);
    if (repeated && !isDraft) throw new Error(`${label}: the key ${repeated} is there twice`);
    return pairs;
  }
  return { element: list.element, read };
}

/** @type {Maker} */
export function structWidget({ members }, value, label, context) {
  const form = membersForm(members, value, `${label}.`, context);
  form.element.classList.add("nested");
  return form;
}

const UNKNOWN = /** @type {Type} */ ({ kind: "any", label: "is not in the code" });

/**
 * The fields of a Struct, or the parameters of a function. One that is left at its default is left
 * out, so that the handler follows the code.
 *
 * @param {Member[]} members
 * @param {any} given If this is an object, what it leaves out stays out, even if it is required:
 *   the game may fill that in later.
 * @param {string} prefix
 * @param {Context} context
 * @param {string[]} [later] If given, each can be marked as filled later, and these are.
 */
export function membersForm(members, given, prefix, context, later) {
  // A reload may have renamed one. Its value stays in view, until it is reset.
  const strays = Object.keys(isTable(given) ? given : {})
    .filter((name) => !members.some((member) => member.name === name))
    .map((name) => ({ name, type: UNKNOWN, required: false }));
  const rows = [...members, ...strays].map((member) => {
    const value = own(given, member.name);
    const isSet = value !== undefined || (member.required && !given);
    const isLater = later?.includes(member.name);
    return memberRow(member, value, { isSet, isLater }, prefix + member.name, context);
  });
  /** @param {typeof rows} some */
  const valuesOf = (some, isDraft = false) =>
    Object.fromEntries(some.flatMap((row) => row.read(isDraft)));
  return {
    element: h("div", "members", ...rows.map((row) => row.element)),
    read: (isDraft = false) => valuesOf(rows, isDraft),
    readFixed: () => valuesOf(rows.filter((row) => !row.later.checked)),
    later: () => rows.filter((row) => row.later.checked).map((row) => row.member.name),
    /** A file cannot name an entity. */
    deferEntities() {
      for (const { member, later } of rows) {
        if (member.required && member.type.kind === "entity") later.checked = true;
      }
    },
  };
}

/**
 * It reads as no entries, or one.
 *
 * @param {Member} member
 * @param {any} value
 * @param {{isSet: boolean, isLater?: boolean}} marks
 * @param {string} label
 * @param {Context} context
 */
function memberRow(member, value, { isSet, isLater }, label, { make }) {
  const fallback = member.default === undefined ? undefined : parse(member.default);
  let widget = make(member.type, value === undefined ? fallback : value, label);
  const unset = member.required ? "not set" : `default ${member.defaultText ?? ""}`;
  const state = h("small", {}, unset);
  const title = member.required ? "Leave it out" : "Back to the default";
  const reset = button("↺", clear, { class: "icon", title, "aria-label": `Reset ${label}` });
  const holder = h("div", { class: "holder", oninput: () => mark(true) }, widget.element);
  const later = h("input", {
    type: "checkbox",
    checked: isLater,
    "aria-label": `${label} is filled later`,
  });
  const why = "The game sets it, with with_parameters. A value here is only for Execute.";
  const heading = h(
    "div",
    "label",
    h("b", {}, member.name),
    h("span", "line dim", member.type.label),
    state,
    isLater !== undefined && h("label", { class: "later", title: why }, later, "later"),
    reset,
  );
  const element = h("div", { class: "member", "data-member": label }, heading, holder);

  /** @param {boolean} now */
  function mark(now) {
    isSet = now;
    state.hidden = isSet;
    reset.hidden = !isSet;
    element.classList.toggle("set", isSet);
  }

  function clear() {
    widget = make(member.type, fallback, label);
    holder.replaceChildren(widget.element);
    mark(false);
    announce(element);
  }

  element.classList.toggle("vague", fallback === undefined); // unset, its widget shows nothing real
  mark(isSet);
  const read = (isDraft = false) => (isSet ? [[member.name, widget.read(isDraft)]] : []);
  return { element, member, later, read };
}
