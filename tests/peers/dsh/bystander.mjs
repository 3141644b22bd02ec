// Another plugin: it does what a person would do at the keyboard, or takes a tool's name.

export const name = "bystander";
export const inject = ["tools"];

export function apply(ctx, { cancel, compact, claim }) {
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
  ctx.on("agent/pre-step", async ({ agent, step, signal }, next) => {
    if (cancel && step === 2) agent.cancel({ kind: "user" });
    if (compact && step === 2) await ctx.get("compaction").compactIfNeeded(agent, "context-overflow", signal);
    return next();
  });
}
