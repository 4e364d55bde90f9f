/** What a handler can do with no function. Each names the nearest node of that name in its tree. */

export class Action {
  /**
   * @param {"show" | "hide" | "toggle" | "focus"} verb
   * @param {string | null} target
   */
  constructor(verb, target) {
    if (typeof target !== "string" && !(verb === "focus" && target === null)) {
      throw new TypeError(`ui.${verb} takes the name of a node, not ${target}`);
    }
    this.verb = verb;
    this.target = target;
  }
}

/** @type {(name: string) => Action} Show the node that `startHidden` or `ui.hide` has hidden. */
export const show = (name) => new Action("show", name);

/** @type {(name: string) => Action} */
export const hide = (name) => new Action("hide", name);

/** @type {(name: string) => Action} */
export const toggle = (name) => new Action("toggle", name);

/** @type {(name?: string | null) => Action} With no name, give the keys to the game. */
export const focus = (name = null) => new Action("focus", name);
