// The tools and the system prompt's section. Both are chosen once, as the plugin loads, so the prompt cache holds.

import { readFileSync } from "node:fs";

import { warn } from "./warn.mjs";

const SHIPPED = JSON.parse(readFileSync(new URL("tools.json", import.meta.url), "utf8"));
const WAIT = { timeoutMs: SHIPPED.call_seconds * 1000, silenceMs: SHIPPED.silence_seconds * 1000 };
const LIST_MS = 500;
const KEPT_OUT = { ok: false, error: "kept_out", message: "This session is kept out of memory." };
const BOUND = /^(exclusiveM|m)(in|ax)[a-zA-Z]+$|^(format|pattern)$/;

/** Adds to `registered` the name of each tool that dsh takes. A profile without a tools service takes none. */
export async function offerTools(ctx, daemon, publisher, { instructions, order }, registered, isKeptOut) {
  const tools = await toolsOnOffer(daemon);
  ctx.inject(["tools"], (scope) => {
    for (const tool of tools) {
      try {
        scope.tools.register(definitionOf(tool, daemon, publisher, isKeptOut));
        registered.add(tool.name);
      } catch (error) {
        warn(`the tool ${tool.name} is left out: ${error.message}`);
      }
    }
  });
  if (!instructions) return;
  const text = ({ agent }) => (agent && isKeptOut(agent.session) ? "" : SHIPPED.instructions);
  ctx.inject(["systemPrompt"], (scope) => {
    scope.systemPrompt.section({ name: "recalld", order, text, interpolate: false });
  });
}

/** From one agent. The process's others keep them. */
export function hideTools(agent, registered) {
  if (registered.size) agent.ctx.tools.restrict({ deny: [...registered] });
}

/** Only the daemon knows its settings. Without it, the tools are those of the default settings. */
async function toolsOnOffer(daemon) {
  const reply = await daemon.call("tools", undefined, { timeoutMs: LIST_MS });
  return SHIPPED.tools.filter((tool) =>
    reply.ok ? reply.tools.some(({ name }) => name === tool.name) : tool.by_default,
  );
}

function definitionOf({ name, description, input_schema, read_only }, daemon, publisher, isKeptOut) {
  return {
    name,
    description,
    parameters: withoutBounds(input_schema),
    output: { schema: { type: "object" }, render: (_args, reply) => [{ type: "text", text: JSON.stringify(reply) }] },
    isConcurrencySafe: () => read_only,
    async execute(args, { agent, signal }) {
      if (agent && isKeptOut(agent.session)) return KEPT_OUT; // Its agent may be older than the tools.
      // A saved rule stands only if the daemon already has the prompt that it quotes.
      if (name === "memory_retain") await publisher.delivered();
      return daemon.call("tools/call", { name, arguments: args, cwd: agent?.session.header.cwd }, { ...WAIT, signal });
    },
  };
}

/** dsh's code mode hides the arguments of a tool whose schema has a bound. The daemon checks bounds anyway. */
function withoutBounds(schema) {
  const plain = (field) => Object.fromEntries(Object.entries(field).filter(([keyword]) => !BOUND.test(keyword)));
  const fields = Object.entries(schema.properties).map(([name, field]) => [name, plain(field)]);
  return { ...schema, properties: Object.fromEntries(fields) };
}
