// States and levels as people read them.

import { isOfClip } from "./times.js";

/** The worst comes first, as on the server. */
export const LEVELS = {
  alarm: "Alarm",
  no_signal: "No signal",
  caution: "Caution",
  uncertain: "Uncertain",
  settling: "Settling",
  normal: "Normal",
  ended: "Ended",
};
const RANKS = Object.fromEntries(Object.keys(LEVELS).map((level, rank) => [level, rank]));
const SYMBOLS = { metres: "m" };
const BAND = /^(under|over|[-\d.e+]+)_([-\d.e+]+)$/;

export const rankOf = (level) => RANKS[level];
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const amount = (value) => Number(value.toPrecision(3)).toLocaleString(undefined, { maximumSignificantDigits: 3 });
export const withUnit = (text, unit) => (unit ? `${text} ${SYMBOLS[unit] ?? unit}` : text);

export function stateWords(state, unit) {
  if (state === null) return "settling";
  const [, low, high] = state.match(BAND) ?? [];
  if (!high || Number.isNaN(Number(high))) return state.replaceAll("_", " ");
  const start = Number.isNaN(Number(low)) ? `${low} ` : `${amount(Number(low))}–`;
  return withUnit(start + amount(Number(high)), unit);
}

/** Such as "Alarm: foggy, under 200 m". `states` holds [head, state, level, unit]. */
export function headline(level, states) {
  if (level !== "alarm" && level !== "caution") return LEVELS[level];
  const causes = states.filter((each) => each[2] === level).map(([, state, , unit]) => stateWords(state, unit));
  // "snow" adds nothing to "snowy".
  const distinct = [...new Set(causes)].filter((words) => !causes.some((other) => other !== words && other.startsWith(words)));
  return `${LEVELS[level]}: ${distinct.join(", ")}`;
}

/** What to write across a picture that is not the present. */
export function pictureNote(camera) {
  if (camera.level === "ended") return `The ${isOfClip(camera.picture_time) ? "clip" : "replay"} has ended`;
  if (camera.reason) return capital(camera.reason);
  if (camera.level === "no_signal") return "No usable picture";
  return camera.picture ? "" : "Waiting for the first picture";
}
