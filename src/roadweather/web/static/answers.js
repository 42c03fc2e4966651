// What a head says about one picture, for a camera or a dropped photo.

import { element } from "./dom.js";
import { amount, percent, stateWords, withUnit } from "./words.js";

const FIELDS = ["path", "label", "confidence", "probabilities", "status", "blocks", "value", "low", "high", "heads", "error"];

/** A quantity repeats its value under the name of its unit. */
const unitOf = (answer) => Object.keys(answer).find((key) => !FIELDS.includes(key));

export function answerText(answer) {
  const doubt = answer.status === "uncertain" ? " (uncertain)" : "";
  if ("value" in answer) {
    return `${withUnit(amount(answer.value), unitOf(answer))} (${amount(answer.low)} to ${amount(answer.high)})${doubt}`;
  }
  if (answer.label) return `${stateWords(answer.label)} ${percent(answer.confidence)}${doubt}`;
  return [answer.status, answer.error].filter(Boolean).join(", ");
}

export function bars(answer) {
  return element("div", "bars", ...Object.entries(answer.probabilities).flatMap(([name, value]) => {
    const words = stateWords(name, unitOf(answer));
    return [element("span", "", words), element("progress", { value, ariaLabel: words }), element("span", "", percent(value))];
  }));
}

export const hasBlocks = (answer) => Boolean(answer?.blocks) && !("value" in answer);

/** A grid to lay over the picture. */
export function blocks(answer) {
  const [background, ...sought] = Object.keys(answer.probabilities);
  const grid = element("div", "blocks", ...answer.blocks.map((block) => {
    const share = percent(sought.reduce((sum, name) => sum + block[name], 0));
    return element("div", block.label === background ? "block" : "block found", share);
  }));
  grid.style.gridTemplateColumns = `repeat(${Math.sqrt(answer.blocks.length)}, 1fr)`;
  return grid;
}

export function legend(answer) {
  const [background, ...others] = Object.keys(answer.probabilities).map((name) => stateWords(name));
  const sought = others.join(" or ");
  return element("p", "legend",
    element("span", "", element("i", "found"), sought),
    element("span", "", element("i", ""), background),
    element("span", "", `Each number is the chance that its block is ${sought}.`));
}

export function aboutUncertain(advice) {
  return element("p", "advice", element("strong", "", "Uncertain"), ` means that the model's best guess is too weak to act on. ${advice}`);
}
