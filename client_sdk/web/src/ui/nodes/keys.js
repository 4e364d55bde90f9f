/** The names that `ui.Key` takes, in any case, and which of them a press goes by. */

/** The keys that type nothing, by `KeyboardEvent.key`. */
export const NAMES = [
  ...`ArrowUp ArrowDown ArrowLeft ArrowRight Enter Tab Space Escape Backspace Delete Insert Home End
    PageUp PageDown Shift Control Alt AltGraph Meta CapsLock NumLock ScrollLock Pause PrintScreen
    ContextMenu Clear`.split(/\s+/),
  ...Array.from({ length: 24 }, (_, index) => `F${index + 1}`),
];

/** @type {Record<string, string>} By code, what a key types without Shift and with it. */
export const US_LAYOUT = {
  ...byEach("abcdefghijklmnopqrstuvwxyz", (each) => [`Key${each.toUpperCase()}`, each + each]),
  ...byEach(")!@#$%^&*(", (shifted, digit) => [`Digit${digit}`, digit + shifted]),
  ...{ Backquote: "`~", Minus: "-_", Equal: "=+", BracketLeft: "[{", BracketRight: "]}" },
  ...{ Backslash: "\\|", Semicolon: ";:", Quote: "'\"", Comma: ",<", Period: ".>", Slash: "/?" },
  ...byEach("0123456789", (digit) => [`Numpad${digit}`, digit + digit]),
  ...{ NumpadAdd: "++", NumpadSubtract: "--", NumpadMultiply: "**", NumpadDivide: "//" },
  NumpadDecimal: "..",
};
/** Keys by where they are: `KeyboardEvent.code`. */
export const PLACES = [
  ...Object.keys(US_LAYOUT),
  ...["Shift", "Control", "Alt", "Meta"].flatMap((key) => [`${key}Left`, `${key}Right`]),
  ...["NumpadEnter", "IntlBackslash", "IntlRo", "IntlYen"],
];
/** In the order of `MouseEvent.button`. */
export const MOUSE = ["MouseLeft", "MouseMiddle", "MouseRight", "MouseBack", "MouseForward"];
/** In the order of a standard gamepad's `buttons`. */
export const GAMEPAD = `A B X Y LeftBumper RightBumper LeftTrigger RightTrigger Back Start LeftStick
  RightStick Up Down Left Right`
  .split(/\s+/)
  .map((name) => `Gamepad${name}`);
/** A gamepad's, for a Controller. "GamepadLeftStick" is the button under one. */
export const STICKS = ["LeftStick", "RightStick"];
export const MODIFIERS = ["shift", "control", "alt", "altgraph", "meta"];

const NAMED = new Set(NAMES.map(keyName));
const TYPED = new Map(Object.entries(US_LAYOUT).map(([code, typed]) => [keyName(code), typed]));

/** @type {(characters: string, entry: (character: string, index: number) => string[]) => {}} */
function byEach(characters, entry) {
  return Object.fromEntries([...characters].map(entry));
}

/**
 * Case is ignored, so that neither Shift nor Caps Lock changes a letter's name.
 * @param {string} key
 */
export function keyName(key) {
  return key === " " ? "space" : key === "İ" ? "i" : key.toLowerCase();
}

/**
 * Where a key is, in lower case. If the frontend cannot tell, where a US keyboard has it.
 * @type {(key: string, code?: string | null) => string}
 */
export function codeOf(key, code) {
  if (code && code !== "Unidentified") return code.toLowerCase();
  if (MODIFIERS.includes(key)) return key === "altgraph" ? "altright" : `${key}left`;
  return [...TYPED].find(([, typed]) => [...typed].includes(key))?.[0] ?? key;
}

/**
 * What a binding may call a press, best first: its place, its own name, its US name.
 * @type {(key: string, code: string, shift: boolean) => string[]}
 */
export function namesOf(key, code, shift) {
  // With Caps Lock and Escape swapped, the code "Escape" is not the key that "Escape" means.
  const names = NAMED.has(code) ? [key] : [code, key];
  if (NAMED.has(key) || /^[a-z]$/.test(key)) return names;
  const [plain, shifted] = TYPED.get(code) ?? [code, code];
  return shift ? [...names, shifted, plain] : [...names, plain];
}

/** @param {string} name */
export function isKey(name) {
  const names = [...NAMES, ...PLACES, ...MOUSE, ...GAMEPAD].map(keyName);
  return [...name].length === 1 || names.includes(keyName(name));
}

/**
 * A name that no key has would never fire, and nothing else would say so.
 * @param {string} key
 */
export function checkKey(key) {
  if (isKey(key)) return;
  throw new RangeError(
    `ui.Key: ${JSON.stringify(key)} is neither one character nor a name such as ArrowUp, KeyW or MouseLeft`,
  );
}
