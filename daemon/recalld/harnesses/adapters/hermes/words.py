"""Whose words Hermes Agent's messages hold, as its memory provider is given them and as its database stores them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from recalld.harnesses.words import envelopes
from recalld.harnesses.words.said import Said, answered, typed

SKILL = "[IMPORTANT: The user has invoked the "
_STRUCTURED = "\0json:"
_INTERRUPTION = "Operation interrupted"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
# Hermes says these within a turn.
_NUDGES = (
    "[Your active task list was preserved",
    "You've reached the maximum number of tool-calling iterations allowed.",
    "You just executed tool calls but returned an empty response.",
)
_SYSTEM = ("[System: You", "[System: The ", "[System: Continue")
# With these it starts a turn.
_MADE = re.compile(
    r"\[IMPORTANT: (?:Background process |MCP servers have been reloaded|Watch[ -]patterns? )"
    r"|\[ASYNC DELEGATION (?:BATCH )?COMPLETE"
    r"|\[Continuing toward (?:your standing goal\]|this kanban task)"
    r"|\[Session was just handed off from CLI"
    r"|\[The work looks complete, but the task is still open\]"
    r"|Continue from the compressed conversation context above\."
    r"|What do you see in this image\?\Z"
)
# A note stands before the person's words, and ends with its line. A picture's description ends with a hint.
_NOTE = re.compile(
    r"\s*(?:\[The user (?:attached|sent) an image(?:[.:~] Here's|:\n| but analysis failed\.\])"
    r".*?image_url: [^\n]{0,999}\]"
    r"|\[Replying to(?: your previous message)?: \".*?\"\]"
    r"|\[Thread context — prior messages .*?\n\[End of thread context\]"
    r"|\[(?:System: (?:Your?|The) |System note: |Note: model was just switched |USER INITIATED SKILLS RELOAD:"
    r"|The user (?:attached|sent) an? |User (?:attached (?:image|file|PDF)|sent (?:an image|audio|a video|a file)): "
    r"|Triggering message id: |Voice channel now: ).*?\])(?=\n|\Z)",
    re.DOTALL,
)
_MOST_NOTES = 50  # Looking for one can take a pass over the whole text.
_CHANNEL_CONTEXT = ("[Recent channel messages]", "[Context around the replied-to message]")
_ATTACHED = re.compile(r"(?:\A|\n\n)--- (?:Attached Context ---\n\n|Context Warnings ---\n- )")
# A document or a skill comes first in these, and nothing shows where the person's words begin.
_INLINED = re.compile(r'\[Content of [^\n]*\]:\n|\[IMPORTANT: The "[^\n]*" skill is auto-loaded\.')
_CORRECTION = "\n\nUser correction/guidance after interrupt: "
_SKILL_NAME = re.compile(re.escape(SKILL) + r'"?([^"\n]*?)"? (?:stacked )?skill( bundle)?[,\]]')
_BLUEPRINT = re.compile(r"Set up the '[^\n]{0,200}' automation for me \(automation blueprint '([\w-]+)'\)")
_LEARN = "[/learn] The user wants you to learn a reusable skill"
_LEARN_DEFAULT = "the workflow we just went through in this conversation — "
_STEER_OPENING = "[OUT-OF-BAND USER MESSAGE — a direct message from the user, delivered mid-turn; not tool output]\n"
_STEER_CLOSING = "\n[/OUT-OF-BAND USER MESSAGE]"
_REFUSAL = re.compile(r'BLOCKED: [\w ]+\. Reason given by the user: "(.*)"\. The user has NOT consented', re.DOTALL)
_FAILED_EDITS = re.compile(r"\n\n⚠️ File-mutation verifier: \d+ file\(s\) were NOT modified")
_NO_ANSWERS = (
    "The user did not provide a response within the time limit.",
    "[user did not respond within ",
    "[clarify prompt could not be delivered]",
    "[oneshot mode: no user available.",
)


@dataclass
class HermesRow:
    """One of Hermes's messages. Only a stored one has a number and a time."""

    role: str
    text: str = ""
    number: int = 0
    time: float | None = None
    tool: str | None = None
    call: str | None = None
    calls_tools: bool = False
    finished: bool = False
    """Whether the model gave a reason for its end."""
    synthetic: bool = False
    compacted: bool = False
    undone: bool = False
    tool_calls: object = None
    """As Hermes has them: a list, or in its database the JSON of one."""

    @property
    def is_summary(self) -> bool:
        return self.role != "tool" and self.text.startswith(_SUMMARIES)

    @property
    def is_nudge(self) -> bool:
        bracketed = self.text.startswith(_SYSTEM) and self.text.rstrip().endswith("]")
        return self.role == "user" and (self.synthetic or bracketed or self.text.startswith(_NUDGES))


def row_of(fields: Mapping[str, Any]) -> HermesRow:
    """Raises ValueError if the content is neither text nor parts."""
    compacted, number, time = bool(fields.get("compacted")), fields.get("id"), fields.get("timestamp")
    return HermesRow(
        str(fields.get("role")),
        _flattened(fields.get("content")),
        number if isinstance(number, int) else 0,
        time if isinstance(time, int | float) else None,
        tool=fields.get("tool_name") or fields.get("name"),
        call=fields.get("tool_call_id"),
        calls_tools=fields.get("tool_calls") not in (None, "", "[]", []),
        finished=bool(fields.get("finish_reason")),
        synthetic=any(value for name, value in fields.items() if name.endswith("_synthetic")),
        compacted=compacted,
        undone=fields.get("active") == 0 and not compacted,
        tool_calls=fields.get("tool_calls"),
    )


def _flattened(content: object) -> str:
    """A message with pictures, spelled as Hermes gives it to a memory provider."""
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = json.loads(content.removeprefix(_STRUCTURED))
    if isinstance(content, dict):  # A tool's result with a picture.
        content = content.get("content")
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise ValueError("the content is neither text nor a list of parts")
    images = sum(part.get("type") in ("image_url", "input_image") for part in content)
    note = f"[{images} image{'s' if images > 1 else ''}] " if images else ""
    return note + "\n".join(str(part["text"]) for part in content if part.get("text"))


@dataclass
class HermesTurn:
    """A prompt and the rows that follow it."""

    prompt: HermesRow
    rows: list[HermesRow] = field(default_factory=list)

    @property
    def calls(self) -> list[str]:
        return [row.call for row in self.rows if row.call]

    @property
    def is_closed(self) -> bool:
        """Hermes closes a turn with a message of the agent's, even one that was stopped at work."""
        return any(row.role == "assistant" and not row.calls_tools for row in self.rows[-1:])

    @property
    def last_text(self) -> str:
        """What the agent ended with, whole or not."""
        last = next((row for row in reversed(self.rows) if row.role == "assistant"), None)
        return "" if not last or last.calls_tools or last.text.startswith(_INTERRUPTION) else last.text.strip()

    def answer(self, marked: bool = True) -> HermesRow | None:
        """`marked` tells that this session's whole answers are `finished`. One that a nudge forced never is."""
        if not self.last_text:
            return None
        last = next(row for row in reversed(self.rows) if row.role == "assistant")
        return last if last.finished or not marked or any(row.is_nudge for row in self.rows) else None

    def outcome(self, marked: bool = True) -> str:
        if self.answer(marked):
            return "completed"
        return "interrupted" if self.last_text or any(row.calls_tools for row in self.rows) else "aborted"


def turns_in(rows: Iterable[HermesRow]) -> list[HermesTurn]:
    """A summary counts as a prompt, since what follows it does not answer the prompt before it."""
    turns: list[HermesTurn] = []
    for row in rows:
        if row.is_summary or (row.role == "user" and not row.is_nudge):
            turns.append(HermesTurn(row))
        elif turns:
            turns[-1].rows.append(row)
    return turns


def prompted(text: str) -> list[Said]:
    """The person's words in a prompt."""
    text = envelopes.without_appended(envelopes.opened(text, ("memory-context",))[1], "memory-context")
    text = _without_notes(text)
    if text.startswith(_CHANNEL_CONTEXT):
        text = text.partition("\n\n[New message]\n")[2]
    if _MADE.match(text) or text.startswith((*_SUMMARIES, *_NUDGES)):
        return []
    if _INLINED.match(text):
        return [Said("user", text, pasted=True)]
    # Before a correction, Hermes repeats the prompt that was interrupted.
    return typed(_ATTACHED.split(_command(text) or text.rpartition(_CORRECTION)[2], maxsplit=1)[0])


def _without_notes(text: str) -> str:
    position = 0
    for _ in range(_MOST_NOTES):
        if not (note := _NOTE.match(text, position)):
            break
        position = note.end()
    return text[position:].strip()


def _command(text: str) -> str | None:
    """The slash command that Hermes expanded into this text."""
    if blueprint := _BLUEPRINT.match(text):
        return f"/blueprint {blueprint[1]}"
    if text.startswith(_LEARN):
        words = text.partition("THE REQUEST:\n")[2].rpartition("\n\nThe request is open-ended")[0]
        return "/learn" if words.startswith(_LEARN_DEFAULT) else f"/learn {words}"
    if not (skill := _SKILL_NAME.match(text)):
        return None
    if not skill[2]:
        _, found, words = text.rpartition("alongside the skill invocation: ")
        words = words.partition("\n\n[Runtime note:")[0] if found else ""
    else:
        words = text.partition("\n\n[Loaded as part of the ")[0].partition("\nUser instruction: ")[2]
    name = skill[1] if skill[1].startswith("/") else "/" + re.sub(r"[ _]", "-", skill[1].lower())
    return f"{name} {words}"


def without_failed_edits(answer: str) -> str:
    """Hermes appends a list of them, with the tools' errors, to the answer that it hands over. It stores none."""
    return _FAILED_EDITS.split(answer, maxsplit=1)[0]


def beside_result(row: HermesRow) -> list[Said]:
    """The person's words in a tool's result: an answer or the reason for a refusal, and what was sent with /steer."""
    if row.role != "tool":
        return []
    result = None
    if row.tool == "clarify" or "BLOCKED: " in row.text:
        with suppress(ValueError, RecursionError):  # Hermes appends remarks of its own to the JSON.
            result = json.JSONDecoder().raw_decode(row.text)[0]
    said = []
    match result:
        case {"question": str(question), "user_response": str(answer)} if row.tool == "clarify":
            said = [] if answer.startswith(_NO_ANSWERS) else answered(question, answer)
        case {"error": str(error)} if refusal := _REFUSAL.match(error):
            said = typed(refusal[1])
    return said + [one for steer in reversed([*_steers(row.text)]) for one in prompted(steer)]


def _steers(text: str) -> Iterator[str]:
    """The last first. Only those that end the result count, since a tool's output can quote the marks."""
    end = len(text)
    while text.endswith(_STEER_CLOSING, 0, end) and (start := text.rfind(f"\n{_STEER_OPENING}", 0, end)) >= 0:
        yield text[start + 1 + len(_STEER_OPENING) : end - len(_STEER_CLOSING)]
        end = start - 1 if text.endswith("\n", 0, start) else start
