// One camera on the wall.

import { element, setText } from "./dom.js";
import { staleAge } from "./freshness.js";
import { LazyPicture } from "./pictures.js";
import { go } from "./route.js";
import { pictureTimeText, sinceText } from "./times.js";
import { headline, pictureNote, rankOf, stateWords } from "./words.js";

export class Tile {
  badge = element("p", "badge");
  title = element("h3", "");
  group = element("span", "group");
  since = element("span", "since");
  states = element("p", "states");
  note = element("p", "overlay");
  time = element("p", "stamp");

  constructor(name) {
    const image = element("img", { alt: "", hidden: true });
    const heading = element("div", "title", this.title, this.group);
    const figure = element("figure", "", image, this.note, this.time);
    const href = `#${new URLSearchParams({ camera: name })}`;
    this.node = element("a", { className: "tile", href }, heading, element("div", "status", this.badge), this.since, figure, this.states);
    this.node.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go({ camera: name }); // unlike the link, this keeps the filters for the way back
    };
    this.title.textContent = this.title.title = name;
    this.picture = new LazyPicture(this.node, image, () => this.tick());
  }

  show(camera) {
    if (camera === this.camera) return;
    const statesKey = JSON.stringify([camera.level, camera.states]);
    if (statesKey !== this.statesKey) this.showStates(camera);
    Object.assign(this, { camera, statesKey });
    setText(this.group, camera.group ?? "");
    this.picture.want(camera.picture, "picture", { camera: camera.name });
    this.tick();
  }

  showStates({ level, states }) {
    this.node.dataset.level = level;
    this.badge.textContent = this.badge.title = headline(level, states);
    const sorted = states.filter(([, state]) => (state ?? level) !== "no_signal").sort((a, b) => rankOf(a[2]) - rankOf(b[2]));
    this.states.replaceChildren(...sorted.map(([head, state, ownLevel, unit]) => {
      const node = element("span", "", `${head}: ${stateWords(state, unit)}`);
      node.dataset.level = level === "ended" ? level : ownLevel;
      return node;
    }));
  }

  /** Whatever changes with the clock. */
  tick() {
    const { camera } = this;
    const stale = staleAge();
    const trouble = this.picture.hasFailed && !stale ? "The picture could not be loaded" : "";
    setText(this.note, pictureNote(camera) || trouble);
    setText(this.time, pictureTimeText(camera));
    setText(this.since, stale ? `as of ${stale} ago` : sinceText(camera.since, camera.is_live));
  }
}
