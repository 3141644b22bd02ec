"""Read a session's events.jsonl as turns. Live capture and backfill both do so here."""

from __future__ import annotations

from recalld.harnesses.adapters.copilot import words
from recalld.harnesses.adapters.copilot.tools import CopilotTools
from recalld.harnesses.live.events import local_time_of
from recalld.harnesses.words.said import Said, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ID_CHARS = 200


class LoggedTurn:
    """A run of the agent or of a subagent. Its `key` is the id of its first line."""

    def __init__(self, key: str, agent: str | None, folder: str | None, branch: str | None) -> None:
        self.key = key
        self.agent = agent
        self.folders = [folder]
        """The first is the one that it began in."""
        self.branch = branch
        self.messages: list[tuple[str, str, list[Said]]] = []
        """Each line's id and time, and what it says."""
        self.tools = CopilotTools()
        self.outcome: str | None = None
        self.answer: list[str] = []
        """What the agent has said since its last tool call."""
        self.continuation: str | None = None
        """The prompt with which another hook has made the agent go on."""

    def hear(self, line: dict[str, Any], said: list[Said]) -> None:
        if said := [one for one in said if one.text.strip()]:
            if not (time := local_time_of(line.get("timestamp"))):
                raise ValueError("not a plausible time")
            self.messages.append((line["id"], time, said))


class LogReader:
    """Takes a log's lines in order. It can begin at any turn's first line, if it is told the folder."""

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder
        self.open: dict[str | None, LoggedTurn] = {}
        """By the id of the subagent. A subagent's lines lie among its parent's, whose turn is under None."""
        self._branch: str | None = None
        self._ended: list[LoggedTurn] = []

    def read(self, line: dict[str, Any]) -> list[LoggedTurn]:
        """The turns that this line ends. Raises ValueError if it is damaged."""
        kind, data, agent = line.get("type"), line.get("data"), line.get("agentId")
        if not (isinstance(kind, str) and isinstance(data, dict) and _is_id(line.get("id"))):
            raise ValueError("not an event")
        if agent is not None and not _is_id(agent):
            raise ValueError("not an agent's id")
        if agent or not data.get("parentToolCallId"):  # Else it is a subagent's, and does not say whose.
            self._follow_session(kind, data, line)
            self._follow_words(kind, data, line)
            if turn := self.open.get(agent):
                self._follow_turn(turn, kind, data, line)
        ended, self._ended = self._ended, []
        return ended

    def _follow_session(self, kind: str, data: dict[str, Any], line: dict[str, Any]) -> None:
        match kind, data:
            case "session.start" | "session.resume", {"context": dict(context)}:
                self._move(context)
            case "session.context_changed", _ if not line.get("agentId"):
                self._move(data)
            case "session.shutdown", _ if not line.get("agentId"):
                for agent in list(self.open):
                    self._end(agent, None)
            # Copilot logs the reason as a prompt, with nothing to tell it from a typed one.
            case "hook.end", {"hookType": "agentStop", "output": {"decision": "block", "reason": str(reason)}}:
                self._turn(line).continuation = reason

    def _follow_words(self, kind: str, data: dict[str, Any], line: dict[str, Any]) -> None:
        if kind in ("user.message", "assistant.message") and not isinstance(data.get("content"), str):
            raise ValueError("a message without text")
        if kind == "user.message":
            self._prompted(data, line)
        elif kind == "assistant.message":
            turn = self._turn(line)
            if data.get("toolRequests"):
                turn.answer.clear()
            elif data["content"].strip():
                turn.answer.append(data["content"].strip())

    def _follow_turn(self, turn: LoggedTurn, kind: str, data: dict[str, Any], line: dict[str, Any]) -> None:
        time = line.get("timestamp")
        match kind, data:
            case "tool.execution_start", _:
                turn.tools.started(data, time)
            case "tool.execution_complete", _:
                turn.tools.completed(data, self.folder, time)
            case "system.notification", {"kind": {"type": "shell_completed"} as shell}:
                turn.tools.exited(shell.get("shellId"), shell.get("exitCode"), time)
            case "human_response.recorded", _:
                turn.hear(line, words.dialogue(data))
            case "permission.completed", {"result": {"kind": "denied-interactively-by-user", "feedback": str(reason)}}:
                turn.hear(line, typed(reason))
            case "session.task_complete", {"summary": str(summary)} if data.get("success") is not False:
                turn.answer = [summary]
            case "assistant.turn_end", _ if turn.answer:  # Copilot's turn is one request to the model.
                turn.hear(line, [Said("assistant", "\n\n".join(turn.answer))])
                self._end(turn.agent, "completed")
            case "abort", _:  # A prompt that is cancelled before any reply is taken out of the log.
                self._end(turn.agent, "interrupted")
            case "session.error" | "subagent.failed", _:
                self._end(turn.agent, "error")
            case "subagent.completed", _ if turn.agent:
                self._end(turn.agent, "interrupted" if data.get("cancelled") else "completed")

    def _prompted(self, message: dict[str, Any], line: dict[str, Any]) -> None:
        agent = line.get("agentId")
        turn = self.open.get(agent)
        if turn and turn.continuation and turn.continuation.strip() in message["content"]:
            turn.continuation = None
            return
        # What Copilot adds to a running turn, such as a skill's text, has a source.
        joins = message.get("delivery") == "steering" or message.get("source") not in (None, "user")
        if turn and not joins:
            self._end(agent, None)
        self._turn(line).hear(line, [] if agent else words.prompt(message))

    def _turn(self, line: dict[str, Any]) -> LoggedTurn:
        """The one that the line belongs to. A notification makes the agent go on without a prompt."""
        if (agent := line.get("agentId")) not in self.open:
            self.open[agent] = LoggedTurn(line["id"], agent, self.folder, self._branch)
        return self.open[agent]

    def _end(self, agent: str | None, outcome: str | None) -> None:
        turn = self.open.pop(agent)
        turn.outcome = outcome
        self._ended.append(turn)

    def _move(self, context: dict[str, Any]) -> None:
        if isinstance(folder := context.get("cwd"), str):
            self.folder, self._branch = folder, branch if isinstance(branch := context.get("branch"), str) else None
            for turn in self.open.values():
                turn.folders.append(folder)
                turn.branch = self._branch


def _is_id(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and len(value) <= _ID_CHARS and value.isprintable()
