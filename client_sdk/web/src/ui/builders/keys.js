/** The names that `ui.Key` takes: a character, or a browser's `KeyboardEvent.key`, in any case. */

export const NAMES = [
  ...`ArrowUp ArrowDown ArrowLeft ArrowRight Enter Tab Space Escape Backspace Delete Insert Home End
    PageUp PageDown Shift Control Alt AltGraph Meta CapsLock NumLock ScrollLock Pause PrintScreen
    ContextMenu Clear`.split(/\s+/),
  ...Array.from({ length: 24 }, (_, index) => `F${index + 1}`),
];

/**
 * A name that no key has would never fire, and nothing else would say so.
 * @param {string} key
 */
export function checkKey(key) {
  if ([...key].length === 1 || NAMES.some((name) => name.toLowerCase() === key.toLowerCase()))
    return;
  throw new RangeError(
    `ui.Key: ${JSON.stringify(key)} is neither one character nor a KeyboardEvent.key, such as ArrowUp`,
  );
}
