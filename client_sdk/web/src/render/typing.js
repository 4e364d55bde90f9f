/**
 * A real input element over the field being edited. The canvas draws only the field's box, so the
 * caret, selection, menus, input methods and right-to-left text are all the browser's own.
 */

import { labelOf } from "../ui/accessibility.js";
import { isCovered } from "../ui/claims.js";
import { PADDING } from "../ui/controls/input_field.js";
import { codePoints, cut } from "../ui/text.js";
import { LINE_HEIGHT } from "../ui/theme.js";
import { placementOf, problemOf } from "../ui/widget.js";
import { restyle, SMALLEST_INPUT_FONT } from "./overlay.js";
import { relayPointers } from "./pointing.js";
import { cssColor } from "./surface.js";

/** @import {InputField} from "../ui/controls/input_field.js" */

const KEYBOARDS = new Map().set("integer", "numeric").set("decimal", "decimal");
const STYLE = `position: absolute; left: 0; top: 0; transform-origin: 0 0; box-sizing: border-box;
  margin: 0; border: 0; outline: 0; background: none; font: inherit; text-align: left;
  text-rendering: geometricPrecision; white-space: pre-wrap; overflow-wrap: break-word; resize: none;
  scrollbar-width: none;`;

/** It lasts for one spell of editing, so no composition or undo history reaches another field. */
export class Typing {
  #composing = false;
  /** The text and selection that each side had when they last agreed. */
  #agreed = { element: "", field: "" };
  /** @type {number | null} Where the press is that began the editing, while it is held. */
  #pressedAt = null;

  /**
   * @param {InputField} field
   * @param {HTMLCanvasElement} canvas
   */
  constructor(field, canvas) {
    const { multiline, content, clear_on_submit: sends } = field.props;
    const isSecret = content === "password";
    this.field = field;
    this.element = document.createElement(multiline && !isSecret ? "textarea" : "input");
    const element = /** @type {HTMLElement} */ (this.element);
    element.style.cssText = STYLE;
    Object.assign(element, {
      tabIndex: -1,
      autocomplete: "off",
      spellcheck: element instanceof HTMLTextAreaElement,
      dir: content === "text" ? "auto" : "ltr",
      ariaLabel: labelOf(field),
      inputMode: KEYBOARDS.get(content) ?? "text",
      enterKeyHint: multiline ? "enter" : sends ? "send" : "done",
    });
    if (isSecret) element.setAttribute("type", "password");
    element.addEventListener("input", () => this.sync());
    element.addEventListener("compositionstart", () => {
      this.#composing = true;
    });
    element.addEventListener("compositionend", () => {
      this.#composing = false;
      this.#agreed.element = "";
      this.sync();
    });
    relayPointers(element, canvas);
    canvas.after(element);
    this.#write();
    this.place();
    element.scrollTop = field.scroll[1] / this.#unit;
  }

  /** The field's units to a pixel of the element. Small text is set larger, and scaled down. */
  get #unit() {
    return Math.min(1, this.field.props.font_size / SMALLEST_INPUT_FONT);
  }

  /** @param {KeyboardEvent} event Does the element deal with it, so that the tree must not? */
  keeps({ key, keyCode, isComposing, ctrlKey, metaKey }) {
    // Safari ends a composition before the Enter that ends it, which only has this code to show.
    if (isComposing || keyCode === 229) return true;
    if (key === "Enter") return this.element instanceof HTMLTextAreaElement && !ctrlKey && !metaKey;
    return key !== "Escape" && key !== "Tab";
  }

  /** Carry over what has changed on either side. */
  sync() {
    const { field, element } = this;
    if (!field.editing) return;
    if (this.#elementState() !== this.#agreed.element) this.#read();
    else if (this.#fieldState() !== this.#agreed.field) this.#write();
    if (field.isOverlaid && field.props.multiline) field.scroll[1] = element.scrollTop * this.#unit;
  }

  /** Lie exactly where the field is drawn. Behind something else, the canvas has to show the text. */
  place() {
    const { field, element } = this;
    const { matrix, shown, opacity } = placementOf(field);
    const [unit, { density }, problem] = [this.#unit, field.tree, problemOf(field)];
    const [width, height] = field.size;
    const pixels = (/** @type {number[]} */ ...units) =>
      units.map((n) => `${n / unit}px`).join(" ");
    field.overlay(!isCovered(field));
    restyle(element, {
      width: pixels(width),
      height: pixels(height),
      padding: pixels(field.props.multiline ? PADDING[1] : 0, PADDING[0]),
      "scroll-padding": pixels(field.props.multiline ? PADDING[1] : 0, 0),
      transform: `matrix(${matrix.map((each) => each / density)}) scale(${unit})`,
      "clip-path": `inset(${pixels(shown[1], width - shown[2], height - shown[3], shown[0])})`,
      "font-size": pixels(field.props.font_size),
      "line-height": `${LINE_HEIGHT}`,
      color: cssColor(field.color("", "text")),
      opacity: `${field.isOverlaid ? opacity : 0}`,
      "pointer-events": field.isOverlaid ? "auto" : "none",
    });
    if ((element.ariaDescription ?? "") === problem) return;
    Object.assign(element, {
      ariaInvalid: problem ? "true" : null,
      ariaDescription: problem || null,
    });
  }

  /**
   * The press that begins the editing lands on the canvas. Only the browser knows which character
   * is under it, and under the drag that may follow.
   * @param {PointerEvent} event
   */
  follow({ type, buttons, clientX, clientY, pointerType }) {
    if (!buttons) this.#pressedAt = null;
    const isDrag = this.#pressedAt !== null && pointerType === "mouse" && buttons === 1;
    if (type !== "pointerdown" && !isDrag) return;
    const { element, field } = this;
    const found = document.caretPositionFromPoint?.(clientX, clientY);
    if (found?.offsetNode !== element) return;
    const caret = codePoints(element.value.slice(0, found.offset));
    this.#pressedAt ??= caret;
    field.setText(field.text, this.#pressedAt, caret);
    this.#write();
  }

  end() {
    this.field.overlay(false);
    this.element.remove();
  }

  #read() {
    const { field } = this;
    const { value, selectionStart, selectionEnd, selectionDirection } = this.element;
    const ends = [selectionStart, selectionEnd].map((end) => codePoints(value.slice(0, end ?? 0)));
    const [anchor, caret] = selectionDirection === "backward" ? ends.reverse() : ends;
    if (field.normalize(value) === value) field.setText(value, anchor, caret);
    else if (!this.#composing) this.#retype([...value], caret);
    if (this.#composing) this.#agree();
    else this.#write();
  }

  /**
   * The field refuses part of a change. Type it again, so that what is left out is of the new text
   * and not of the old.
   * @type {(chars: string[], caret: number) => void}
   */
  #retype(chars, caret) {
    const { field } = this;
    const old = [...field.text];
    const end = Math.max(0, old.length - (chars.length - caret));
    let start = 0;
    while (start < Math.min(end, caret) && old[start] === chars[start]) start++;
    field.setText(field.text, start, end);
    field.insert(chars.slice(start, caret).join(""));
  }

  #write() {
    const { element } = this;
    const { text, anchor, caret, selection } = this.field;
    if (element.value !== text) element.value = text;
    const [start, end] = selection.map((index) => cut(text, 0, index).length);
    if (element.selectionStart !== start || element.selectionEnd !== end) {
      element.setSelectionRange(start, end, caret < anchor ? "backward" : "forward");
    }
    this.#agree();
  }

  #agree() {
    this.#agreed = { element: this.#elementState(), field: this.#fieldState() };
  }

  #elementState() {
    const { value, selectionStart, selectionEnd } = this.element;
    return `${selectionStart} ${selectionEnd} ${value}`;
  }

  #fieldState() {
    const { text, anchor, caret } = this.field;
    return `${anchor} ${caret} ${text}`;
  }
}
