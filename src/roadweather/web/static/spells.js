// From a camera's events, oldest first, to stretches of time.

import { secondsOf } from "./times.js";
import { rankOf } from "./words.js";

const levelOf = (camera, head, state) => camera.heads[head]?.levels[state] ?? "normal";

/** The states of one head, each from `start` to `end`, in seconds. */
export function stretches(camera, head, events, end) {
  const own = events.filter((event) => event.model === head);
  const { state, since } = camera.heads[head];
  // A state may be older than the history that is kept.
  if (!own.length && state !== null && since !== null) own.push({ state, time: since });
  const changes = own.filter((event, at) => event.state !== own[at - 1]?.state);
  return changes.map((event, at) => ({
    state: event.state,
    level: levelOf(camera, head, event.state),
    start: secondsOf(event.time),
    end: changes[at + 1] ? secondsOf(changes[at + 1].time) : end,
  }));
}

/**
 * The times of alarm or of no signal, newest first. Fog changes several heads, but is one spell.
 * `event` began it, `end` is null while it lasts, and `causes` holds [head, state, level, unit].
 */
export function spells(camera, events) {
  const [states, found] = [new Map(), []];
  let open = null;
  for (const [at, event] of events.entries()) {
    if (!(event.model in camera.heads)) continue;
    states.set(event.model, [event.model, event.state, levelOf(camera, event.model, event.state), camera.heads[event.model].unit, event]);
    if (events[at + 1]?.time === event.time && events[at + 1].model in camera.heads) continue;
    const [worst] = [...states.values()].sort((a, b) => rankOf(a[2]) - rankOf(b[2]));
    const level = worst[2];
    if (open && open.level !== level) [open.end, open] = [event.time, null];
    if (!open && rankOf(level) <= rankOf("no_signal")) {
      const said = Object.fromEntries([...states.values()].map(([head, state]) => [head, state]));
      open = { level, event: worst[4], start: event.time, end: null, causes: [], said };
      found.push(open);
    }
    open?.causes.push(...[...states.values()].filter((each) => each[2] === level));
  }
  return found.reverse();
}
