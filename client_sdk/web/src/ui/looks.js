/** The entities in view: their looks, and the camera that shows them until a tree has its own. */

import { equal } from "../values/equality.js";
import { Scope } from "./bindings.js";
import { Node } from "./nodes/node.js";
import { remove, setNode } from "./reconcile.js";

/** @import {Viewpoint} from "./canvas.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Context} from "./context.js" */
/** @import {Widget} from "./widget.js" */

const FREE_CAMERA = { pan: true, zoom_range: [0.25, 4], bounds: "map" };

export class Looks {
  /** @type {Map<number, Widget>} */
  roots = new Map();
  #create;
  #scene;
  #bindings;
  /** @type {Set<number>} */
  #mine = new Set();

  /**
   * @param {Context} context
   * @param {Scene} scene
   */
  constructor({ create, bindings }, scene) {
    this.#create = create;
    this.#scene = scene;
    this.#bindings = bindings;
    const holder = create(null, new Node("Canvas", {}, [new Node("Camera", FREE_CAMERA)]));
    this.#scene.useByDefault(/** @type {Viewpoint} */ (holder.children[0]));
  }

  /**
   * Note an entity that came into view, or whose look or owner changed. Until a Camera is shown,
   * the view follows the first entity with a look that is `mine`.
   * @param {number} entity
   * @param {Node | null} [look]
   */
  appeared(entity, look = null, x = 0, y = 0, mine = false) {
    const at = Object.assign(this.#scene.positions.get(entity) ?? [x, y], [x, y]);
    this.#scene.positions.set(entity, at);
    this.#scene.dirty = true;
    this.#bindings.cameOrWent(entity);
    this.#setMine(entity, mine && look !== null);
    if (!look) return this.#remove(entity);
    const canvas = look.type === "Canvas" ? look : new Node("Canvas", {}, [look]);
    const root = new Node("Canvas", { ...canvas.props, world: true }, canvas.children);
    const widget = this.roots.get(entity) ?? this.#create(null, root, new Scope(entity));
    setNode(widget, root);
    widget._space.at = at;
    this.roots.set(entity, widget);
  }

  /**
   * Within a layer, swarms lie under other looks, and an older one under a newer.
   * @type {(entity: number, look?: Node) => void}
   */
  swarmAppeared(entity, look) {
    this.appeared(entity, look);
    const root = this.roots.get(entity);
    if (root) root._index = entity - 2 ** 53;
  }

  /** @type {(entity: number, fields: Iterable<string>) => void} */
  changed(entity, fields) {
    this.#bindings.changed(entity, fields);
  }

  /** @param {Map<number, number>} carriers By rider, that of each entity that is attached. */
  carried(carriers) {
    const scene = this.#scene;
    if (!equal(carriers, scene.carriers)) [scene.carriers, scene.dirty] = [carriers, true];
  }

  /** @param {number} entity */
  left(entity) {
    this.#scene.positions.delete(entity);
    this.#bindings.cameOrWent(entity);
    this.#setMine(entity, false);
    this.#remove(entity);
  }

  /** @param {number} entity */
  #remove(entity) {
    const root = this.roots.get(entity);
    if (root) remove(root);
    this.roots.delete(entity);
  }

  /** @type {(entity: number, mine: boolean) => void} */
  #setMine(entity, mine) {
    if (mine) this.#mine.add(entity);
    else this.#mine.delete(entity);
    const camera = this.#scene.defaultCamera;
    const [follow] = this.#mine;
    if (follow !== undefined && follow !== camera.props.follow) {
      setNode(camera, new Node("Camera", { ...FREE_CAMERA, follow }));
    }
  }
}
