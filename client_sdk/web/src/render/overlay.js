/** Unseen elements that lie over the canvas, where the widgets that they stand for are drawn. */

/** @import {Box} from "../ui/geometry.js" */

// At 16px or more, a phone does not zoom in on an input that takes the focus.
export const UNSEEN = `position: absolute; box-sizing: border-box; margin: 0; opacity: 0;
  overflow: hidden; pointer-events: none; font-size: 16px;`;

/** @type {(element: HTMLElement, box: Box, density: number) => void} */
export function lay(element, [left, top, right, bottom], density) {
  const box = { left, top, width: right - left, height: bottom - top };
  for (const [name, pixels] of Object.entries(box)) {
    const length = `${Math.round(pixels / density)}px`;
    if (element.style.getPropertyValue(name) !== length) element.style.setProperty(name, length);
  }
}
