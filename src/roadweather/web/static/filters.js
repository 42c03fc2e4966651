// The search, the filters, and the counts by level, which filter too.

import { $, element, setText } from "./dom.js";
import { byName, fleet, searchable } from "./fleet.js";
import { amend, route } from "./route.js";
import { LEVELS, stateWords } from "./words.js";

const ALWAYS_COUNTED = ["", "alarm", "no_signal", "caution", "normal"];
const counters = Object.entries({ "": "Cameras", ...LEVELS }).map(([level, name]) => {
  const number = element("strong", "");
  const button = element("button", "count", number, element("span", level ? "marked" : "", name));
  if (level) button.dataset.level = level;
  button.onclick = () => amend({ state: route().state === level ? "" : level });
  $("counts").append(button);
  return { level, button, number };
});

/** The cameras that pass, worst first. It also brings the controls up to date. */
export function applyFilters() {
  const { search = "", group = "", state = "" } = route();
  const terms = searchable(search).split(/\s+/).filter(Boolean);
  const found = fleet.sorted.filter((camera) => (!group || camera.group === group) && terms.every((term) => camera.words.includes(term)));
  if ($("search").value !== search) $("search").value = search;
  $("clear-filters").hidden = !(search || group || state);
  showCounts(found, state);
  showChoices(group, state);
  const isInState = (camera) => camera.level === state || camera.states.some(([head, own]) => `${head}:${own}` === state);
  return state ? found.filter(isInState) : found;
}

function showCounts(cameras, state) {
  const byLevel = Map.groupBy(cameras, (camera) => camera.level).set("", cameras);
  for (const { level, button, number } of counters) {
    const count = byLevel.get(level)?.length ?? 0;
    setText(number, count.toLocaleString());
    button.ariaPressed = level === state;
    button.classList.toggle("none", !count);
    button.hidden = !count && !ALWAYS_COUNTED.includes(level) && level !== state && button !== document.activeElement;
  }
}

// A state stays on offer once it has been seen, so that the list does not shift under the hand.
const seenStates = new Map();

function showChoices(group, state) {
  const groups = new Set();
  for (const camera of fleet.sorted) {
    if (camera.group) groups.add(camera.group);
    for (const [head, own, , unit] of camera.states) {
      const key = `${head}:${own}`;
      if (own && own !== "no_signal" && !seenStates.has(key)) seenStates.set(key, `${head}: ${stateWords(own, unit)}`);
    }
  }
  $("group").hidden = !groups.size && !group;
  offer($("group"), [["", "All groups"], ...[...groups].sort(byName).map((name) => [name, name])], group);
  offer($("state"), [["", "All states"], ...Object.entries(LEVELS), ...[...seenStates].sort((a, b) => byName(a[1], b[1]))], state);
}

function offer(select, choices, chosen) {
  if (!choices.some(([value]) => value === chosen)) choices.push([chosen, chosen]);
  const key = JSON.stringify(choices);
  if (select.offered !== key) select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  select.offered = key;
  if (select.value !== chosen) select.value = chosen;
}

$("search").oninput = () => amend({ search: $("search").value });
$("group").onchange = () => amend({ group: $("group").value });
$("state").onchange = () => amend({ state: $("state").value });
$("clear-filters").onclick = () => {
  amend({ search: "", group: "", state: "" });
  $("search").focus();
};
