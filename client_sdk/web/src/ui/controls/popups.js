/** Controls that open above everything else. */

import { Canvas } from "../canvas.js";
import { Rect } from "../draw.js";
import { Event, execute } from "../events.js";
import { clamp } from "../geometry.js";
import { Need } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { Node } from "../nodes/node.js";
import { names } from "../props.js";
import { refresh } from "../reconcile.js";
import { CONTROL_HEIGHT, FONT_SIZE, RADIUS } from "../theme.js";
import { contextOf, screenScale } from "../widget.js";
import { Control } from "./selectable.js";

/** @import {Props} from "../nodes/node.js" */

const OPTION_HEIGHT = 32;
const LIST_PADDING = 4;
const LONGEST_LIST = 240;
const ARROW_ROOM = 34;
const EVERYWHERE = 1e7;
const FORWARDED = names(
  "width height anchor x y min_width max_width min_height max_height padding",
  "spacing align reverse color radius border border_color",
);

/** Keep an event from bubbling. */
function ignore() {}

export class Dropdown extends Control {
  open = false;
  #upward = false;

  get defaults() {
    return { color: "control", radius: RADIUS };
  }

  get role() {
    return "combobox";
  }

  /** @returns {string[]} */
  get options() {
    return Array.isArray(this.props.options) ? this.props.options.map(toText) : [];
  }

  get _dependsOnContent() {
    return false;
  }

  /** @param {unknown} value */
  normalize(value) {
    const { options } = this;
    const index = isNumber(value) ? Math.floor(value) : options.indexOf(toText(value));
    return options[clamp(index, 0, options.length - 1)] ?? null;
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (axis) return new Need(CONTROL_HEIGHT, CONTROL_HEIGHT);
    const widths = this.options.map((option) =>
      this.tree.metrics.textWidth(option, FONT_SIZE, false),
    );
    const width = Math.max(0, ...widths) + 12 + ARROW_ROOM;
    return new Need(width, width);
  }

  compose() {
    const stroke = {
      anchor: "right",
      width: 8,
      height: 2,
      radius: 1,
      color: "text",
      pivot: [0.5, 0.5],
    };
    return [
      new Node("Text", { text: this.value ?? "", wrap: false, anchor: "left", x: 12 }),
      new Node("Image", { ...stroke, x: -16.5, rotation: -45 }),
      new Node("Image", { ...stroke, x: -21, rotation: 45 }),
      ...(this.open ? this.#popup() : []),
    ];
  }

  #popup() {
    // The list must still close if the dropdown is disabled while it is open.
    const catching = {
      ignore_parent_groups: true,
      on_scroll: ignore,
      on_drag: ignore,
      on_down: ignore,
    };
    const blocker = { order: 29999, anchor: "center", width: EVERYWHERE, height: EVERYWHERE };
    const edge = this.#upward ? 0 : 1;
    const sheet = {
      order: 30000,
      trap: true,
      anchor_min: [0, edge],
      anchor_max: [1, edge],
      pivot: [0.5, 1 - edge],
      y: this.#upward ? -4 : 4,
      height: this.#listHeight(),
      color: "control",
      radius: RADIUS,
      border: 1,
      border_color: "#ffffff30",
      modifiers: [["shadow", "#0006", 0, 4]],
      on_click: ignore,
      on_close: () => this.#close(),
    };
    const scrollbars = this.#listHeight() === LONGEST_LIST;
    const view = { anchor: "fill", margin: LIST_PADDING, spacing: 0, scrollbars };
    const rows = this.options.map((option) => this.#option(option));
    return [
      new Node("Canvas", { ...blocker, ...catching, on_click: () => this.#close() }),
      new Node("Canvas", { ...sheet, ...catching }, [new Node("ScrollView", view, rows)]),
    ];
  }

  /** @param {string} option */
  #option(option) {
    const props = {
      height: OPTION_HEIGHT,
      padding: [8, 0],
      align: "left",
      radius: 5,
      color: option === this.value ? "accent" : "control",
      on_click: () => {
        this.#close();
        if (this.enabled) this.edit(option);
      },
    };
    return new Node("Button", props, [new Node("Text", { text: option })]);
  }

  #listHeight() {
    return Math.min(this.options.length * OPTION_HEIGHT + 2 * LIST_PADDING, LONGEST_LIST);
  }

  onClick() {
    if (this.open || !this.options.length) return;
    const { focus, rebuild } = contextOf(this);
    const [, top, , bottom] = this.screenBox;
    const below = this.tree.screen[1] - bottom;
    this.#upward = below < (this.#listHeight() + 4) * screenScale(this) && top > below;
    this.open = true;
    refresh(this);
    rebuild();
    const rows = this.walk().filter((each) => each.node.type === "Button");
    const current = rows[this.options.indexOf(this.value)];
    focus.select(current);
    focus.reveal(current);
  }

  onSubmit() {
    this.onClick();
  }

  #close() {
    this.open = false;
    refresh(this);
    contextOf(this).focus.select(this);
  }
}

/** Wherever it is in a tree, it covers the screen. Its look and size go to the dialog. */
export class Modal extends Canvas {
  get defaults() {
    return { order: 20000, trap: true };
  }

  get role() {
    return "dialog";
  }

  get _isSpace() {
    return true;
  }

  compose() {
    const { props } = this;
    const dialog = {
      anchor: "center",
      padding: 20,
      spacing: 12,
      ...("width" in props ? {} : { min_width: 280, max_width: 480 }),
      ...Object.fromEntries(Object.entries(props).filter(([name]) => FORWARDED.has(name))),
      modifiers: [["shadow", "#0006", 0, 6]],
      on_click: ignore,
    };
    const title = { key: "title", text: props.title, font_size: 20, bold: true };
    const heading = "title" in props ? [new Node("Text", title)] : [];
    return [new Node("Panel", dialog, [...heading, ...this.node.children])];
  }

  shapes() {
    return [Rect(0, 0, this.size[0], this.size[1], [0, 0, 0, 150])];
  }

  onClick() {
    execute(this, new Event("close"));
  }
}
