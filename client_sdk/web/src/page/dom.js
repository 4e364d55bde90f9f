/** The few real elements that go over a game. Their styles are inline, so a page needs no CSS. */

export const PANEL = `box-sizing: border-box; max-width: min(26em, 100% - 32px); padding: 12px 18px;
  border: 1px solid #3d465c; border-radius: 10px; background: #1f2431; color: #eef1f7;
  box-shadow: 0 6px 24px #0008; font: 16px/1.4 system-ui, sans-serif; text-align: center;
  overflow-wrap: anywhere; color-scheme: dark;`;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} style
 * @param {...(Node | string)} children A string stays text.
 */
export function element(tag, style, ...children) {
  const made = document.createElement(tag);
  made.style.cssText = style;
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(label, onClick) {
  const style = `min-height: 44px; margin: 8px 4px 4px; padding: 0 18px; border: 0;
    border-radius: 8px; background: #4668e0; color: #fff; font: inherit; cursor: pointer;`;
  const made = element("button", style, label);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}
