// What lies under a map's markers: a grid of degrees, the tiles of the user's server, and a scale.

import { $, arrange, element, setText } from "./dom.js";
import { TILE, placeOf, pointOf } from "./viewport.js";

const GRID_PIXELS = 170;
const SCALE_PIXELS = 110;
let images = new Map();

export function showBackdrop(view, pattern) {
  if (pattern) showTiles(view, pattern);
  showGrid(view);
  const metres = roundDown(SCALE_PIXELS * view.metresPerPixel);
  setText($("map-scale"), metres < 1000 ? `${metres} m` : `${(metres / 1000).toLocaleString()} km`);
  $("map-scale").style.width = `${metres / view.metresPerPixel}px`;
}

/** To 1, 2 or 5 times a power of ten. */
function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([5, 2].find((step) => step * power <= value) ?? 1) * power;
}

const corners = (view) => [view.toWorld({ x: 0, y: 0 }), view.toWorld({ x: view.width, y: view.height })];

function* wholeNumbers(low, high) {
  for (let number = Math.ceil(low); number <= high; number += 1) yield number;
}

function showTiles(view, pattern) {
  const z = Math.round(view.zoom);
  const count = 2 ** z;
  const side = TILE * 2 ** (view.zoom - z);
  const [first, last] = corners(view);
  const covering = (axis) => wholeNumbers(Math.max(0, Math.floor(first[axis] * count)), Math.min(count - 1, last[axis] * count));
  const before = images;
  images = new Map();
  for (const x of covering("x")) {
    for (const y of covering("y")) {
      const src = pattern.replaceAll("{z}", z).replaceAll("{x}", x).replaceAll("{y}", y);
      const image = before.get(src) ?? element("img", { src, alt: "", draggable: false, onerror: () => { image.hidden = true; } });
      const at = view.toScreen({ x: x / count, y: y / count });
      // The extra pixel hides the seams that rounding leaves.
      Object.assign(image.style, { left: `${at.x}px`, top: `${at.y}px`, width: `${side + 1}px`, height: `${side + 1}px` });
      images.set(src, image);
    }
  }
  arrange($("map-tiles"), [...images.values()]);
}

function showGrid(view) {
  const [first, last] = corners(view).map(placeOf);
  const step = roundDown((360 * GRID_PIXELS) / view.scale);
  const name = (degrees, sides) => `${Number(Math.abs(degrees).toFixed(5))}° ${sides[Number(degrees < 0)]}`;
  const shapes = [];
  for (const number of wholeNumbers(Math.max(-180, first.lon) / step, Math.min(180, last.lon) / step)) {
    const { x } = view.toScreen(pointOf({ lat: 0, lon: number * step }));
    shapes.push(shape("path", { d: `M${x} 0V${view.height}` }), shape("text", { x: x + 4, y: 14 }, name(number * step, "EW")));
  }
  for (const number of wholeNumbers(Math.max(-85, last.lat) / step, Math.min(85, first.lat) / step)) {
    const { y } = view.toScreen(pointOf({ lat: number * step, lon: 0 }));
    shapes.push(shape("path", { d: `M0 ${y}H${view.width}` }));
    if (y > 36 && y < view.height - 40) shapes.push(shape("text", { x: 6, y: y - 4 }, name(number * step, "NS")));
  }
  $("map-grid").replaceChildren(...shapes);
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS($("map-grid").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}
