// Starts the page, keeps asking the server, and switches between the views.

import { cameraPage } from "./camera.js";
import { correctionsPage } from "./corrections.js";
import { $, setText } from "./dom.js";
import { fleet, refreshFleet } from "./fleet.js";
import { failed, heard, showFreshness } from "./freshness.js";
import "./photos.js";
import { addressWith, go, onRoute, route } from "./route.js";
import { askForToken, onSignIn, signedIn } from "./signin.js";
import "./theme.js";
import { wall } from "./wall.js";
import { counted } from "./words.js";

const POLL_MS = 2000;
const main = document.querySelector("main");
let [view, shown, wallScroll] = [null, {}, 0];
let [timer, isAsking, isWanted] = [null, false, false];

/** One request at a time, or an old answer could overwrite a newer one. */
async function poll() {
  clearTimeout(timer);
  isWanted = isAsking;
  if (isAsking) return;
  isAsking = true;
  try {
    announce(await refreshFleet());
    signedIn();
    main.hidden = false;
    showView();
    await view.refresh?.();
    heard({ withStates: true });
  } catch (error) {
    if (error.status === 401) {
      main.hidden = true;
      heard({ withStates: false });
      askForToken();
    } else failed(error);
  }
  view?.tick?.();
  isAsking = false;
  timer = setTimeout(poll, isWanted ? 0 : POLL_MS);
}

function announce(alarmed) {
  if (alarmed.length) setText($("news"), alarmed.length > 3 ? counted(alarmed.length, "new alarm") : `Alarm at ${alarmed.map(({ name }) => name).join(", ")}`);
}

/** Gives whether another view or camera is shown now. */
function showView() {
  const [previous, present] = [shown, route()];
  const next = present.camera ? cameraPage : present.view === "corrections" ? correctionsPage : wall;
  const isNew = next !== view || present.camera !== previous.camera;
  if (isNew && view === wall) wallScroll = scrollY;
  [view, shown] = [next, present];
  for (const each of [wall, cameraPage, correctionsPage]) each.node.hidden = each !== view;
  for (const link of document.querySelectorAll(".back")) link.href = addressWith({ camera: "", view: "" });
  view.show?.();
  if (isNew) {
    document.title = present.camera ? `${present.camera} · roadweather` : "roadweather";
    scrollTo(0, view === wall && $("photos").hidden ? wallScroll : 0);
    view.enter(previous);
  }
  return isNew;
}

onRoute(() => {
  if (fleet.service && showView() && view.refresh) poll();
});
onSignIn(poll);
document.onvisibilitychange = () => document.hidden || poll();
document.onkeydown = (event) => {
  if (main.hidden || event.target.closest("input:not([type=checkbox]), select, dialog")) return;
  if (event.key === "Escape" && view !== wall) go({ camera: "", view: "" });
  if (event.key === "/" && view === wall) {
    event.preventDefault();
    $("search").focus();
  }
};
history.scrollRestoration = "manual";
setInterval(() => {
  showFreshness();
  view?.tick?.();
}, 1000);
poll();
