// Elements are made here and nowhere else. A string only ever becomes a text node or an attribute.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Props */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props | string} [props] Attributes and listeners (`onclick`), or just the class.
 * @param {...Child} children
 */
export function h(tag, props = {}, ...children) {
  return fill(document.createElement(tag), props, children);
}

/** @type {(tag: string, props: Props | string, ...children: Child[]) => SVGElement} */
export function svg(tag, props, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/** @type {(text: string, onclick: () => void, props?: Props) => HTMLButtonElement} */
export function button(text, onclick, props = {}) {
  return h("button", { type: "button", onclick, ...props }, text);
}

/** @type {<E extends Element>(element: E, props: Props | string, children: Child[]) => E} */
const fill = (element, props, children) => {
  for (const [name, value] of Object.entries(
    typeof props === "string" ? { class: props } : props,
  )) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
};

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((child) =>
    child ? [child instanceof Node ? child : new Text(child)] : [],
  );
}

/**
 * Give an element these children, keeping the nodes that it has where it can. So a live update
 * disturbs no click, focus, selection or open `<details>`. The children must have no listeners.
 *
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  const wanted = nodes(children);
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(next);
    } else if (old instanceof Text && next instanceof Text) {
      if (old.data !== next.data) old.data = next.data;
    } else if (old instanceof Element && next instanceof Element && keyOf(old) === keyOf(next)) {
      update(old, next);
    } else {
      old.replaceWith(next);
    }
  });
}

/** @param {Element} element */
function keyOf(element) {
  return `${element.tagName} ${element.getAttribute("data-key")}`;
}

/** @type {(old: Element, next: Element) => void} */
function update(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old.classList.contains("value") && old.textContent !== next.textContent) {
    old.animate([{ background: "#f5b84a33" }, {}], 700);
  }
  show(old, ...next.childNodes);
}

/**
 * Listen for clicks on whatever, now or later, has this `data-` attribute.
 *
 * @param {Element} root
 * @param {string} name
 * @param {(value: string) => void} act
 */
export function onClick(root, name, act) {
  root.addEventListener("click", (event) => {
    const found = event.target instanceof Element && event.target.closest(`[data-${name}]`);
    if (!found) return;
    event.preventDefault();
    act(found.getAttribute(`data-${name}`) ?? "");
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
