// Widgets for the values that hold no others, numbers apart.

/** @import { Found } from "../types.js" */
/** @import { Maker } from "./widget.js" */

import { h } from "../dom.js";
import { count } from "../format.js";
import { summaryOf } from "../panels/entities.js";
import { boxText, digits, parse, Typed, textOf } from "./exact.js";
import { Picker } from "./picker.js";
import { lengthHint, marking } from "./widget.js";

const ENTITIES_OFFERED = 30;

/** @type {Maker} */
export function boolWidget(_, value, label) {
  const props = { type: "checkbox", role: "switch", checked: value === true, "aria-label": label };
  const box = h("input", props);
  return { element: h("div", "inline", box), read: () => box.checked };
}

/** Bytes too, which are base64. @type {Maker} */
export function textWidget(type, value, label) {
  const given = boxText(value) ?? "";
  const isBytes = type.kind === "bytes";
  const box = h(
    "textarea",
    { rows: 1, "aria-label": label, placeholder: isBytes && "base64" },
    given,
  );
  const asShown = box.value; // it has lost any carriage returns
  const hint = lengthHint(type, isBytes ? "bytes" : "characters");
  return {
    element: h("div", "inline", box, hint && h("small", {}, hint)),
    read: () => (box.value === asShown ? given : box.value),
  };
}

/** The text has the last word, since it may have an alpha or name a theme colour. @type {Maker} */
export function colorWidget(_, value, label) {
  const box = h("input", {
    value: typeof value === "string" ? value : "#ffffff",
    "aria-label": label,
  });
  const swatch = h("input", { type: "color", "aria-label": `${label} swatch` });
  const inFull = () => box.value.replace(/^#[\da-f]{3,4}$/i, (hex) => hex.replace(/\w/g, "$&$&"));
  const isHex = () => /^#([\da-f]{2}){3,4}$/i.test(inFull());
  const follow = () => {
    if (isHex()) swatch.value = inFull().slice(0, 7);
    swatch.classList.toggle("unknown", !isHex());
  };
  follow();
  box.oninput = follow;
  swatch.oninput = () => {
    box.value = swatch.value + (isHex() ? inFull().slice(7) : "");
    follow();
  };
  return { element: h("div", "inline", swatch, box), read: () => box.value };
}

/** @type {Maker} */
export function enumWidget({ options }, value, label) {
  const select = h(
    "select",
    { "aria-label": label },
    ...options.map(([name]) => h("option", {}, name)),
  );
  const values = options.map(([, json]) => parse(json));
  const chosen = values.findIndex((each) => JSON.stringify(each) === JSON.stringify(value));
  select.selectedIndex = Math.max(0, chosen);
  return { element: h("div", "inline", select), read: () => values[select.selectedIndex] };
}

/** @type {Maker} */
export function flagsWidget({ options }, value, label) {
  let bits = BigInt(textOf(value));
  const flags = options
    .map(([name, json]) => ({ name, mask: BigInt(json), box: h("input", { type: "checkbox" }) }))
    .filter(({ mask }) => mask);
  const follow = () => {
    for (const { mask, box } of flags) box.checked = (bits & mask) === mask;
  };
  follow();
  const labels = flags.map(({ name, mask, box }) => {
    box.oninput = () => {
      bits = box.checked ? bits | mask : bits & ~mask;
      follow(); // one member may stand for several
    };
    return h("label", {}, box, name);
  });
  const element = h(
    "div",
    { class: "inline flags", role: "group", "aria-label": label },
    ...labels,
  );
  return { element, read: () => digits(String(bits)) };
}

/** @type {Maker} */
export function entityWidget({ label: kind }, value, label, context) {
  const draft = value instanceof Typed ? value : null;
  /** An id means something else in another world. */
  let chosen = draft?.entity ?? { id: textOf(value), world: context.world };
  const picker = new Picker(label, `Search for a ${kind}`, async (query) => {
    /** @type {Found} */
    const { rows, total } = await context.ask("search", { query, kind, limit: ENTITIES_OFFERED });
    const choices = rows.map((row) => ({
      text: `${row.kind}#${row.id}`,
      detail: summaryOf(row),
      pick: () => {
        chosen = { id: String(row.id), world: context.world };
      },
    }));
    return {
      choices,
      note: total > rows.length ? `${count(total - rows.length)} more: type to narrow` : "",
    };
  });
  picker.text = chosen.id && (draft?.text ?? `${kind}#${chosen.id}`);
  const read = marking(picker.input, label, () => {
    if (!chosen.id || picker.isUnsettled) throw new Error(`choose a ${kind} from the list`);
    if (chosen.world !== context.world) throw new Error("that is in another world; choose again");
    return digits(chosen.id);
  });
  return {
    element: picker.element,
    read: (isDraft) => (isDraft ? new Typed(picker.text, chosen) : read()),
  };
}

/** @type {(key: string, value: unknown) => unknown} */
const withoutDrafts = (_, value) => (value instanceof Typed ? value.text : value);

/** For a parameter that takes anything. @type {Maker} */
export function jsonWidget(_, value, label) {
  const props = { class: "code", rows: 1, "aria-label": label, spellcheck: "false" };
  const text = value instanceof Typed ? value.text : JSON.stringify(value ?? null, withoutDrafts);
  const box = h("textarea", props, text);
  const element = h("div", "inline", box, h("small", {}, "JSON"));
  return { element, read: marking(box, label, () => parse(box.value)) };
}
