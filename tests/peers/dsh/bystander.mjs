// Another plugin: it does what a person would do at the keyboard, or takes a tool's name.

export const name = "bystander";
export const inject = ["tools"];

export function apply(ctx, { cancel, compact, compactAt = 2, claim, answers, steer, commands = [] }) {
  if (claim) {
    const output = { schema: { type: "string" }, render: (_args, text) => [{ type: "text", text }] };
    ctx.tools.register({
      name: claim,
      description: "Not ours.",
      parameters: { type: "object" },
      output,
      execute: async () => "",
    });
  }
  ctx.on("user-questions/request", async () => ({ answers: answers.shift() }));
  ctx.on("agent/pre-step", async ({ agent, turn, step, signal }, next) => {
    if (cancel === "at once") ctx.on("session/event", (_session, { type }) => type === "user/message" && stop(agent));
    if (cancel === "at work" && step === 2) agent.cancel({ kind: "user" });
    for (const line of commands.splice(0)) await ctx.get("commands").execute(agent, line, [], signal);
    if (steer && step === 2) {
      agent.steer({ id: "steer", role: "user", content: [{ type: "text", text: steer }], source: { kind: "user" } });
    }
    if (compact && step === compactAt) await ctx.get("compaction").compactIfNeeded(agent, "context-overflow", signal);
    return next();
  });
}

/** An agent cannot be cancelled from within one of its events. */
function stop(agent) {
  queueMicrotask(() => agent.cancel({ kind: "user" }));
}
