// A camera's own page.

import { clearAlarms, showAlarms } from "./alarms.js";
import { aboutUncertain, answerText, bars, blocks, hasBlocks, legend } from "./answers.js";
import { askJson } from "./api.js";
import { correct } from "./correct.js";
import { $, element, jpegOf, setText, showPicture } from "./dom.js";
import { staleAge } from "./freshness.js";
import { route } from "./route.js";
import { listChanges, showTimeline } from "./timeline.js";
import { pictureTimeText, secondsOf, sinceText } from "./times.js";
import { headline, pictureNote, stateWords } from "./words.js";

const EVENTS = 5000;
const ADVICE = "Judge the picture yourself. If the camera is often uncertain, correct some of its pictures.";
const [image, , note] = $("camera-figure").children;
/** The visit to one camera. An answer that arrives for an earlier visit is dropped. */
let visit = null;

export const cameraPage = {
  node: $("camera"),

  enter() {
    visit = { name: route().camera, camera: null, picture: null, stored: null, asked: 0 };
    clearAlarms();
    setText($("camera-name"), visit.name);
    for (const node of [image, $("camera-body"), $("camera-problem"), $("past-problem"), $("camera-level")]) node.hidden = true;
    setText($("camera-facts"), "");
    $("camera-name").focus({ preventScroll: true });
  },

  async refresh() {
    const own = visit;
    const turn = (own.asked += 1);
    let camera;
    try {
      camera = await askJson("wall/camera", { name: own.name, picture: own.camera?.picture ?? "" });
    } catch (error) {
      if (error.status !== 404) throw error;
      if (own === visit) showMissing();
      return;
    }
    if (own !== visit || turn !== own.asked) return;
    // The picture, its time and its answers change together, so a correction cannot mix two.
    if (camera.jpeg) {
      const picture = jpegOf(camera.jpeg);
      await showPicture(image, picture).catch(() => {});
      own.picture = picture;
    }
    if (own !== visit) return;
    own.camera = camera;
    showNow(camera);
    showPast();
    loadPast(own);
  },

  tick() {
    const camera = visit?.camera;
    if (!camera) return;
    const since = staleAge() ? `as of ${staleAge()} ago` : sinceText(camera.since, camera.is_live);
    setText($("camera-facts"), [since, camera.group].filter(Boolean).join(" · "));
    setText($("camera-time"), camera.picture_time === null ? "" : `Picture: ${pictureTimeText(camera)}`);
  },
};

function showMissing() {
  visit.camera = null;
  $("camera-body").hidden = $("camera-level").hidden = true;
  $("camera-problem").hidden = false;
  setText($("camera-facts"), "");
  setText($("camera-problem"), "The camera list has no camera of this name.");
}

function showNow(camera) {
  const heads = Object.entries(camera.heads);
  const byBlock = heads.map(([, head]) => head.latest).find(hasBlocks);
  const showsBlocks = byBlock && $("show-blocks").checked && !pictureNote(camera);
  const isUncertain = heads.some(([, head]) => head.state === "uncertain" || head.latest?.status === "uncertain");
  $("camera-body").hidden = $("camera-level").hidden = false;
  $("camera-problem").hidden = true;
  $("camera-level").dataset.level = $("camera-now").dataset.level = camera.level;
  setText($("camera-level"), headline(camera.level, camera.states));
  setText(note, pictureNote(camera));
  image.hidden = $("correct").disabled = !camera.picture;
  $("blocks-choice").hidden = !byBlock || pictureNote(camera) !== "";
  $("camera-blocks").replaceChildren(showsBlocks ? blocks(byBlock) : "");
  $("camera-legend").replaceChildren(showsBlocks ? legend(byBlock) : "", isUncertain ? aboutUncertain(ADVICE) : "");
  $("heads").replaceChildren(...heads.map(([name, head]) => headCard(camera, name, head)));
  cameraPage.tick();
}

function headCard(camera, name, { state, since, latest, levels, unit }) {
  const badge = element("span", "badge", stateWords(state, unit));
  badge.dataset.level = camera.has_ended ? "ended" : levels[state] ?? "settling";
  return element("article", "panel head",
    element("div", "title", element("h3", "", name), badge),
    element("p", "quiet", sinceText(since, camera.is_live)),
    latest && element("p", "verdict", `This picture: ${answerText(latest)}`),
    latest && bars(latest));
}

/** The history is asked again only while it lacks the camera's latest event. */
async function loadPast(own) {
  const latest = own.camera.events.at(-1)?.id;
  if (own.isLoading || (own.stored && (!latest || own.stored.some((event) => event.id === latest)))) return;
  own.isLoading = true;
  let problem = "";
  try {
    own.stored = await askJson("history", { camera: own.name, limit: EVENTS });
  } catch (error) {
    problem = `Only the latest changes are shown. ${error.message}`;
  }
  own.isLoading = false;
  if (own !== visit || !own.camera) return;
  setText($("past-problem"), problem);
  $("past-problem").hidden = !problem;
  showPast();
}

function showPast() {
  const { camera, stored } = visit;
  const byId = new Map([...camera.events, ...(stored ?? [])].map((event) => [event.id, event]));
  // A name may have been a clip's before it was a live camera's, and their times do not compare.
  const kind = typeof (camera.events.at(-1)?.time ?? camera.picture_time ?? "");
  const events = [...byId.values()].filter((event) => typeof event.time === kind).sort((a, b) => secondsOf(a.time) - secondsOf(b.time));
  showTimeline(camera, events);
  showAlarms(camera, events);
  const key = `${events.length} ${events.at(-1)?.id}`;
  if (visit.listed !== key) listChanges(camera, events);
  visit.listed = key;
}

$("span").onchange = showPast;
$("show-blocks").onchange = () => showNow(visit.camera);
$("correct").onclick = () => {
  const { camera, picture } = visit;
  const said = Object.fromEntries(Object.entries(camera.heads).map(([name, head]) => [name, head.latest?.label]));
  correct(camera, picture, camera.picture_time, said);
};
