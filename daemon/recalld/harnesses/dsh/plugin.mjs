// recalld's plugin for DeepSeek Harness. docs/dsh.md is its manual; package.json states the versions that it supports.

import { Advisor } from "./advisor.mjs";
import { Daemon } from "./daemon.mjs";
import { Translator } from "./events.mjs";
import { readOptions } from "./options.mjs";
import { Publisher } from "./publisher.mjs";
import { Spool } from "./spool.mjs";
import { offerTools } from "./tools.mjs";
import { warn } from "./warn.mjs";

export const name = "recalld";
// No service is required, so the plugin loads in a profile that has no tools or no system prompt.
export const inject = [];

export async function apply(ctx, config) {
  const options = readOptions(config);
  const daemon = new Daemon(options.home);
  const spool = new Spool(options.home);
  const publisher = new Publisher(daemon, spool);
  capture(ctx, new Translator(options.home), publisher);
  const registered = new Set();
  advise(ctx, new Advisor(daemon, spool, publisher, options.executable, registered));
  if (options.tools) await offerTools(ctx, daemon, publisher, options, registered);
}

function capture(ctx, translator, publisher) {
  ctx.on("session/event", (session, event) => publisher.add(translator.translate(session.header, event)));
  ctx.on("session/disposed", (session) => publisher.add(translator.end(session.header.id)));
  ctx.effect(() => {
    const onExit = () => {
      publisher.add(translator.endAll());
      publisher.spoolNow();
    };
    process.on("exit", onExit);
    return async () => {
      publisher.add(translator.endAll());
      await publisher.close();
      process.off("exit", onExit);
    };
  });
}

function advise(ctx, advisor) {
  ctx.on("session/event", (session, event) => advisor.observe(session, event));
  ctx.on("agent/pre-step", async ({ agent, step, signal }, next) => {
    const decision = await next();
    if (decision.kind !== "enter") return decision;
    try {
      const additions = await advisor.advise(agent.session, decision.messages, step, signal);
      return { ...decision, messages: [...decision.messages, ...additions] };
    } catch (error) {
      // An exception here would fail the user's turn.
      warn(`this turn has no memory, because of a ${error?.name} in the plugin.`);
      return decision;
    }
  });
}
