// The page's copy of the fleet.

import { askJson } from "./api.js";
import { secondsOf, setServerTime } from "./times.js";
import { rankOf, stateWords } from "./words.js";

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
export const fleet = {
  cameras: new Map(),
  /** The worst comes first. */
  sorted: [],
  /** The rest of the server's last answer. */
  service: null,
};

/** Gives the cameras whose alarm is new. */
export async function refreshFleet() {
  const { cameras, ...service } = await askJson("wall", { after: fleet.service?.revision ?? "" });
  const before = fleet.cameras;
  const alarmed = cameras.filter(({ name, level }) => level === "alarm" && before.has(name) && before.get(name).level !== level);
  setServerTime(service.now);
  fleet.service = service;
  if (service.is_whole) fleet.cameras = new Map();
  for (const camera of cameras) fleet.cameras.set(camera.name, prepared(camera));
  if (service.is_whole || cameras.length) fleet.sorted = [...fleet.cameras.values()].sort(worstFirst);
  return alarmed;
}

/** Lower case and without accents, so that "munchen" finds "München". */
export const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function prepared(camera) {
  const isNews = rankOf(camera.level) <= rankOf("caution");
  const states = camera.states.map(([, state, , unit]) => stateWords(state, unit));
  return Object.assign(camera, {
    rank: rankOf(camera.level),
    // Calm cameras go by name alone, so that they keep their places.
    weight: isNews ? camera.states.filter((each) => each[2] === camera.level).length : 0,
    began: isNews && camera.since !== null ? secondsOf(camera.since) : 0,
    words: searchable([camera.name, camera.group, camera.reason, ...states].join("\n")),
  });
}

function worstFirst(a, b) {
  return a.rank - b.rank || b.weight - a.weight || b.began - a.began || byName(a.name, b.name);
}
