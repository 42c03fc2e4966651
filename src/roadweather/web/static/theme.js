// Light or dark as the system says, until the viewer chooses.

import { stored } from "./api.js";
import { $ } from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
let chosen = stored(() => localStorage.getItem("theme"));
const isDark = () => (chosen ? chosen === "dark" : system.matches);

function apply() {
  document.documentElement.style.colorScheme = chosen ?? "";
  $("theme").ariaPressed = isDark();
}

$("theme").onclick = () => {
  chosen = isDark() ? "light" : "dark";
  stored(() => localStorage.setItem("theme", chosen));
  apply();
};
system.onchange = apply;
apply();
