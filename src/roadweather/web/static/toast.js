// A short message about what an action did.

import { $ } from "./dom.js";

const SHOWN_MS = 8000;
let timer;

export function toast(text) {
  $("toast").textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => $("toast").replaceChildren(), SHOWN_MS);
}
