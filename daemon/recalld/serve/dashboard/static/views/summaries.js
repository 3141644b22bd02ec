// Mental models and pages, and how fresh they are.

import { call } from "../api.js";
import { h } from "../dom.js";
import { when } from "../format.js";
import { t } from "../i18n.js";
import { markdown } from "../markdown.js";
import { badge, button, card, empty, fold, list, meta } from "../widgets.js";
import { word } from "../words.js";

export async function models(where, refresh) {
  const act = (action, model) => call("mental-models", { ...where, tier: model.tier, id: model.id, action });
  const { models } = await act("list", { tier: where.tier });
  const renew = (model) => button(t("Refresh"), () => act("refresh", model).then(refresh));
  const row = (model) => h("div.inline", summary(model, model.name, () => act("content", model)), renew(model));
  const about = h("p.meta", t("Sessions are given the models that you add. The built-in ones are not given: sessions get the rules directly."));
  return card(word("models"), [about, list(models, row, t("There are no mental models."))]);
}

export async function pages(where) {
  const tree = await call("pages", { ...where, action: "list" });
  const row = ([title, page]) => summary(page, title, () => call("pages", { ...where, action: "read", id: page.id }));
  return card(t("Pages"), list(flattened(tree, ""), row, t("There are no pages. `recalld pages create` makes one.")));
}

function flattened({ pages, folders }, path) {
  return [
    ...pages.map((page) => [path + page.name, page]),
    ...folders.flatMap((folder) => flattened(folder, `${path}${folder.name} / `)),
  ];
}

function summary(described, title, read) {
  const freshness = meta(
    described.is_stale ? badge(t("Stale"), "warn") : badge(t("Up to date"), "good"),
    described.last_refresh_failed_at && badge(t("A refresh failed"), "bad"),
    word(described.tier),
    described.last_refreshed_at ? [t("Refreshed"), " ", when(described.last_refreshed_at)] : t("Never refreshed"),
  );
  return fold(h("div", h("b.text", title), freshness), async () => {
    const { content } = await read();
    return [h("p.meta", described.source_query), content.trim() ? await markdown(content) : empty(t("It has no content yet."))];
  });
}
