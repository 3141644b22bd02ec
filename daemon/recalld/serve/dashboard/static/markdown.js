// Show Markdown, from the tree that the daemon parses it into.

import { send } from "./api.js";
import { h } from "./dom.js";

const TAGS = new Set("p ul ol li em strong code pre blockquote hr br table thead tbody tr th td".split(" "));

export async function markdown(text) {
  const { nodes } = await send("/markdown", { text });
  return h("div.markdown", nodes.map(build));
}

function build(node) {
  if (typeof node === "string") return node;
  const [tag, ...children] = node;
  return h(TAGS.has(tag) ? tag : /^h\d$/.test(tag) ? "h4" : "span", children.map(build));
}
