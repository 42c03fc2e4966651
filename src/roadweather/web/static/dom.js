// Building the page. Names come from users, so they only ever become text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === "string" ? { className: properties } : properties);
  node.append(...children.filter((child) => child !== null && child !== undefined));
  return node;
}

/** Text that has not changed keeps its selection, and is not read out again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Give a parent these children in this order, with few moves and without losing the focus. */
export function arrange(parent, nodes) {
  const focused = document.activeElement;
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    // One that has sunk is stepped over, and is fetched when its turn comes.
    if (next?.nextElementSibling === node) next = node;
    if (next === node) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
  }
  if (wanted.size && focused !== document.activeElement && parent.contains(focused)) {
    focused.focus({ preventScroll: true });
  }
}

/** The old picture stays until the new one can be drawn. */
export async function showPicture(image, blob) {
  const address = URL.createObjectURL(blob);
  image.src = address;
  try {
    await image.decode();
    image.hidden = false;
  } finally {
    URL.revokeObjectURL(address);
  }
}

export function jpegOf(base64) {
  return new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))], { type: "image/jpeg" });
}
