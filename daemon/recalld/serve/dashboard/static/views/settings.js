// The settings form, made from what the daemon says of each setting.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { prose } from "../format.js";
import { isChinese, t } from "../i18n.js";
import { badge, button, card, empty, failure, field, form, heading, live, select, toast } from "../widgets.js";
import { word } from "../words.js";
import chinese from "../zh-settings.js";

const SECTIONS = {
  "": t("General"),
  retain: t("Retention"),
  context: t("Context for prompts"),
  semantic: t("Search by meaning"),
  upkeep: t("Upkeep"),
  consolidation: t("Consolidation"),
  mental_models: t("Mental models"),
  llm: t("LLM (optional)"),
  notes: t("Notes"),
  kb: t("Workspace search"),
  tools: t("MCP tools"),
  broker: t("MQTT broker"),
  hindsight: t("Hindsight back end"),
  compat: t("Hindsight-compatible listener"),
  projects: t("Switches for single projects"),
  labels: t("Labels for folders"),
};
const LONG_TEXT = 60;

/** Unsaved values by key; null is a reset. It outlives a failed save, and a visit to another view. */
const draft = new Map();
addEventListener("beforeunload", (event) => draft.size && event.preventDefault());

export function settings({ project }) {
  const search = h("input", { type: "search", "aria-label": t("Find a setting"), placeholder: t("Find a setting") });
  const path = h("code");
  const body = live(async (refresh) => {
    const { file, fault, settings } = await call("settings");
    fill(path, file);
    return [
      fault && failure({ message: `${fault}\n${t("The earlier settings stay in force.")}` }),
      editor(settings, project, search, refresh),
    ];
  });
  const reload = button(t("Reload the file"), () => call("settings/reload", {}).then(tell).finally(body.refresh));
  return [h("div.card-head", heading(t("Settings"), path), h("div.tools", search, reload)), body];
}

function editor(settings, project, search, refresh) {
  const [count, problem] = [h("span", { role: "status" }), h("div.problem")];
  const discard = button(t("Discard"), () => (draft.clear(), refresh()));
  const bar = h("div.savebar", problem, count, h("div.tools", discard, button(t("Save"), () => save(), "primary")));
  const onEdit = () => {
    bar.hidden = !draft.size;
    fill(count, t("Unsaved changes: {count}", { count: draft.size }));
  };
  const added = [...draft.keys()].filter((key) => !settings.some((setting) => setting.key === key)).map(newEntry);
  const rows = new Map([...settings, ...added].map((setting) => [setting.key, row(setting, onEdit)]));
  const save = async () => {
    const sent = Object.fromEntries(draft);
    try {
      tell(await call("settings/change", { changes: sent }));
    } catch (error) {
      fill(problem, failure(error));
      search.value = "";
      narrow();
      return blame(rows, error.fields ?? {});
    }
    for (const key in sent) if (draft.get(key) === sent[key]) draft.delete(key);
    await refresh();
  };
  const add = (key, value) => (draft.set(key, value), (search.value = ""), refresh());
  const adders = { projects: switchAdder(settings, project, add), labels: labelAdder(project, add) };
  const section = (name) => {
    const own = [...rows].filter(([key]) => sectionOf(key) === name).map(([, element]) => element);
    const onkeydown = (event) => void (event.key === "Enter" && !event.isComposing && event.target.matches("input") && draft.size && save());
    return card(SECTIONS[name] ?? name, [h("ul.rows", { onkeydown }, own), adders[name]]);
  };
  const sections = [...new Set([...rows.keys()].map(sectionOf).concat(Object.keys(adders)))].map(section);
  const none = empty(t("No setting matches."));
  const narrow = () => (none.hidden = showMatching(sections, search.value.trim().toLowerCase()));
  search.oninput = narrow;
  narrow();
  onEdit();
  return [sections, none, bar];
}

/** False if nothing matches. */
function showMatching(sections, wanted) {
  const holds = (element) => element.textContent.toLowerCase().includes(wanted);
  for (const section of sections) {
    const whole = holds(section.querySelector("h2"));
    for (const row of section.querySelectorAll(".setting")) row.hidden = !whole && !holds(row.firstChild);
    section.hidden = !whole && !section.querySelector(".setting:not([hidden])");
  }
  return sections.some((section) => !section.hidden);
}

function sectionOf(key) {
  return key.includes(".") ? key.split(".")[0] : "";
}

function tell({ needs_restart }) {
  if (!needs_restart.length) return toast(t("In force from the next turn."));
  toast(t("Restart recalld to apply: {keys}", { keys: needs_restart.join(", ") }), "warn");
}

/** A fault can name a setting, an item in it, or its whole section. */
function blame(rows, faults) {
  const concerns = (key, path) => `${path}.`.startsWith(`${key}.`) || (path === sectionOf(key) && draft.has(key));
  for (const [key, element] of rows) element.blame(Object.entries(faults).find(([path]) => concerns(key, path))?.[1]);
  document.querySelector("[aria-invalid=true]")?.focus();
}

function row(setting, onEdit) {
  const { key, origin } = setting;
  const [holder, fault] = [h("div"), h("p.fault", { id: `fault:${key}` })];
  const edit = (value) => {
    if (value === shown(setting, setting.value) && origin !== "new") draft.delete(key);
    else draft.set(key, value);
    element.classList.toggle("edited", draft.has(key));
    onEdit();
  };
  const draw = () => fill(holder, control(setting, edit)).firstChild;
  const reset = button(isEntry(key) ? t("Remove") : t("Reset"), () => (edit(null), draw().focus()), "quiet");
  const element = h(
    draft.has(key) ? "li.setting.edited" : "li.setting",
    h("div", h("label", { for: key }, h("code", key)), h("p", prose((isChinese && chinese[key]) || setting.description))),
    h("div", holder, fault, h("div.meta", marks(setting), ["file", "new"].includes(origin) && reset)),
  );
  element.blame = (problem) => {
    fill(fault, problem && prose(problem));
    holder.firstChild.ariaInvalid = String(Boolean(problem));
  };
  draw();
  return element;
}

function marks({ origin, needs_restart, in_force }) {
  return [
    origin !== "new" && (origin === "default" ? h("span", word(origin)) : badge(word(origin), "world")),
    in_force && needs_restart && h("span", t("Read at the start")),
    !in_force && badge(needs_restart ? t("Awaiting a restart") : t("Not yet in force"), "warn"),
  ];
}

function control(setting, edit) {
  const { key, kind, choices } = setting;
  const isReset = draft.get(key) === null;
  const value = draft.get(key) ?? shown(setting, isReset ? setting.default : setting.value);
  const common = {
    id: key,
    disabled: setting.origin === "environment",
    "aria-describedby": `fault:${key}`,
    oninput: ({ target }) => edit(kind === "boolean" ? target.checked : target.value),
  };
  if (kind === "boolean") return h("input", { ...common, type: "checkbox", role: "switch", checked: value });
  if (choices.length) return select(common, choices.map((choice) => [choice, choice]), value);
  if (value.length > LONG_TEXT && kind !== "secret") return h("textarea", { ...common, rows: 3 }, value);
  const placeholder = kind === "secret" && setting.value && !isReset ? t("Set. Type to replace it") : t("Not set");
  const type = kind === "secret" ? { type: "password", autocomplete: "new-password" } : { autocomplete: "off" };
  return h("input", { ...common, ...type, value, placeholder, spellcheck: "false" });
}

/** A value as its control holds it. The daemon reads text back as the setting's type. */
function shown({ kind }, value) {
  if (kind === "boolean") return Boolean(value);
  return kind === "secret" ? "" : [value ?? []].flat().join(", ");
}

function isEntry(key) {
  return ["projects", "labels"].includes(sectionOf(key));
}

function newEntry(key) {
  const kind = sectionOf(key) === "projects" ? "boolean" : "string";
  return { key, kind, description: "", choices: [], origin: "new", in_force: true };
}

function switchAdder(settings, project, add) {
  const switches = settings.filter(({ key, kind }) => kind === "boolean" && !sectionOf(key));
  const opposite = (name) => !switches.find(({ key }) => key === name).value;
  return adder(
    ({ label, name }) => add(`projects.${label.trim().toLowerCase()}.${name}`, opposite(name)),
    field(t("Project"), h("input", { name: "label", required: true, value: project })),
    field(t("Switch"), select({ name: "name" }, switches.map(({ key }) => [key, key]))),
  );
}

function labelAdder(project, add) {
  return adder(
    ({ folder, label }) => add(`labels.${folder.trim()}`, label),
    field(t("Folder"), h("input", { name: "folder", required: true, placeholder: "~/code/api" })),
    field(t("Label"), h("input", { name: "label", required: true, value: project })),
  );
}

function adder(submit, ...fields) {
  return form("form", submit, h("div.inline", fields, h("button", t("Add"))));
}
