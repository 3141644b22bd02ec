// The frame of the page: its header, and the view that the address names.

import { call, enter } from "./api.js";
import { fill, h } from "./dom.js";
import { prose } from "./format.js";
import { isChinese, language, switchLanguage, t } from "./i18n.js";
import { current, link, remember } from "./route.js";
import { memories } from "./views/memories.js";
import { overview } from "./views/overview.js";
import { rules } from "./views/rules.js";
import { sessions } from "./views/sessions.js";
import { settings } from "./views/settings.js";
import { upkeep } from "./views/upkeep.js";
import { why } from "./views/why.js";
import { failure, select } from "./widgets.js";

const VIEWS = {
  overview: [t("Overview"), overview],
  sessions: [t("Sessions"), sessions],
  memories: [t("Memories"), memories],
  rules: [t("Rules"), rules],
  why: [t("Why"), why],
  upkeep: [t("Upkeep"), upkeep],
  settings: [t("Settings"), settings],
};
const header = document.querySelector("header");
const main = document.querySelector("main");

async function show() {
  if (!(await enter())) return lock();
  try {
    const { labels: projects } = await call("projects/labels");
    if (!Object.hasOwn(VIEWS, current().view)) remember({ view: "overview", project: current().project ?? projects[0] });
    const state = current();
    const [title, view] = VIEWS[state.view];
    const focused = document.activeElement.id;
    document.title = `${title} · recalld`;
    frame(navigation(state), projectChoice(projects, state));
    document.querySelector("dialog")?.close();
    fill(main, view(state));
    document.getElementById(focused)?.focus();
  } catch (error) {
    if (error.error !== "unauthorized") fill(main, failure(error));
  }
}

function frame(navigation, choice) {
  const other = isChinese ? ["en", "English"] : ["zh-CN", "中文"];
  const languageChoice = h("button.quiet", { lang: other[0], onclick: switchLanguage }, other[1]);
  const brand = h("span.brand", h("img", { src: "/static/icon.svg", alt: "" }), "recalld");
  fill(header, h("div.bar", brand, navigation, h("div.tools", choice, languageChoice)));
}

function navigation(state) {
  const tab = ([name, [title]]) =>
    h("a", { id: `tab-${name}`, href: link(name), "aria-current": name === state.view && "page" }, title);
  return h("nav", Object.entries(VIEWS).map(tab));
}

function projectChoice(projects, { view, part, project }) {
  const labels = [...new Set([...projects, project])].filter(Boolean);
  const onchange = ({ target }) => location.assign(link(view, { part, project: target.value }));
  const options = [["", t("All projects")], ...labels.map((label) => [label, label])];
  return select({ id: "project", "aria-label": t("Project"), onchange }, options, project);
}

function lock() {
  frame();
  document.querySelector("dialog")?.close();
  const remedy = t("Run `recalld ui` in a terminal, and open the address that it prints.");
  fill(main, h("div.locked", h("h1", t("This page needs its token")), h("p", prose(remedy))));
}

document.documentElement.lang = language;
addEventListener("hashchange", show);
addEventListener("locked", lock);
show();
