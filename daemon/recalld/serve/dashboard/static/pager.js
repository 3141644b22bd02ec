// Step through a long list, newest first. The address keeps the place.

import { h } from "./dom.js";
import { t } from "./i18n.js";
import { remember } from "./route.js";
import { button } from "./widgets.js";

export const offsetOf = (state) => Math.max(parseInt(state.offset) || 0, 0);

/** `range` says which items are shown, and `more` whether there are older ones. */
export function pager(range, { offset, size, more }, refresh) {
  const step = (text, to, possible) => {
    const element = button(text, async () => {
      remember({ offset: to });
      await refresh();
      scrollTo(0, 0);
    });
    element.disabled = !possible;
    return element;
  };
  const steps = [step(t("Newer"), Math.max(offset - size, 0), offset > 0), step(t("Older"), offset + size, more)];
  return h("div.card-head.pager", h("span.meta", { role: "status" }, range), (offset > 0 || more) && h("div.tools", steps));
}
