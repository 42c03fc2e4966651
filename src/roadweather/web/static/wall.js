// The wall: a tile for each camera that passes the filters, and the map.

import { $, arrange, element, setText } from "./dom.js";
import { applyFilters } from "./filters.js";
import { fleet } from "./fleet.js";
import { hasPlace, showMap } from "./map.js";
import { loadPictures } from "./pictures.js";
import { amend, route } from "./route.js";
import { Tile } from "./tile.js";
import { counted } from "./words.js";

const PAGE = 600;
const isWide = matchMedia("(min-width: 64rem)");
const tiles = new Map();
let limit = PAGE;

export const wall = {
  node: $("wall"),

  show() {
    const total = fleet.sorted.length;
    $("fleet").hidden = !total;
    $("no-cameras").hidden = total > 0;
    showProblems(fleet.service);
    const cameras = applyFilters();
    showTiles(cameras.slice(0, limit));
    setText($("shown"), cameras.length < total ? `${cameras.length.toLocaleString()} of ${counted(total, "camera")}` : "");
    $("no-match").hidden = cameras.length > 0;
    $("more").hidden = cameras.length <= limit;
    $("show-map").hidden = !fleet.sorted.some(hasPlace);
    $("map").hidden = $("show-map").hidden || (route().map ?? (isWide.matches ? "on" : "off")) !== "on";
    $("show-map").ariaPressed = !$("map").hidden;
    if (!$("map").hidden) showMap(cameras, fleet.service.tiles);
    loadPictures();
  },

  tick() {
    for (const tile of tiles.values()) if (tile.picture.isNear) tile.tick();
  },

  /** Back from a camera's page, the keyboard goes on from its tile. */
  enter(previous) {
    tiles.get(previous.camera)?.node.focus({ preventScroll: true });
  },
};

function showTiles(cameras) {
  const names = new Set(cameras.map((camera) => camera.name));
  for (const [name, tile] of tiles) {
    if (!names.has(name)) {
      tile.picture.drop();
      tiles.delete(name);
    }
  }
  for (const camera of cameras) {
    if (!tiles.has(camera.name)) tiles.set(camera.name, new Tile(camera.name));
    tiles.get(camera.name).show(camera);
  }
  arrange($("cameras"), cameras.map((camera) => tiles.get(camera.name).node));
}

function showProblems({ problems, problem_count: count, failing_sinks: sinks }) {
  const lines = [...sinks.map((sink) => `${sink.name}: ${sink.problem} (${counted(sink.backlog, "event")} waiting)`), ...problems];
  const [summary, list] = $("problems").children;
  const parts = [sinks.length && `${counted(sinks.length, "output")} failing`, count && `${counted(count, "problem")} with the cameras`];
  $("problems").hidden = !lines.length;
  setText(summary, parts.filter(Boolean).join(", "));
  if (list.textContent !== lines.join("")) list.replaceChildren(...lines.map((line) => element("li", "", line)));
}

/** Arrow keys move among the tiles as they lie. */
$("cameras").onkeydown = (event) => {
  const nodes = [...$("cameras").children];
  const columns = getComputedStyle($("cameras")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const next = nodes[nodes.indexOf(event.target) + step];
  if (next && !event.altKey && !event.metaKey) {
    event.preventDefault();
    next.focus();
  }
};
$("more").onclick = () => {
  const first = limit;
  limit += PAGE;
  wall.show();
  $("cameras").children[first]?.focus();
};
$("show-map").onclick = () => amend({ map: $("map").hidden ? "on" : "off" });
