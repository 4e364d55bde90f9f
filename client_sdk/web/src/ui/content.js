/** The trees that are shown, by key, and the kind of widget that each type of node gets. */

import { Scope } from "./bindings.js";
import { Controller } from "./controller.js";
import { Flash } from "./controls/flash.js";
import * as builtIn from "./controls/index.js";
import { Node, OURS } from "./nodes/node.js";
import { NODE_PARTS } from "./parts.js";
import { refresh, remove, setNode } from "./reconcile.js";
import { Sound } from "./sounds.js";
import { Stick } from "./sticks.js";
import { Widget } from "./widget.js";

/** @import {Tree} from "./widget.js" */

const ADDED = Object.entries({ Controller, Flash, Sound, Stick }).map(
  ([name, kind]) => /** @type {const} */ ([OURS + name, kind]),
);

export class Content {
  /** @type {Map<string, typeof Widget>} */
  #types = new Map([...Object.entries(builtIn), ...ADDED]);
  /** @type {Set<string>} */
  #registered = new Set();
  /** @type {Map<string, Widget>} */
  shown = new Map();
  #serial = 0;
  #tree;

  /** @param {Tree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  /** @type {(key: string, node: Node) => void} */
  show(key, node) {
    if (!(node instanceof Node)) {
      throw new TypeError(`show needs a node, such as ui.Text(...), not ${node}`);
    }
    const root = node.type === "Canvas" ? node : new Node("Canvas", {}, [node]);
    const shown = this.shown.get(key);
    if (shown) setNode(shown, root);
    else this.shown.set(key, this.create(null, root));
  }

  /** @param {string} key */
  hide(key) {
    const shown = this.shown.get(key);
    if (shown) remove(shown);
    this.shown.delete(key);
  }

  /** @type {(typeName: string, kind: typeof Widget, roots: Widget[]) => void} */
  register(typeName, kind, roots) {
    this.#types.set(typeName, kind);
    this.#registered.add(typeName);
    for (const parent of roots.flatMap((root) => root.walk())) {
      const outdated = parent.children.filter((child) => child.node.type === typeName);
      if (!outdated.length || parent._removed) continue;
      for (const child of outdated) remove(child);
      parent.children = parent.children.filter((child) => !child._removed);
      refresh(parent);
    }
  }

  /** @type {(parent: Widget | null, node: Node, scope?: Scope) => Widget} */
  create(parent, node, scope = new Scope()) {
    if (!this.#types.has(node.type)) this.#types.set(node.type, kindFor(node.type));
    const widget = new (this.#types.get(node.type) ?? Widget)(this.#tree, parent, node, scope);
    widget._isCustom = this.#registered.has(node.type);
    if (!parent) widget._index = this.#serial++;
    refresh(widget);
    return widget;
  }
}

/** @type {(type: string) => typeof Widget} For a type that is not registered. */
function kindFor(type) {
  const part = NODE_PARTS.get(type);
  if (part) return part.module[type.slice(OURS.length)];
  console.warn(`thinkwheel: no widget is registered for ${type} nodes, so they are Boxes`);
  return Widget;
}
