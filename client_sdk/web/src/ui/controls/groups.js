/** Widgets that lay their children out. */

import { arrangeGrid, gridSize } from "../grid.js";
import { Need } from "../layout.js";
import { SPACING } from "../theme.js";
import { mainAxisOf, Widget } from "../widget.js";

/** @import {Props} from "../nodes/node.js" */

export class Column extends Widget {
  /** @returns {Props} */
  get defaults() {
    return { spacing: SPACING };
  }

  get _mainAxis() {
    return this.props.horizontal ? 0 : 1;
  }
}

export class Row extends Column {
  get defaults() {
    return { spacing: SPACING, horizontal: true };
  }
}

export class Panel extends Column {
  get defaults() {
    return { spacing: 10, padding: 16, color: "panel", radius: 12, border: 1 };
  }
}

export class Spacer extends Widget {
  /** @param {number} axis */
  contentSize(axis) {
    return new Need(0, 0, this.parent && mainAxisOf(this.parent) === axis ? 1 : 0);
  }
}

export class Grid extends Widget {
  get defaults() {
    return { spacing: SPACING };
  }

  get _controlsChildren() {
    return true;
  }

  get _dependsOnContent() {
    return !("cell" in this.props);
  }

  /** @param {number} axis */
  contentSize(axis) {
    return gridSize(this, axis);
  }

  /** @param {number} axis */
  _arrange(axis) {
    arrangeGrid(this, axis);
  }
}
