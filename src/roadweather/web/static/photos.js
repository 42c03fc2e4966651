// Photos that the viewer drops on the page.

import { aboutUncertain, answerText, bars, blocks, hasBlocks, legend } from "./answers.js";
import { askBlob, askJson, posting } from "./api.js";
import { $, element, showPicture } from "./dom.js";
import { fleet } from "./fleet.js";
import { go, route } from "./route.js";

const ADVICE = "Judge the photo yourself, or try a sharper one that shows more of the road.";

async function classify(files) {
  if (!files.length || !fleet.service) return;
  if (route().camera || route().view) go({ camera: "", view: "" });
  $("photos").hidden = false;
  scrollTo(0, 0);
  for (const file of files) {
    const figure = element("figure", "", element("img", { alt: "", hidden: true }));
    const card = element("article", { className: "panel photo", ariaBusy: true }, figure, element("h3", "", file.name));
    $("results").prepend(card);
    try {
      // Browsers cannot show HEIC or TIFF, so the server draws every preview.
      await showPicture(figure.firstChild, await askBlob("preview", null, posting({ file })));
      await describe(file, figure, card);
    } catch (error) {
      card.append(element("p", "error", error.message));
    }
    card.ariaBusy = false;
  }
}

async function describe(file, figure, card) {
  let isUncertain = false;
  for (const model of fleet.service.models) {
    const row = await askJson("predict", { model }, posting({ file }));
    const heads = Object.entries(row.heads);
    for (const [name, answer] of heads.length > 1 && !row.error ? heads : [[model, row]]) {
      if (hasBlocks(answer) && !figure.querySelector(".blocks")) {
        figure.append(blocks(answer));
        figure.after(legend(answer));
      }
      card.append(element("div", "", element("p", "verdict", `${name}: ${answerText(answer)}`), bars(answer)));
      isUncertain ||= answer.status === "uncertain";
    }
  }
  if (isUncertain) card.append(aboutUncertain(ADVICE));
}

$("file").onchange = ({ target }) => {
  classify([...target.files]);
  target.value = "";
};
$("clear-photos").onclick = () => {
  $("results").replaceChildren();
  $("photos").hidden = true;
  $("file").focus();
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  classify([...event.dataTransfer.files]);
};
