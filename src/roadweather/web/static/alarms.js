// A camera's alarms and outages, each with the picture that began it.

import { correct } from "./correct.js";
import { $, arrange, element, setText } from "./dom.js";
import { LazyPicture, loadPictures } from "./pictures.js";
import { spells } from "./spells.js";
import { clock, duration, secondsOf } from "./times.js";
import { capital, headline } from "./words.js";

const PAGE = 12;
const cards = new Map();
let limit = PAGE;

export function clearAlarms() {
  for (const card of cards.values()) card.picture.drop();
  cards.clear();
  limit = PAGE;
}

export function showAlarms(camera, events) {
  const found = spells(camera, events);
  arrange($("alarms"), found.slice(0, limit).map((spell) => {
    const { id } = spell.event;
    if (!cards.has(id)) cards.set(id, new Card());
    return cards.get(id).show(camera, spell);
  }));
  $("no-alarms").hidden = found.length > 0;
  $("more-alarms").hidden = found.length <= limit;
  $("more-alarms").onclick = () => {
    limit += PAGE;
    showAlarms(camera, events);
  };
  loadPictures();
}

class Card {
  badge = element("p", "badge");
  when = element("span", "quiet");
  note = element("p", "overlay");
  button = element("button", { hidden: true }, "Correct");

  constructor() {
    const image = element("img", { alt: "The picture that began it", hidden: true });
    const figure = element("figure", "", image, this.note);
    this.node = element("article", "panel card", figure, this.badge, element("div", "toolbar", this.when, this.button));
    this.picture = new LazyPicture(this.node, image, () => this.showPicture());
  }

  show(camera, { level, event, start, end, causes, said }) {
    const open = camera.has_ended ? "to the end" : "ongoing";
    this.event = event;
    this.node.dataset.level = level;
    setText(this.badge, headline(level, causes));
    setText(this.when, `${clock(start, true)} · ${end === null ? open : duration(secondsOf(end) - secondsOf(start))}`);
    this.picture.want(event.has_picture ? event.id : null, `events/${encodeURIComponent(event.id)}/picture`);
    this.button.onclick = () => correct(camera, this.picture.blob, event.time, said);
    this.showPicture();
    return this.node;
  }

  showPicture() {
    const lack = this.event.has_picture ? "" : "No picture is stored";
    setText(this.note, this.picture.hasFailed ? "The picture could not be loaded" : capital(this.event.reason ?? lack));
    this.button.hidden = !this.picture.blob;
  }
}
