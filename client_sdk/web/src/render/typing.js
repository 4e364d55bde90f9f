/** A real input element behind the field being edited, for IMEs, paste, undo and phone keyboards. */

import { labelOf } from "../ui/accessibility.js";
import { codePoints, cut } from "../ui/text.js";
import { lay, UNSEEN } from "./overlay.js";

/** @import {InputField} from "../ui/controls/input_field.js" */

const KEYBOARDS = new Map().set("integer", "numeric").set("decimal", "decimal");

/** It lasts for one spell of editing, so no composition or undo history reaches another field. */
export class Typing {
  #composing = false;
  /** The text and selection that each side had when they last agreed. */
  #agreed = { element: "", field: "" };

  /** @param {InputField} field */
  constructor(field) {
    const { multiline, content, clear_on_submit: sends } = field.props;
    const isSecret = content === "password";
    this.field = field;
    this.element = document.createElement(multiline && !isSecret ? "textarea" : "input");
    const element = /** @type {HTMLElement} */ (this.element);
    element.style.cssText = `${UNSEEN} padding: 8px 10px; white-space: pre;`;
    Object.assign(element, {
      tabIndex: -1,
      autocomplete: "off",
      spellcheck: false,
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
    this.#write();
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
    lay(element, field.screenBox, field.tree.density);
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
    const typed = chars.slice(start, caret).join("");
    field.setText(field.text, start, end);
    // In much of the world, a phone's number pad has a comma and no point.
    field.insert(typed === "," && field.props.content === "decimal" ? "." : typed);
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
