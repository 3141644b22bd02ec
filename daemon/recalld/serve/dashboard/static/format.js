// Numbers, times and names, in the reader's language.

import { h } from "./dom.js";
import { language, t } from "./i18n.js";

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const RECENT_SECONDS = 7 * 86400;
const UUID_TAIL = /(?<=[0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
const relative = new Intl.RelativeTimeFormat(language);
const calendar = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
const fullDate = new Intl.DateTimeFormat(language, { dateStyle: "full" });
const timeOfDay = new Intl.DateTimeFormat(language, { timeStyle: "short" });
const dayAndTime = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });

export const number = new Intl.NumberFormat(language).format;
export const shortName = (session) => session.replace(UUID_TAIL, "…");

// These four are in the reader's time zone.
export const weekday = (moment) => fullDate.format(new Date(moment));
export const clock = (moment) => h("time", { datetime: moment }, timeOfDay.format(new Date(moment)));
export const dateAndTime = (moment) => h("time", { datetime: moment }, dayAndTime.format(new Date(moment)));
export const period = (first, last) => dayAndTime.formatRange(new Date(first), new Date(last));

/** How long ago, or the date if that was over a week. */
export function when(moment) {
  const date = new Date(moment);
  return h("time", { datetime: moment, title: date.toLocaleString(language) }, wording(date));
}

/** The calendar date that a moment was written with, in whichever time zone it is read. */
export function day(moment) {
  const date = moment.slice(0, 10);
  const midnight = new Date(`${date}T00:00`);
  return h("time", { datetime: date }, isNaN(midnight) ? date : calendar.format(midnight));
}

function wording(date) {
  const seconds = (date - Date.now()) / 1000;
  if (Math.abs(seconds) > RECENT_SECONDS) return date.toLocaleDateString(language, { dateStyle: "medium" });
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? relative.format(Math.trunc(seconds / size), unit) : t("just now");
}

/** One of the daemon's own messages, in which backticks mark code. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}
