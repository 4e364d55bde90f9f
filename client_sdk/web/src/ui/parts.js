/** The parts of the UI that are fetched only for a game that shows them. */

import { Part } from "../parts.js";
import { CHART, POINTS, TILES } from "./nodes/node.js";

export const MAPS = new Part("maps", () => import("./maps/view.js"));
export const CHARTS = new Part("charts", () => import("./controls/chart.js"));
export const HEAT_MAPS = new Part("heat maps", () => import("./controls/tiles.js"));
export const SWARMS = new Part("swarms", () => import("./controls/points.js"));

/** @type {Map<string, Part<any>>} By type of node. Each exports its widget under the type's name. */
export const NODE_PARTS = new Map(
  Object.entries({ [CHART]: CHARTS, [TILES]: HEAT_MAPS, [POINTS]: SWARMS }),
);
