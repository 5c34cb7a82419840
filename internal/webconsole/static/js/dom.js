// Views describe the page with h(), and render() changes only what differs, so that a
// live update leaves focus, selection, scrolling and typed input alone.
// A string always becomes a text node: nothing in the console parses HTML.

const svgNamespace = "http://www.w3.org/2000/svg";

// These are set only when the view changes them, and so never undo what the user has entered.
const inputState = ["value", "checked"];

// The properties with which each element was last rendered.
const rendered = new WeakMap();

/**
 * Describes an element, such as h("a.button", {href}, "Open"). Properties are attributes,
 * handlers named on*, or a key, which tells siblings apart. They may be left out.
 * Children may be nested arrays; null, undefined, false and "" stand for nothing.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return new Description(tag, props, flatten(rest));
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function flatten(children) {
  return children.flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Description ? child : String(child)));
}

/** Makes the children of parent match the descriptions. */
export function render(parent, ...children) {
  patchChildren(parent, flatten(children));
}

function identity(tag, props) {
  return props ? `${tag} ${props.key ?? props.class?.split(" ")[0] ?? ""}` : "text";
}

function patchChildren(parent, children) {
  const spare = Map.groupBy(parent.childNodes, (node) => identity(node.localName, rendered.get(node)));
  const nodes = children.map((child) => spare.get(identity(child.tag, child.props))?.shift() ?? create(parent, child));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());

  // Moving an element would blur it, so the others move around the one that has the focus.
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, children[i]);
  });
}

function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  return document.createElementNS(child.tag === "svg" ? svgNamespace : parent.namespaceURI, child.tag);
}

function patch(node, child) {
  if (typeof child === "string") {
    if (node.data !== child && !isSelected(node)) node.data = child;
    return;
  }
  const before = rendered.get(node) ?? {};
  rendered.set(node, child.props);
  const changed = Object.keys({ ...before, ...child.props }).filter((name) => name !== "key" && before[name] !== child.props[name]);
  for (const name of changed) if (!inputState.includes(name)) setProperty(node, name, child.props[name]);
  patchChildren(node, child.children);
  // A select can take its value only once it has its options.
  for (const name of changed) if (inputState.includes(name)) setState(node, name, child.props[name] ?? "");
}

// Setting even the same value would disturb a date that is half typed.
function setState(element, name, value) {
  if (element.localName !== "input" || element[name] !== value) element[name] = value;
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function setProperty(element, name, value) {
  if (name.startsWith("on")) element[name] = value || null;
  else if (value == null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}
