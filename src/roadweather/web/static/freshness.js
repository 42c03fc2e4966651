// Whether the page is up to date. A paused server gives no error, so silence must count too.

import { $, setText } from "./dom.js";
import { clock, duration, isoOf, now } from "./times.js";

const STALE_MS = 6000;
let heardAt = Date.now();
let hasStates = false;
let failure = null;

export function heard({ withStates }) {
  [heardAt, failure, hasStates] = [Date.now(), null, withStates];
  showFreshness();
}

export function failed(error) {
  failure = error;
  showFreshness();
}

const isStale = () => failure !== null || Date.now() - heardAt > STALE_MS;

/** How old the states are, or "" while they are current. */
export const staleAge = () => (isStale() ? duration((Date.now() - heardAt) / 1000) : "");

export function showFreshness() {
  const cause = failure && failure.status !== 0 ? `The server reports: ${failure.message}` : "The server does not answer.";
  const last = clock(isoOf(now() - (Date.now() - heardAt) / 1000), true);
  document.body.classList.toggle("stale", isStale());
  // The banner's words stay the same, or a screen reader would repeat them every second.
  if (!isStale()) setText($("notice"), "");
  else if (!$("notice").textContent.includes(cause)) {
    setText($("notice"), hasStates ? `Out of date. ${cause} These states are from ${last}.` : cause);
  }
  if (!hasStates) setText($("pulse"), isStale() ? "Offline" : "Not connected");
  else setText($("pulse"), isStale() ? `Out of date for ${staleAge()}` : `Live · ${last}`);
}
