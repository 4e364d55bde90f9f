/** Canvases that are not on the page. */

/**
 * @param {number} width
 * @param {number} height
 * @param {CanvasRenderingContext2DSettings} [settings]
 */
export function surface(width, height, settings) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", settings);
  if (!context) throw new Error("this browser gave no 2D canvas to draw on");
  return context;
}

/** @param {import("../ui/draw.js").Color} color */
export function cssColor([red, green, blue, alpha]) {
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}
