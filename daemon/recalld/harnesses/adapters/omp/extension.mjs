// recalld's extension for omp, whose own client does the remembering. It starts a daemon that is down, and switches
// omp's memory off for a session that is kept out. Installed files name this path, so it never moves.

import { isAsked, KeptOut } from "../../js/kept_out.mjs";
import { Waker } from "../../js/on_demand.mjs";

const BACKEND = "memory.backend";
const SESSION_EVENTS = ["session_start", "session_switch", "session_branch"];

export function extend(api, home) {
  // Before omp builds its session, so that its client sends no request at all. An override is never saved.
  if (isAsked()) api.pi.settings.override(BACKEND, "off");
  const memory = new Memory(new KeptOut(home, "omp"), new Waker(home));
  for (const event of SESSION_EVENTS) api.on(event, (_event, ctx) => memory.follow(sessionOf(api, ctx)));
  api.on("before_agent_start", (_event, ctx) => memory.beforePrompt(sessionOf(api, ctx)));
}

/** The memory of one of omp's agents, which can go from session to session. */
class Memory {
  #keptOut;
  #waker;
  #isOff = false;
  #lacksModels = false;

  constructor(keptOut, waker) {
    this.#keptOut = keptOut;
    this.#waker = waker;
  }

  /** Gives nothing, since omp would take it for the result of its event. */
  async follow(session) {
    const { id, parentSession } = session.sessionManager.getHeader();
    await this.#setOff(session, this.#keptOut.applies(id, idOf(parentSession)));
    if (!this.#isOff && (await this.#waker.wakeIfDown())) this.#lacksModels = true;
  }

  /** omp asks for its mental models only as a session begins, when a daemon that was down cannot answer yet. */
  async beforePrompt(session) {
    await this.follow(session);
    if (this.#isOff || !this.#lacksModels || (await this.#waker.wakeIfDown())) return;
    this.#lacksModels = false;
    const state = session.getHindsightSessionState();
    if (state && !state.aliasOf && !state.mentalModelsSnippet) await state.reloadMentalModels();
  }

  async #setOff(session, isOff) {
    if (isOff === this.#isOff) return;
    if (isOff) session.settings.override(BACKEND, "off");
    else session.settings.clearOverride(BACKEND);
    await session.applyMemoryBackend(); // As omp's settings page does. The tools and the system prompt follow.
    this.#isOff = isOff;
  }
}

/** An event's context has a session's history, but not its settings. */
function sessionOf(api, { sessionManager }) {
  const sessions = api.pi.AgentRegistry.global()
    .list()
    .map(({ session }) => session);
  return sessions.find((session) => session?.sessionManager.getSessionId() === sessionManager.getSessionId());
}

/** A fork names its parent by its id, and a branch by its file. */
function idOf(parent) {
  return parent?.replace(/^.*_(.+)\.jsonl$/, "$1");
}
