// recalld's plugin for DeepSeek Harness. docs/dsh.md is its manual; package.json states the versions that it supports.

import { isAsked, KeptOut } from "../js/kept_out.mjs";
import { Advisor } from "./advisor.mjs";
import { Daemon } from "./daemon.mjs";
import { Translator } from "./events.mjs";
import { readOptions } from "./options.mjs";
import { Publisher } from "./publisher.mjs";
import { Spool } from "./spool.mjs";
import { hideTools, offerTools } from "./tools.mjs";
import { warn } from "./warn.mjs";

export const name = "recalld";
// No service is required, so the plugin loads in a profile that has no tools or no system prompt.
export const inject = [];

export async function apply(ctx, config) {
  const options = readOptions(config);
  const keptOut = new KeptOut(options.home, "dsh");
  const isKeptOut = ({ header }) => keptOut.applies(header.id, header.parentSession);
  if (isAsked()) ctx.on("session/event", (session) => void isKeptOut(session)); // Asking records it.
  else await remember(ctx, options, isKeptOut);
}

/** A session that an earlier process kept out may be resumed in this one, beside others. */
async function remember(ctx, options, isKeptOut) {
  const daemon = new Daemon(options.home);
  await daemon.wakeIfDown();
  const spool = new Spool(options.home);
  const publisher = new Publisher(daemon, spool);
  capture(ctx, new Translator(options.home), publisher, isKeptOut);
  const registered = new Set();
  advise(ctx, new Advisor(daemon, spool, publisher, options.executable, registered), isKeptOut);
  if (!options.tools) return;
  ctx.on("agent/created", ({ agent }) => {
    if (isKeptOut(agent.session)) hideTools(agent, registered);
  });
  await offerTools(ctx, daemon, publisher, options, registered, isKeptOut);
}

function capture(ctx, translator, publisher, isKeptOut) {
  ctx.on("session/event", (session, event) => {
    if (!isKeptOut(session)) publisher.add(translator.translate(session.header, event));
  });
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

function advise(ctx, advisor, isKeptOut) {
  ctx.on("session/event", (session, event) => advisor.observe(session, event));
  ctx.on("agent/pre-step", async ({ agent, step, signal }, next) => {
    const decision = await next();
    if (decision.kind !== "enter" || isKeptOut(agent.session)) return decision;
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
