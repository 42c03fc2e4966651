// The page that lists the corrections, and hands them out.

import { askBlob, askJson, posting } from "./api.js";
import { $, element, jpegOf, setText, showPicture } from "./dom.js";
import { clock } from "./times.js";
import { toast } from "./toast.js";
import { counted, stateWords } from "./words.js";

export const correctionsPage = {
  node: $("corrections"),
  enter() {
    $("corrections-title").focus({ preventScroll: true });
    list();
  },
};

async function list() {
  try {
    const { count, newest } = await askJson("wall/corrections");
    const part = count > newest.length ? `, of which these are the newest ${newest.length}` : "";
    setText($("corrections-count"), count ? counted(count, "label") + part : "None yet");
    $("download").disabled = !count;
    $("corrected").replaceChildren(...newest.map(card));
  } catch (error) {
    setText($("corrections-count"), error.message);
  }
}

function card({ camera, head, label, time, jpeg }) {
  const [file, image] = [jpegOf(jpeg), element("img", { alt: "" })];
  const words = `${head}: ${stateWords(label)}`;
  const button = element("button", { ariaLabel: `Withdraw ${words} of ${camera}` }, "Withdraw");
  button.onclick = () => reporting(async () => {
    await askJson("corrections", null, posting({ camera, head, label: "", file }));
    toast("The correction is withdrawn.");
    correctionsPage.enter();
  });
  showPicture(image, file);
  const facts = element("span", "quiet", `${camera} · ${clock(time)}`);
  return element("article", "panel card", element("figure", "", image), element("p", "verdict", words), element("div", "toolbar", facts, button));
}

const reporting = (action) => action().catch((error) => toast(error.message));

// A plain link could not carry the token.
$("download").onclick = () => reporting(async () => {
  const href = URL.createObjectURL(await askBlob("corrections.zip", null, { patience: 600_000 }));
  element("a", { href, download: "corrections.zip" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
