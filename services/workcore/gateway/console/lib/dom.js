// Pages describe themselves as trees, and only what differs is changed in the document. So an update
// leaves focus, selection, scroll and typed text alone. A string is always text, and never markup.

const SVG = new Set(["svg", "rect"]);
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;
const drawn = new WeakMap();

/** `h("a.quiet", { href }, "Words")`. `key` keeps an element as its siblings change; `on…` are handlers. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { key, ...attributes } = isAttributes(children[0]) ? children.shift() : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return new Tree(tag, key ?? attributes.id ?? selector, attributes, flattened(children));
}

/** The text, with each character that would reorder its line spelled out. */
export const legible = (text) => text.replace(REORDERING, (each) => `\\u${each.charCodeAt(0).toString(16)}`);

export function render(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, flattened(children));
  // What moved, such as a card to another lane, takes the focus along.
  if (focused.id && document.activeElement === document.body) {
    document.getElementById(focused.id)?.focus({ preventScroll: true });
  }
}

class Tree {
  constructor(tag, key, attributes, children) {
    Object.assign(this, { tag, key: `${tag} ${key}`, attributes, children });
  }
}

const isAttributes = (value) => value?.constructor === Object;
const isShown = (value) => value != null && value !== false && value !== "";
const flattened = (children) => children.flat(Infinity).filter(isShown);

function patchChildren(parent, children) {
  const spare = Map.groupBy(parent.childNodes, (node) => drawn.get(node)?.key);
  const nodes = children.map((child) => patch(spare.get(child.key)?.shift(), child));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(node, tree) {
  if (!(tree instanceof Tree)) {
    const text = legible(String(tree));
    node ??= document.createTextNode(text);
    if (node.data !== text) node.data = text;
    return node;
  }
  node ??= SVG.has(tree.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tree.tag)
    : document.createElement(tree.tag);
  const before = drawn.get(node);
  if (before === tree) return node;
  drawn.set(node, tree);
  for (const name of Object.keys({ ...before?.attributes, ...tree.attributes })) {
    const value = tree.attributes[name];
    if (value === before?.attributes[name]) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
    // Once a field has been used, its attributes no longer say what it shows.
    if (name === "selected" || (name === "value" && node !== document.activeElement)) node[name] = value;
  }
  // A custom element draws its own content.
  if (!tree.tag.includes("-")) patchChildren(node, tree.children);
  return node;
}
