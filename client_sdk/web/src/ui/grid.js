/** The layout of a Grid, one axis at a time. */

import { AXES, pair } from "./geometry.js";
import { alignment, flow, measure, Need, padding } from "./layout.js";

/** @import {Widget} from "./widget.js" */

/**
 * @param {Widget} widget
 * @param {number} axis
 */
export function gridSize(widget, axis) {
  const count = flow(widget).length;
  const { columns, rows } = widget.props;
  let cells;
  if (columns) cells = axis ? Math.ceil(count / columns) : columns;
  else if (rows) cells = axis ? rows : Math.ceil(count / rows);
  else cells = Math.ceil(axis ? count / cellsThatFit(widget, 0) : Math.sqrt(count));
  const least = columns || rows || axis ? cells : 1;
  const padded = padding(widget, axis)[1];
  return new Need(padded + span(widget, axis, least), padded + span(widget, axis, cells));
}

/**
 * @param {Widget} widget
 * @param {number} axis
 */
export function arrangeGrid(widget, axis) {
  const { props } = widget;
  const children = flow(widget);
  const count = children.length;
  if (axis === 0 || !count) {
    // Where a cell goes can depend on the grid's height.
    const width = cellSize(widget, 0);
    for (const child of children) child._put(0, child._position[0], width);
    return;
  }
  const fixed = props.columns ? 0 : props.rows ? 1 : null;
  const given = props.columns || props.rows;
  const lines = AXES.map((i) => {
    if (fixed === null) return cellsThatFit(widget, i);
    return i === fixed ? given : Math.ceil(count / given);
  });
  const along = props.vertical ? 1 : 0;
  const across = 1 - along;
  const run = lines[along];
  const used = [0, 0];
  used[along] = Math.min(run, count);
  used[across] = Math.min(lines[across], fixed === across ? count : Math.ceil(count / run));

  const cell = AXES.map((i) => cellSize(widget, i));
  const gap = pair(props.spacing);
  const mirrored = ["right", "bottom"].map((side) => props.start?.includes(side));
  const origin = AXES.map((i) => {
    const [start, padded] = padding(widget, i);
    return start + (widget.size[i] - padded - span(widget, i, used[i])) * alignment(widget)[i];
  });
  for (const [number, child] of children.entries()) {
    const index = [0, 0];
    index[across] = Math.floor(number / run);
    index[along] = number % run;
    // The last children each take a line of their own, so that no fixed line stays empty.
    const latest = used[across] - (count - number);
    if (fixed === across && latest > index[across]) [index[across], index[along]] = [latest, 0];
    for (const i of AXES) {
      const step = mirrored[i] ? used[i] - 1 - index[i] : index[i];
      child._put(i, origin[i] + step * (cell[i] + gap[i]), cell[i]);
    }
  }
}

/**
 * @param {Widget} widget
 * @param {number} axis
 */
function cellSize(widget, axis) {
  if ("cell" in widget.props) return Math.max(0, pair(widget.props.cell)[axis]);
  return flow(widget).reduce((most, child) => Math.max(most, measure(child, axis).preferred), 0);
}

/**
 * @param {Widget} widget
 * @param {number} axis
 * @param {number} cells
 */
function span(widget, axis, cells) {
  const gap = pair(widget.props.spacing)[axis];
  return Math.max(0, cells * (cellSize(widget, axis) + gap) - gap);
}

/**
 * @param {Widget} widget
 * @param {number} axis
 */
function cellsThatFit(widget, axis) {
  const gap = pair(widget.props.spacing)[axis];
  const pitch = cellSize(widget, axis) + gap;
  const room = widget.size[axis] - padding(widget, axis)[1];
  return Math.max(1, pitch > 0 ? Math.floor((room + gap + 0.001) / pitch) : widget.children.length);
}
