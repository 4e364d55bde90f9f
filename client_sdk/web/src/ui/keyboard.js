/** Decides who gets a key: the focused control, a key binding, or navigation. */

import { equal } from "../values/equality.js";
import { act, Event, execute, run } from "./events.js";
import { same } from "./geometry.js";
import { codeOf, keyName, MODIFIERS, namesOf } from "./nodes/keys.js";
import { Grant } from "./nodes/values.js";
import { inTreeOrder } from "./scene.js";
import { Widget } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {Focus} from "./focus.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Context} from "./context.js" */

/** @type {ReadonlyMap<string, Point>} */
const ARROWS = new Map(
  Object.entries({ arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] }),
);
/** The keys that a gamepad's buttons work controls as. */
const GAMEPAD = new Map([
  ["gamepada", "enter"],
  ["gamepadb", "escape"],
]);
for (const arrow of ARROWS.keys()) GAMEPAD.set(arrow.replace("arrow", "gamepad"), arrow);
const DEAD_ZONE = 0.6;
const FIRST_REPEAT = 0.5; // seconds
const NEXT_REPEAT = 0.1;

export class Key extends Widget {
  get defaults() {
    return { ignore_layout: true, raycast: false };
  }

  /** @type {(x: number, y: number) => Point} */
  toLocal(x, y) {
    return this.tree.screenToWorld(x, y);
  }
}

/** A Key as it was when pressed. Its release is owed, however the tree changes meanwhile. */
class Press {
  /** @param {Widget} binding */
  constructor(binding) {
    this.binding = binding;
    this.props = binding.props;
    /** @type {string[]} */
    this.keys = this.props.keys?.map(keyName) ?? [];
    this.isGranted = this.props.on_press instanceof Grant && this.props.on_release instanceof Grant;
  }

  /** @param {Press} other */
  isLike(other) {
    return this.binding === other.binding && equal(this.keys, other.keys);
  }
}

/**
 * @typedef {object} Held A key that is down. It stays what it was, though "1" may come up as "!".
 * @property {string} key
 * @property {string[]} names
 * @property {Point} [at] The pointer, for a mouse button.
 * @property {string} [boundAs] The one of `names` that it pressed its Keys by.
 * @property {Press[]} presses
 * @property {boolean} [isForGame] No control took it, so a Controller that comes later has it too.
 */

export class Keyboard {
  /** @type {Map<string, Held>} By code. */
  #held = new Map();
  #afterDeadKey = false;
  /** @type {Point | null} */
  #direction = null;
  #repeatAt = 0;
  #context;
  #scene;
  #focus;

  /**
   * @param {Context} context
   * @param {Scene} scene
   * @param {Focus} focus
   */
  constructor(context, scene, focus) {
    this.#context = context;
    this.#scene = scene;
    this.#focus = focus;
  }

  /** @type {(key: string, code: string | null, shift: boolean, ctrl: boolean, alt: boolean) => boolean} */
  down(givenKey, givenCode, shift, ctrl, alt) {
    let key = keyName(givenKey);
    const code = codeOf(key, givenCode);
    const { selected, visible } = this.#focus;
    const repeated = this.#held.get(code);
    // A repeat would submit a field over and over, or type into the one that its Key opened.
    if (repeated && (repeated.presses.length || key === "enter" || this.#steers(repeated)))
      return true;
    /** @type {Held} */
    const held = repeated ?? {
      key,
      names: namesOf(this.#unaccented(key), code, shift),
      presses: [],
    };
    key = GAMEPAD.get(key) ?? key;
    if (selected?.takeKey(key, shift, ctrl)) {
      this.#held.set(code, held);
      return true;
    }
    if (this.#isShortcut(key, ctrl, alt)) return false;
    if (repeated && key !== "tab") return ARROWS.has(key) || this.#focus.page(key);
    this.#held.set(code, held);
    if (selected && visible && !ctrl && this.#focus.page(key)) return true;
    // A game keeps its keys after a click on a button, but not once the player tabs to one.
    const navigates = ARROWS.has(key) || ["tab", "enter", "space", "escape"].includes(key);
    if (!(repeated || (selected && visible && navigates)) && this.#press(held)) return true;
    const isUsed = !(ctrl || alt) && this.#navigateBy(key, shift);
    held.isForGame &&= !isUsed;
    return isUsed;
  }

  /** @param {Held} held Does a Controller have it, though it was down before that was shown? */
  #steers({ isForGame, names }) {
    const own = this.#offered().filter(({ binding }) => this.#scene.controllers.has(binding));
    return isForGame && own.some(({ keys }) => names.some((name) => keys.includes(name)));
  }

  /** @param {string} key A dead key that was pressed by the way puts its accent on the next letter. */
  #unaccented(key) {
    if (MODIFIERS.includes(key)) return key;
    const isAccented = this.#afterDeadKey && key.length === 1;
    this.#afterDeadKey = key === "dead";
    return isAccented ? key.normalize("NFD")[0] : key;
  }

  /**
   * Ctrl+R is the system's, unless Ctrl is down as one of the game's own keys.
   * @type {(key: string, ctrl: boolean, alt: boolean) => boolean}
   */
  #isShortcut(key, ctrl, alt) {
    const bound = new Set([...this.#held.values()].map((held) => held.presses.length && held.key));
    const hasCtrl = bound.has("control") || bound.has("meta");
    return ((ctrl && !hasCtrl) || (alt && !bound.has("alt"))) && !MODIFIERS.includes(key);
  }

  /** @type {(key: string, shift: boolean) => boolean} */
  #navigateBy(key, shift) {
    const [focus, scene] = [this.#focus, this.#scene];
    const { selected } = focus;
    const arrow = ARROWS.get(key);
    if (key === "tab" || arrow) {
      if (arrow) this.navigate(arrow[0], arrow[1]);
      else focus.tab(shift ? -1 : 1);
      return focus.selected !== null;
    }
    if ((key === "enter" || key === "space") && selected) focus.submit(key);
    else if (key !== "escape") return focus.page(key);
    else if (focus.carried) focus.drop(null);
    else if (selected?._hears("cancel")) execute(selected, new Event("cancel"));
    else if (scene.trap) execute(scene.trap, new Event("close"));
    else if (selected) focus.select(null);
    else return false;
    return true;
  }

  /** @type {(key: string, code: string | null) => void} */
  up(givenKey, code) {
    const key = keyName(givenKey);
    const named = [...this.#held].find(([, held]) => held.key === key);
    this.#release(codeOf(key, code || named?.[0]));
  }

  /** @param {string} name */
  binds(name) {
    return this.#offered().some(({ keys }) => keys.includes(name));
  }

  /** @type {(name: string, at: Point) => void} */
  pressMouse(name, at) {
    this.#release(name);
    const held = { key: name, names: [name], at, presses: [] };
    this.#held.set(name, held);
    this.#press(held);
  }

  /** @type {(name: string, at: Point) => void} */
  releaseMouse(name, at) {
    const held = this.#held.get(name);
    if (held) held.at = at;
    this.#release(name);
  }

  /** @type {(key: string, code: string | null) => boolean} Is this key holding a Key down? */
  isBound(key, code) {
    return Boolean(this.#held.get(codeOf(keyName(key), code))?.presses.length);
  }

  /** The names of the keys and buttons that are down, but for those that a control took. */
  forGame() {
    const held = [...this.#held.values()].filter((each) => each.isForGame);
    return held.flatMap((each) => each.boundAs ?? each.names);
  }

  /** @param {string} key */
  isHeld(key) {
    return [...this.#held.values()].some((held) => held.key === key);
  }

  releaseAll() {
    for (const code of [...this.#held.keys()]) this.#release(code);
    this.#direction = null;
  }

  /** @param {string} code */
  #release(code) {
    const held = this.#held.get(code);
    if (!held) return;
    this.#held.delete(code);
    for (const press of held.presses) {
      if (this.#presses().includes(press)) continue;
      const event = new Event("release", held.at, { key: held.boundAs });
      run(press.binding, press.props.on_release, event);
      act(press.binding, press.props, event);
    }
    const arrow = ARROWS.get(GAMEPAD.get(held.key) ?? held.key);
    if (same(arrow ?? null, this.#direction)) this.#direction = null;
  }

  /** @type {(x: number, y: number) => void} */
  navigate(x, y) {
    let direction = null;
    if (x * x + y * y >= DEAD_ZONE ** 2) {
      direction = Math.abs(x) > Math.abs(y) ? [Math.sign(x), 0] : [0, Math.sign(y)];
    }
    if (same(direction, this.#direction)) return;
    this.#direction = direction;
    this.#move(FIRST_REPEAT);
  }

  tick() {
    if (this.#direction && this.#context.host.localTime() >= this.#repeatAt - 1e-9) {
      this.#move(NEXT_REPEAT);
    }
  }

  /** @param {number} wait */
  #move(wait) {
    if (!this.#direction) return;
    this.#repeatAt = this.#context.host.localTime() + wait;
    this.#focus.move(this.#direction[0], this.#direction[1]);
  }

  /** The server let go of this player's keys when the connection dropped. */
  pressAgain() {
    const stale = [...this.#held.values()].filter((held) => held.presses.some((p) => p.isGranted));
    for (const { isGranted, binding } of new Set(this.#presses())) {
      // This counts only if the press itself arrived after the drop.
      if (isGranted && binding._live) run(binding, binding.props.on_release, new Event("release"));
    }
    for (const held of stale) held.presses = held.presses.filter((press) => !press.isGranted);
    for (const held of stale) this.#press(held, true);
  }

  /** @param {Held} held Press the Keys with the best of its names, and none with only another. */
  #press(held, onlyGranted = false) {
    const presses = this.#offered();
    held.boundAs ??= held.names.find((name) => presses.some(({ keys }) => keys.includes(name)));
    held.isForGame = true;
    const { boundAs: key = "" } = held;
    for (const press of presses) {
      if (!press.keys.includes(key) || (onlyGranted && !press.isGranted)) continue;
      const earlier = this.#presses().find((each) => each.isLike(press));
      held.presses.push(earlier ?? press);
      if (earlier) continue;
      const event = new Event("press", held.at, { key });
      if (onlyGranted)
        run(press.binding, press.props.on_press, event); // its actions have run
      else execute(press.binding, event);
    }
    return held.presses.length > 0;
  }

  #offered() {
    const bindings = [...this.#scene.keys].filter((each) => this.#focus.reachable(each));
    return bindings.sort(inTreeOrder).map((binding) => new Press(binding));
  }

  #presses() {
    return [...this.#held.values()].flatMap((held) => held.presses);
  }
}
