// Describes elements, and makes the document match a description. What has not changed is left
// alone, so a refresh keeps focus, selection, scrolling and typed text. A string is always text.

/** @typedef {Record<string, unknown>} Attributes "on…" is a handler, and "key" an identity among siblings */
/** @typedef {Tag | string | number | false | null | undefined | View[]} View */

const SVG = "http://www.w3.org/2000/svg";

class Tag {
  /**
   * @param {string} selector
   * @param {Attributes} attributes
   * @param {View[]} children
   */
  constructor(selector, attributes, children) {
    const [name, ...classes] = selector.split(".");
    this.name = name;
    this.key = attributes.key;
    /** @type {Attributes} */
    this.attributes = { ...attributes, key: null, class: [...classes, attributes.class || ""].join(" ").trim() || null };
    this.children = children;
  }
}

/**
 * Describes an element, as in h("a.button", { href }, "Text").
 * @param {string} selector a tag and its classes
 * @param {Attributes | View} [first] the attributes, if there are any
 * @param {View[]} children
 */
export function h(selector, first, ...children) {
  return first && Object.getPrototypeOf(first) === Object.prototype
    ? new Tag(selector, /** @type {Attributes} */ (first), children)
    : new Tag(selector, {}, [/** @type {View} */ (first), ...children]);
}

/** @type {WeakMap<Element, {attributes: Attributes, nodes: Map<string, ChildNode>}>} */
const shown = new WeakMap();

/**
 * Gives each child an identity: its key, or else its place, in which absent ones count too.
 * @param {View} view
 * @param {string} place
 * @returns {Generator<[string, Tag | string]>}
 */
function* identify(view, place) {
  if (Array.isArray(view)) {
    for (const [i, child] of view.entries()) {
      const key = child instanceof Tag ? child.key : undefined;
      yield* identify(child, `${place}/${key === undefined ? i : JSON.stringify([key])}`);
    }
  } else if (view instanceof Tag) {
    yield [`${place} ${view.name}`, view];
  } else if (view || view === 0) {
    yield [place, String(view)];
  }
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
function assign(element, name, value) {
  if (name.startsWith("on") || name === "checked") {
    Reflect.set(element, name, value);
  } else if (name.startsWith("--")) {
    /** @type {HTMLElement} */ (element).style.setProperty(name, String(value));
  } else if (value == null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * @param {Element} parent
 * @param {ChildNode | undefined} node
 * @param {Tag | string} wanted
 */
function update(parent, node, wanted) {
  if (typeof wanted === "string") {
    node ??= new Text();
    if (node.nodeValue !== wanted) node.nodeValue = wanted;
    return node;
  }
  const namespace = wanted.name === "svg" ? SVG : parent.namespaceURI;
  const element = /** @type {Element} */ (node ?? document.createElementNS(namespace, wanted.name));
  render(element, wanted.children, wanted.attributes);
  return element;
}

/**
 * Makes an element's children match a view.
 * @param {Element} element
 * @param {View} view
 * @param {Attributes} attributes
 */
export function render(element, view, attributes = {}) {
  const before = shown.get(element) ?? { attributes: /** @type {Attributes} */ ({}), nodes: new Map() };
  for (const name in { ...before.attributes, ...attributes }) {
    if (attributes[name] !== before.attributes[name]) assign(element, name, attributes[name]);
  }

  /** @type {Map<string, ChildNode>} */
  const nodes = new Map();
  for (const [identity, wanted] of identify(view, "")) {
    const id = nodes.has(identity) ? `${identity} ${nodes.size}` : identity;
    nodes.set(id, update(element, before.nodes.get(id), wanted));
  }
  for (const [id, node] of before.nodes) if (!nodes.has(id)) node.remove();
  arrange(element, nodes.values());
  shown.set(element, { attributes, nodes });
}

/**
 * Moving a node would take the focus or the selection from it, so its siblings move instead.
 * @param {Element} parent
 * @param {Iterable<ChildNode>} nodes
 */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || (node.parentNode && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function isInUse(node) {
  const selection = getSelection();
  const held = selection?.isCollapsed ? document.activeElement : selection?.anchorNode;
  return node.contains(held ?? null);
}
