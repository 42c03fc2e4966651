// Times in the viewer's zone. The server gives ISO text, or seconds from the start of a clip.

const CLOCK = { hour: "2-digit", minute: "2-digit" };
const DATE = { day: "numeric", month: "short" };
const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const [minutes, exact, date, fullDate] = [CLOCK, { ...CLOCK, second: "2-digit" }, DATE, { ...DATE, year: "numeric" }].map(format);
let skew = 0;

/** Ages go by the server's clock, since a wall display's own may be far off. */
export function setServerTime(seconds) {
  skew = seconds - Date.now() / 1000;
}

export const now = () => Date.now() / 1000 + skew;
export const isOfClip = (when) => typeof when === "number";
export const secondsOf = (when) => (isOfClip(when) ? when : Date.parse(when) / 1000);
export const isoOf = (seconds) => new Date(seconds * 1000).toISOString();

/** With the date, unless it is today's. */
export function clock(when, withSeconds = false) {
  if (isOfClip(when)) return `${Math.floor(when / 60)}:${String(Math.floor(when % 60)).padStart(2, "0")}`;
  const [moment, today] = [new Date(when), new Date(now() * 1000)];
  const time = (withSeconds ? exact : minutes)(moment);
  if (moment.toDateString() === today.toDateString()) return time;
  return `${(moment.getFullYear() === today.getFullYear() ? date : fullDate)(moment)}, ${minutes(moment)}`;
}

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  if (whole < 2 * 86400) return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
  return `${Math.floor(whole / 86400)} days`;
}

export const age = (when) => duration(now() - secondsOf(when));

export function sinceText(when, isLive) {
  if (when === null) return "";
  return `since ${clock(when)}${isLive && !isOfClip(when) ? ` (${age(when)})` : ""}`;
}

export function pictureTimeText({ picture_time: when, is_live: isLive }) {
  if (when === null) return "";
  if (isOfClip(when)) return `${clock(when)} into the clip`;
  return `${clock(when, true)} · ${isLive ? `${age(when)} ago` : "replay"}`;
}
