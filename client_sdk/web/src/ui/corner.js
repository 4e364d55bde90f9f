/** Finds room for a frontend's own button, such as its mute, among a game's controls. */

/** @import {Box} from "./geometry.js" */
/** @import {Widget} from "./widget.js" */

/**
 * How far a box must rise to cover no control. With no room anywhere above, it stays.
 * @type {(roots: Widget[], box: Box) => number}
 */
export function liftFor(roots, [left, top, right, bottom]) {
  const boxes = roots.flatMap((root) => [...fixedControls(root)]);
  const inLine = boxes.filter((box) => box[0] < right && left < box[2]);
  let lift = 0;
  for (const [, start, , end] of inLine.sort((a, b) => b[3] - a[3])) {
    if (start < bottom - lift && top - lift < end) lift = bottom - start;
  }
  return lift <= top ? lift : 0;
}

/**
 * What comes and goes, or scrolls by, is left out: the button would never keep still.
 * @param {Widget} widget
 * @returns {Generator<Box, void>}
 */
function* fixedControls(widget) {
  if (!widget.visible || widget._space.inWorld) return;
  if (["Camera", "Modal", "ScrollView"].includes(widget.node.type)) return;
  const isControl = widget.selectable || widget._hears("down") || widget._hears("click");
  if (isControl && widget.props.raycast !== false) yield widget.screenBox;
  else for (const child of widget.children) yield* fixedControls(child);
}
