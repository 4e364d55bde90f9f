/** What the client and the renderer ask of a tree. As its methods, these would be public API. */

import { equal } from "../values/equality.js";
import { Flash } from "./controls/flash.js";
import { Image } from "./controls/graphics.js";
import { liftFor } from "./corner.js";
import { findHandler, renewHolds } from "./events.js";
import { Sound } from "./sounds.js";
import { UiTree } from "./tree.js";

/** @import {InputField} from "./controls/input_field.js" */
/** @import {Box} from "./geometry.js" */
/** @import {Host} from "./host.js" */
/** @import {MapData} from "./maps/cells.js" */
/** @import {Watch} from "./scene.js" */
/** @import {Widget} from "./widget.js" */

/** @param {Host} host A new tree that pulls from it, and what it pushes to that tree through. */
export function hostedTree(host) {
  const tree = new UiTree()._attach(host);
  return { tree, looks: tree._looks };
}

/** @type {(tree: UiTree, data: MapData | null) => void} Say what the world's map is now. */
export function showMap(tree, data) {
  const shown = tree._scene.map;
  if (shown && data?.isLaidOutAs(shown.data)) shown.data = data;
  else if (shown || data) tree._showMap(data);
}

/** @type {(tree: UiTree, watches: readonly Watch[] | null) => void} Say what the player sees from. */
export function showWatches(tree, watches) {
  const scene = tree._scene;
  if (!equal(watches, scene.watches)) [scene.watches, scene.dirty] = [watches, true];
}

/**
 * An entity's look takes what it emits. So do the screens, if it is the player's own.
 * @type {(tree: UiTree, entity: number, name: string, isMine: boolean) => void}
 */
export function showEmission(tree, entity, name, isMine) {
  const take = (/** @type {Widget} */ widget) => {
    if (!widget.visible) return;
    if (widget instanceof Sound) tree._sounds.takeEmission(widget, name);
    else if (widget instanceof Flash || widget instanceof Image) widget.takeEmission(name);
    widget.children.forEach(take);
  };
  const screens = isMine ? tree._roots().filter((root) => root._scope.entity === null) : [];
  for (const root of [tree._looks.roots.get(entity), ...screens]) if (root) take(root);
}

/** @param {UiTree} tree Tell a server that has let go of everything what the player still holds. */
export function pressAgain(tree) {
  tree._rebuild();
  tree._keyboard.pressAgain();
  tree._sticks.pressAgain();
  renewHolds(tree._context);
}

/** @param {UiTree} tree The last picture of a game that has ended stays, but its music should not. */
export function silence(tree) {
  tree._sounds.hasEnded = true;
}

/** @type {(tree: UiTree, key: string, code: string) => boolean} */
export const isBound = (tree, key, code) => tree._keyboard.isBound(key, code);

/** @type {(tree: UiTree) => void} Show the `touchOnly` nodes before the first touch. */
export const expectTouch = (tree) => tree._expectTouch(true);

/** @type {(tree: UiTree) => void} */
export const rebuild = (tree) => tree._rebuild();

/** @type {(tree: UiTree) => InputField | null} */
export const editedField = (tree) => tree._field;

/** @type {(tree: UiTree, name: string) => boolean} Is there a Key for it? */
export const binds = (tree, name) => tree._keyboard.binds(name.toLowerCase());

/** @type {(tree: UiTree, x: number, y: number) => Widget | null} What a wheel there would turn. */
export const scrollTarget = (tree, x, y) => findHandler(tree._hit(x, y), "scroll");

/** @param {UiTree} tree */
export function tabbing(tree) {
  const { _focus: focus, _scene: scene } = tree;
  return { order: focus.candidates(), ringShows: focus.visible, isTrapped: scene.trap !== null };
}

/** @type {(tree: UiTree, box: Box) => number} How far it must rise to cover no control. */
export const liftClear = (tree, box) => liftFor(tree._roots(), box);
