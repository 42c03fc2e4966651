// The dialog that corrects a verdict. It holds on to its picture while the camera moves on.

import { askJson, posting } from "./api.js";
import { $, element, setText, showPicture } from "./dom.js";
import { clock } from "./times.js";
import { toast } from "./toast.js";
import { counted, stateWords } from "./words.js";

const dialog = $("correction");
const form = dialog.querySelector("form");

/** `said` holds the model's state or answer for each head. */
export async function correct(camera, picture, time, said) {
  const heads = Object.entries(camera.heads);
  await showPicture(form.querySelector("img"), picture);
  setText($("correction-of"), `${camera.name}, ${clock(time, true)}`);
  setText($("correction-problem"), "");
  $("correction-heads").replaceChildren(...heads.map(([name, head], at) => question(name, head, `head-${at}`, said[name])));
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = new FormData(form);
    const labels = heads.map(([name], at) => [name, given.get(`head-${at}`)]).filter(([, label]) => label);
    save(camera.name, picture, labels);
  };
  dialog.showModal();
}

function question(name, { classes, unit }, field, said) {
  const hint = said ? `the model said ${stateWords(said, unit)}` : "";
  const choice = (value, words) => element("label", "choice", element("input", { type: "radio", name: field, value, checked: !value }), words);
  const inputs = classes
    ? [choice("", "skip"), ...classes.map((value) => choice(value, stateWords(value)))]
    : [element("label", "", element("input", { type: "number", name: field, step: "any", ariaLabel: `${name} ${unit ?? ""}` }), ` ${unit ?? ""}`)];
  return element("fieldset", "", element("legend", "", element("strong", "", name), " ", element("span", "quiet", hint)), ...inputs);
}

async function save(camera, picture, labels) {
  if (!labels.length) return setText($("correction-problem"), "Choose at least one answer.");
  $("correction-save").disabled = true;
  try {
    for (const [head, label] of labels) await askJson("corrections", null, posting({ camera, head, label, file: picture }));
    dialog.close();
    toast(`Saved ${counted(labels.length, "correction")}. Download or withdraw them under Corrections.`);
  } catch (error) {
    setText($("correction-problem"), `Not saved: ${error.message}`);
  }
  $("correction-save").disabled = false;
}

$("correction-cancel").onclick = () => dialog.close();
