/** Shows a UI tree on a Canvas 2D, and feeds it the browser's input. */

export { CanvasView } from "./view.js";
