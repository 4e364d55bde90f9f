/** A box that fills an element of someone else's page, whatever that page's CSS says. */

/**
 * Inline styles still win over the first rule, which outweighs a page's selectors by its three ids.
 * The others weigh nothing, so that a page's own win over them.
 */
const RULES = `
  [data-thinkwheel]:not(#a#b#c) * { all: revert; }
  [data-thinkwheel]:not(#a#b#c)::before, [data-thinkwheel]:not(#a#b#c)::after,
  [data-thinkwheel]:not(#a#b#c) ::before, [data-thinkwheel]:not(#a#b#c) ::after { content: none; }
  :where([data-thinkwheel-block]:not([hidden])) { display: block; }
  :where([data-thinkwheel-over]) { pointer-events: none; }
  :where([data-thinkwheel-over] > *) { pointer-events: auto; }`;

const FILLS = `display: block; box-sizing: border-box; inset: 0; width: 100%; height: 100%;
  min-width: 0; min-height: 0; max-width: none; max-height: none; margin: 0; padding: 0; border: 0;
  float: none; transform: none; translate: none; rotate: none; scale: none; zoom: 1;`;

/** @type {CSSStyleSheet | undefined} */
let sheet;

/**
 * Give an element the size and place of its parent, even against rules that are `!important`.
 * @type {(element: HTMLElement, style: string) => void}
 */
export function fill(element, style) {
  element.style.cssText = `${FILLS} ${style}`.replaceAll(";", " !important;");
}

/**
 * Lay a box over an element's content box, until the signal aborts.
 * @param {HTMLElement} parent
 * @param {boolean} isOverlay What the element holds stays in sight, and gets the pointer.
 * @param {AbortSignal} signal
 */
export function occupy(parent, isOverlay, signal) {
  /** @param {() => void} undo */
  const atEnd = (undo) => signal.addEventListener("abort", undo);
  const [outer, box] = [document.createElement("div"), document.createElement("div")];
  // Out of the flow, since a height in percent is nothing in a parent sized by `min-height` or flex.
  fill(outer, `position: absolute; padding: inherit; direction: ltr; z-index: ${+isOverlay};`);
  outer.style.cssText = `all: initial; visibility: inherit; cursor: inherit; ${outer.style.cssText}
    pointer-events: ${isOverlay ? "none" : "inherit"};`;
  outer.dataset.thinkwheel = "";
  fill(box, "position: relative; overflow: clip; contain: strict;");
  outer.append(box);
  adoptRules(parent);

  if (parent === document.body) {
    outer.style.setProperty("height", "100dvh", "important"); // a positioned body may have none
  } else {
    // Unlike `position: relative`, this takes nothing from a page that goes on to position it.
    atEnd(override(parent, "contain", "layout"));
    atEnd(makeBlock(parent));
    atEnd(followPadding(parent, outer));
    if (isOverlay) {
      atEnd(mark(parent, "data-thinkwheel-over"));
    } else {
      for (const child of parent.childNodes) atEnd(hidePlaceholder(child));
      atEnd(propOpen(parent));
    }
  }
  parent.append(outer);
  atEnd(() => outer.remove());
  return box;
}

/** @param {HTMLElement} parent */
function adoptRules(parent) {
  const top = parent.getRootNode();
  const holder = top instanceof ShadowRoot ? top : document;
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(RULES);
  }
  if (!holder.adoptedStyleSheets.includes(sheet)) holder.adoptedStyleSheets.push(sheet);
}

/** @type {(element: HTMLElement, name: string, value: string) => () => void} Gives its undoing. */
function override({ style }, name, value) {
  const [before, priority] = [style.getPropertyValue(name), style.getPropertyPriority(name)];
  style.setProperty(name, value, "important");
  return () => style.setProperty(name, before, priority);
}

/** @type {(element: HTMLElement, attribute: string) => () => void} Gives its undoing. */
function mark(element, attribute) {
  element.toggleAttribute(attribute, true);
  return () => element.removeAttribute(attribute);
}

/**
 * A span or a custom element has no box to hold ours in, which would then cover the whole page.
 * @param {HTMLElement} parent
 */
function makeBlock(parent) {
  const isBoxless = () => ["inline", "contents"].includes(getComputedStyle(parent).display);
  if (!isBoxless()) return () => {};
  // By a rule if that is enough, so that the page can still hide it.
  const unmark = mark(parent, "data-thinkwheel-block");
  if (!isBoxless()) return unmark;
  unmark();
  return override(parent, "display", "block");
}

/**
 * Padding in percent would be inherited as a share of the wrong width.
 * @type {(parent: HTMLElement, outer: HTMLElement) => () => void}
 */
function followPadding(parent, outer) {
  const observer = new ResizeObserver(() => {
    const [style, isFrame] = [getComputedStyle(parent), isShapedByPadding(parent)];
    // Side by side, since only then does Firefox give pixels.
    for (const name of ["padding-top", "padding-right", "padding-bottom", "padding-left"]) {
      outer.style.setProperty(name, isFrame ? "0" : style.getPropertyValue(name), "important");
    }
  });
  observer.observe(parent);
  observer.observe(outer, { box: "border-box" });
  return () => observer.disconnect();
}

/** @param {HTMLElement} parent As by `height: 0; padding-bottom: 56.25%`, for a video's frame. */
function isShapedByPadding(parent) {
  const { paddingTop, paddingBottom } = getComputedStyle(parent);
  const padding = Math.max(Number.parseFloat(paddingTop), Number.parseFloat(paddingBottom));
  return padding > parent.clientWidth / 4 && Math.abs(parent.clientHeight - padding) <= 1;
}

/**
 * It is hidden and not removed, since a framework may hold on to it. What the page has positioned
 * over the game is no placeholder.
 * @param {Node} node
 */
function hidePlaceholder(node) {
  if (node instanceof Text) {
    const { data } = node;
    node.data = "";
    return () => {
      node.data ||= data;
    };
  }
  const isPlaceholder =
    node instanceof Element && !["absolute", "fixed"].includes(getComputedStyle(node).position);
  return isPlaceholder ? override(/** @type {HTMLElement} */ (node), "display", "none") : () => {};
}

/** @param {HTMLElement} parent If it turns out to have no size of its own, it gets one of 16:9. */
function propOpen(parent) {
  const prop = document.createElement("div");
  const size = "width: 640px; min-width: 100%; max-width: 100%; aspect-ratio: 16 / 9;";
  fill(prop, `position: static; visibility: hidden; ${size}`);
  let request = 0;
  const observer = new ResizeObserver(([{ contentRect }]) => {
    const isShown = parent.getClientRects().length > 0;
    if (!isShown || (contentRect.width && contentRect.height) || isShapedByPadding(parent)) return;
    observer.disconnect();
    request = requestAnimationFrame(() => parent.prepend(prop)); // not while sizes are observed
  });
  observer.observe(parent);
  return () => {
    observer.disconnect();
    cancelAnimationFrame(request);
    prop.remove();
  };
}

/**
 * Turns a point of the window into a pixel of a canvas that fills the box. It measures three
 * corners, since an ancestor may be zoomed, scaled, turned or mirrored.
 * @param {HTMLElement} box
 * @param {HTMLCanvasElement} canvas
 * @returns {Locate}
 */
export function locator(box, canvas) {
  const corners = ["0 auto auto 0", "0 auto auto 100%", "100% auto auto 0"].map((inset) => {
    const corner = box.appendChild(document.createElement("span"));
    fill(corner, `position: absolute; inset: ${inset}; width: 0; height: 0;`);
    return corner;
  });
  return ({ clientX, clientY }) => {
    const [origin, right, below] = corners.map((corner) => corner.getBoundingClientRect());
    const [a, b] = [right.x - origin.x, right.y - origin.y];
    const [c, d] = [below.x - origin.x, below.y - origin.y];
    const [x, y, area] = [clientX - origin.x, clientY - origin.y, a * d - b * c || Infinity];
    return [(canvas.width * (x * d - y * c)) / area, (canvas.height * (y * a - x * b)) / area];
  };
}

/** @typedef {(at: {clientX: number, clientY: number}) => [number, number]} Locate */
