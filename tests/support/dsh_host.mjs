// Stands in for dsh's plugin host, so that captured events can be replayed. Reads {config, steps} on standard input.

import { json } from "node:stream/consumers";

import { apply } from "../../daemon/recalld/harnesses/dsh/plugin.mjs";

const { config, steps, dispose } = await json(process.stdin);
const listeners = [];
const disposers = [];
const sessions = new Map();
const report = { tools: [], sections: [], decisions: [] };
const ctx = {
  on: (name, listener) => listeners.push({ name, listener }),
  effect: (start) => disposers.push(start()),
  inject: (_services, use) => use(ctx),
  tools: { register: (tool) => report.tools.push(tool.name) },
  systemPrompt: { section: (section) => report.sections.push(section) },
};
const listenersOf = (wanted) => listeners.filter(({ name }) => name === wanted).map(({ listener }) => listener);

await apply(ctx, config);
for (const { session: header, event, messages, step = 1 } of steps) {
  if (!sessions.has(header.id)) sessions.set(header.id, { header });
  const session = sessions.get(header.id);
  if (event) {
    for (const listener of listenersOf("session/event")) listener(session, event);
  } else {
    const [preStep] = listenersOf("agent/pre-step");
    report.decisions.push(await preStep({ agent: { session }, step }, async () => ({ kind: "enter", messages })));
  }
}
if (dispose) await Promise.all(disposers.map((disposer) => disposer()));
process.stdout.write(JSON.stringify(report), () => process.exit());
