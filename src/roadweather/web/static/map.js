// The cameras on a map. Those that would overlap share a marker, which counts the worst of them.

import { showBackdrop } from "./backdrop.js";
import { $, arrange, element, setText } from "./dom.js";
import { steer } from "./gestures.js";
import { go } from "./route.js";
import { MAX_ZOOM, Viewport, pointOf } from "./viewport.js";
import { counted, headline, rankOf } from "./words.js";

const APART = 26; // pixels between markers
const LABEL = { height: 16, letter: 6.5, letters: 22, markers: 60 };
const FIT_ZOOM = 13;
const view = new Viewport();
let [placed, pattern, markers, isSteered] = [[], null, new Map(), false];

export const hasPlace = (camera) => camera.lat !== null && camera.lon !== null;

/** `cameras` come worst first. The map frames them until the viewer moves it. */
export function showMap(cameras, tiles) {
  placed = cameras.filter(hasPlace).map((camera) => ({ camera, ...pointOf(camera) }));
  pattern = tiles;
  const missing = cameras.length - placed.length;
  const notes = [missing && `${counted(missing, "camera")} without a position`, tiles && `Tiles: ${new URL(tiles).host}`];
  setText($("map-note"), notes.filter(Boolean).join(" · "));
  draw();
}

function draw() {
  Object.assign(view, { width: $("map").clientWidth, height: $("map").clientHeight });
  if (!view.width) return;
  if (!isSteered) view.fit(placed, FIT_ZOOM);
  showBackdrop(view, pattern);
  const clusters = view.zoom < MAX_ZOOM ? gather() : gather().flatMap(fanOut);
  const taken = clusters.map(({ x, y }) => ({ left: x - 9, right: x + 9, y }));
  const before = markers;
  markers = new Map();
  for (const cluster of clusters) {
    const { name } = cluster.members[0].camera;
    const label = clusters.length <= LABEL.markers && cluster.members.length === 1 ? placeLabel(cluster, name, taken) : "";
    markers.set(name, showMarker(before.get(name) ?? newMarker(), cluster, label));
  }
  arrange($("map-markers"), [...markers.values()]);
}

/** Each camera joins a worse one nearby. Cells of the world keep that search short. */
function gather() {
  const [cells, clusters] = [new Map(), []];
  for (const member of placed) {
    const { x, y } = view.toScreen(member);
    if (x < -APART || y < -APART || x > view.width + APART || y > view.height + APART) continue;
    const [column, row] = [x, y].map((pixels) => Math.floor(pixels / APART));
    const around = [-1, 0, 1].flatMap((across) => [-1, 0, 1].flatMap((down) => cells.get((column + across) * 4096 + row + down) ?? []));
    const host = around.find((each) => Math.hypot(each.x - x, each.y - y) < APART);
    if (host) host.members.push(member);
    else {
      clusters.push({ x, y, members: [member] });
      cells.set(column * 4096 + row, [...(cells.get(column * 4096 + row) ?? []), clusters.at(-1)]);
    }
  }
  return clusters;
}

/** Cameras on one mast never come apart by zooming. */
function fanOut({ x, y, members }) {
  const columns = Math.ceil(Math.sqrt(members.length));
  return members.map((member, at) => ({ x: x + (at % columns) * APART, y: y + Math.floor(at / columns) * APART, members: [member] }));
}

/** The side on which the name covers nothing, or "". */
function placeLabel({ x, y }, name, taken) {
  const width = Math.min(name.length, LABEL.letters) * LABEL.letter;
  const boxes = { right: { left: x + 12, right: x + 14 + width, y }, left: { left: x - 14 - width, right: x - 12, y } };
  const isFree = (box) => box.left > 0 && box.right < view.width
    && !taken.some((other) => other.left < box.right && box.left < other.right && Math.abs(other.y - y) < LABEL.height);
  const side = Object.keys(boxes).find((key) => isFree(boxes[key])) ?? "";
  if (side) taken.push(boxes[side]);
  return side;
}

// The tiles lead to the same pages, so the Tab key need not visit hundreds of markers too.
const newMarker = () => element("button", { className: "marker", tabIndex: -1 }, element("span", ""));

function showMarker(node, { x, y, members }, label) {
  const { name, level, states } = members[0].camera;
  const isOne = members.length === 1;
  Object.assign(node.dataset, { level, label: isOne ? label : "count" });
  Object.assign(node.style, { left: `${x}px`, top: `${y}px`, zIndex: 10 - rankOf(level) });
  // A red 200 would read as 200 alarms.
  const alike = members.filter(({ camera }) => camera.level === level).length;
  setText(node.firstChild, isOne ? name : String(alike));
  node.title = node.ariaLabel = `${isOne ? "" : `${members.length} cameras, ${alike} at the level of `}${name}. ${headline(level, states)}`;
  node.onclick = () => {
    if (isOne) return go({ camera: name });
    view.fit(members, MAX_ZOOM);
    return steered();
  };
  return node;
}

function steered() {
  isSteered = true;
  draw();
}

function showAll() {
  isSteered = false;
  draw();
}

steer($("map"), view, steered, showAll);
new ResizeObserver(draw).observe($("map"));
$("zoom-all").onclick = showAll;
for (const [id, steps] of [["zoom-in", 1], ["zoom-out", -1]]) {
  $(id).onclick = () => {
    view.zoomBy(steps);
    steered();
  };
}
