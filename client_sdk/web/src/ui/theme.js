/** The default look: light text on dark panels. */

export const COLORS = Object.freeze({
  accent: "#4668e0",
  success: "#2f9e62",
  warning: "#d9932a",
  danger: "#d1454f",
  text: "#eef1f7",
  muted: "#98a2b8",
  background: "#12151d",
  panel: "#1f2431",
  field: "#141822",
  control: "#363e52",
  line: "#3d465c",
  white: "#fff",
  black: "#000",
  clear: "#0000",
});

export const FONT_SIZE = 16;
export const LINE_HEIGHT = 1.25; // times the font size
export const CONTROL_HEIGHT = 36;
export const CONTROL_WIDTH = 180;
export const RADIUS = 8;
export const SPACING = 8;
export const SCREEN_MARGIN = 16;
