/** Elements that lie over the canvas, where the widgets that they stand for are drawn. */

/** @import {Box} from "../ui/geometry.js" */

/** In CSS pixels. A phone zooms in on an input with less, when it takes the focus. */
export const SMALLEST_INPUT_FONT = 16;
export const UNSEEN = `position: absolute; box-sizing: border-box; margin: 0; opacity: 0;
  overflow: hidden; pointer-events: none;`;

/** @type {WeakMap<HTMLElement, Record<string, string>>} */
const styles = new WeakMap();

/** @type {(element: HTMLElement, style: Record<string, string>) => void} Set only what differs. */
export function restyle(element, style) {
  const before = styles.get(element);
  for (const [name, value] of Object.entries(style)) {
    if (before?.[name] !== value) element.style.setProperty(name, value);
  }
  styles.set(element, style);
}

/** @type {(element: HTMLElement, box: Box, density: number) => void} */
export function lay(element, [left, top, right, bottom], density) {
  const box = Object.entries({ left, top, width: right - left, height: bottom - top });
  const lengths = box.map(([name, pixels]) => [name, `${Math.round(pixels / density)}px`]);
  restyle(element, Object.fromEntries(lengths));
}
