// Elements are only ever built from these functions, in which a string is text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((c) => c || c === 0);

// html('p.note', 'text') and html('a', {href}, 'text'). Children that are false or null are left out.
function builder(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split('.');
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    const named = classes.filter(Boolean).join(' ');
    return fill(document.createElementNS(namespace, tag), named ? { class: named, ...attributes } : attributes, children);
  };
}

export const html = builder('http://www.w3.org/1999/xhtml');
export const svg = builder('http://www.w3.org/2000/svg');

// show changes only what differs, so that selections, scrolling and tooltips outlive a refresh.
export function show(parent, ...children) {
  patch(parent, [...fill(document.createElement('div'), {}, children).childNodes]);
}

function patch(parent, wanted) {
  wanted.forEach((next, i) => {
    const node = parent.childNodes[i];
    if (!node) return parent.append(next);
    if (node.nodeName !== next.nodeName) return node.replaceWith(next);
    if (node.nodeType === Node.TEXT_NODE) {
      if (node.data !== next.data) node.data = next.data;
      return;
    }
    for (const name of node.getAttributeNames()) if (!next.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of next.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    patch(node, [...next.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
