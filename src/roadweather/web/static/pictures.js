// Pictures that load only near the screen, and a few at a time.

import { askBlob } from "./api.js";
import { showPicture } from "./dom.js";

// A browser opens six connections to a server, and the states must always find one free.
const AT_ONCE = 4;
const PATIENCE_MS = 8000;
const RETRY_MS = 5000;
const byFrame = new WeakMap();
const near = new Set();
let running = 0;

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const picture = byFrame.get(target);
    if (isIntersecting) near.add(picture);
    else near.delete(picture);
    picture.isNear = isIntersecting;
    if (isIntersecting) picture.onChange();
  }
  loadPictures();
}, { rootMargin: "200px" });

export class LazyPicture {
  isNear = false;
  hasFailed = false;
  blob = null;
  wanted = null;
  shown = null;
  isLoading = false;
  triedAt = 0;

  /** `onChange` runs when the frame comes near the screen, and after each attempt. */
  constructor(frame, image, onChange) {
    Object.assign(this, { frame, image, onChange });
    byFrame.set(frame, this);
    observer.observe(frame);
  }

  /** It is loaded again only when `tag` changes. Without one there is no picture. */
  want(tag, path, query) {
    Object.assign(this, { wanted: tag, path, query });
    if (!tag) [this.image.hidden, this.shown, this.hasFailed] = [true, null, false];
  }

  drop() {
    observer.unobserve(this.frame);
    near.delete(this);
  }

  get isDue() {
    const mayTry = !this.isLoading && (!this.hasFailed || Date.now() - this.triedAt > RETRY_MS);
    return mayTry && this.wanted && this.wanted !== this.shown;
  }

  async load() {
    const tag = this.wanted;
    this.isLoading = true;
    try {
      const blob = await askBlob(this.path, this.query, { patience: PATIENCE_MS });
      await showPicture(this.image, blob);
      Object.assign(this, { blob, shown: tag, hasFailed: false });
    } catch {
      this.hasFailed = true;
    }
    Object.assign(this, { isLoading: false, triedAt: Date.now() });
    this.onChange();
  }
}

/** Those that have waited longest go first, so that busy cameras cannot starve the others. */
export function loadPictures() {
  if (document.hidden) return;
  const due = [...near].filter((picture) => picture.isDue).sort((a, b) => a.triedAt - b.triedAt);
  for (const picture of due.slice(0, AT_ONCE - running)) {
    running += 1;
    picture.load().finally(() => {
      running -= 1;
      loadPictures();
    });
  }
}
