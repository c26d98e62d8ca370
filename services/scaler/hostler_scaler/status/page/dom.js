// Building elements, and bringing those on show up to date. A string always becomes a text node,
// never markup.

export const $ = (selector) => document.querySelector(selector);

const isSettings = (value) => value?.constructor === Object;
const flat = (nodes) => nodes.flat(Infinity).filter((node) => node != null && node !== false);

/**
 * `el("a.quiet", { href }, "text")`. Children that are null or false are left out.
 *
 * A setting that is a function or an object becomes a property, and any other an attribute.
 * `data-key` tells an element from its siblings, wherever it moves among them.
 */
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const settings = isSettings(children[0]) ? children.shift() : {};
  for (const [name, value] of Object.entries(settings)) {
    if (value instanceof Object) element.properties = { ...element.properties, [name]: value };
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...flat(children));
  return Object.assign(element, element.properties);
}

/** Change only what differs, so that focus, selection and scrolling survive an update. */
export function update(parent, ...nodes) {
  const present = Map.groupBy(parent.childNodes, identity);
  const wanted = flat(nodes).map((node) => {
    const old = present.get(identity(node))?.shift();
    return old ? match(old, node) : node;
  });
  for (const node of [...present.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function match(old, wanted) {
  if (old instanceof Text) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // The reader opens things.
    if (value === null) old.removeAttribute(name);
    else if (name === "style")
      old.style.cssText = value; // The policy forbids the attribute.
    else old.setAttribute(name, value);
  }
  for (const name in old.properties) if (!wanted.properties?.[name]) old[name] = null;
  Object.assign(old, wanted.properties, { properties: wanted.properties });
  if (!old.drawsItself) update(old, [...wanted.childNodes]);
  return old;
}
