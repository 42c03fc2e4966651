// A camera's past as a strip for each head, and as a list.

import { $, element } from "./dom.js";
import { stretches } from "./spells.js";
import { clock, duration, isOfClip, isoOf, now, secondsOf } from "./times.js";
import { stateWords } from "./words.js";

const LISTED = 100;
const SHORTEST = 1;

export function showTimeline(camera, events) {
  const last = camera.picture_time ?? events.at(-1)?.time ?? isoOf(now());
  const end = camera.is_live ? now() : secondsOf(last);
  const rows = Object.keys(camera.heads).map((head) => [head, stretches(camera, head, events, end)]);
  const earliest = Math.min(end - SHORTEST, ...rows.flatMap(([, own]) => own[0]?.start ?? []));
  const start = Math.max(earliest, end - Number($("span").value));
  const share = (seconds) => `${(100 * seconds) / (end - start)}%`;
  const timeText = (seconds) => clock(isOfClip(last) ? Math.max(0, seconds) : isoOf(seconds), end - start < 900);

  const strips = rows.flatMap(([head, own]) => [
    element("span", "quiet", head),
    element("div", "strip", ...own.filter((each) => each.end >= start).map((each) => {
      const words = stateWords(each.state, camera.heads[head].unit);
      const title = `${words}, from ${timeText(each.start)} for ${duration(each.end - each.start)}`;
      const node = element("div", { title }, element("span", "", words));
      const from = Math.max(start, each.start);
      node.dataset.level = each.level;
      Object.assign(node.style, { left: share(from - start), width: share(Math.max(0, each.end - from)) });
      return node;
    })),
  ]);
  const ticks = [0, 1, 2, 3, 4].map((quarter) => element("span", "", timeText(start + (quarter * (end - start)) / 4)));
  $("timeline").replaceChildren(...strips, element("div", "axis quiet", ...ticks));
}

export function listChanges(camera, events) {
  $("changes").querySelector("ol").replaceChildren(...events.slice(-LISTED).reverse().map(({ time, model, previous, state, reason }) => {
    const words = (each) => stateWords(each, camera.heads[model]?.unit);
    const change = `${model}: ${previous ? `${words(previous)} → ` : ""}${words(state)}${reason ? ` (${reason})` : ""}`;
    return element("li", "", element("span", "quiet", clock(time, true)), change);
  }));
}
