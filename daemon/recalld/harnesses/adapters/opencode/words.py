"""Whose words the parts of an OpenCode message hold."""

from __future__ import annotations

import re

from recalld.client.limits import PASTE_MARK
from recalld.client.redaction import without_private
from recalld.harnesses.words.said import Said, answered, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Part = dict[str, Any]

_REFUSED = "The user rejected permission to use this specific tool call"
_REASON = f"{_REFUSED} with the following feedback: "
_STOPS = (f"{_REFUSED}.", "The user dismissed this question")
# `opencode run` quotes an argument that has a space in it, and adds its standard input on a new line.
_QUOTED = r'"((?:\\"|[^"])*+)"(?:\n|\Z)'


def texts_of(parts: Sequence[Part]) -> list[str]:
    """Those that OpenCode does not mark as its own or a plugin's."""
    plain = (
        part for part in parts if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    )
    return [text for part in plain if isinstance(text := part.get("text"), str) and text.strip()]


def is_prompt(parts: Sequence[Part]) -> bool:
    """Whether a user's message was sent by the person or a parent agent, and not by OpenCode to carry a turn on."""
    sent = any(part.get("type") in ("file", "subtask") for part in parts)
    return sent or bool(texts_of(parts) or _command(parts) or _comments(parts))


def prompt_words(
    parts: Sequence[Part], is_headless: bool, expanded_from: Callable[[str], str | None] = lambda _: None
) -> list[Said]:
    """`expanded_from` gives the command behind a text, for history that the plugin did not mark."""
    if command := _command(parts):
        return typed(command)
    for part in parts:
        if part.get("type") == "subtask" and part.get("command"):
            return typed(expanded_from(str(part.get("prompt"))) or f"/{part['command']}")
    text = "\n\n".join(texts_of(parts))
    if command := expanded_from(text):
        return typed(command)
    return _unquoted("\n\n".join([text, *_comments(parts)]).strip(), is_headless)


def dialogue(tool: Part) -> list[Said]:
    """The person's answers to the question tool, or their reason for refusing a call."""
    match tool:
        case {"state": {"error": str(error)}} if error.startswith(_REASON):
            return typed(error.removeprefix(_REASON))
        case {"tool": "question", "state": {"input": {"questions": [*asked]}, "metadata": {"answers": [*answers]}}}:
            return [said for pair in zip(asked, answers, strict=False) for said in _answered(*pair)]
    return []


def stops_the_turn(tool: Part) -> bool:
    """A refusal without a reason does, and so does a question that was dismissed."""
    return isinstance(state := tool.get("state"), dict) and state.get("error") in _STOPS


def _answered(question: object, choices: object) -> list[Said]:
    match question, choices:
        case {"question": str(text)}, [*labels]:
            return answered(text, ", ".join(label for label in labels if isinstance(label, str)))
    return []


def _command(parts: Sequence[Part]) -> str | None:
    for part in parts:
        match part:
            case {"metadata": {"recalld": "command"}, "text": str(command)}:
                return command
    return None


def _comments(parts: Sequence[Part]) -> list[str]:
    """On lines of a file. The web and desktop apps send each inside a text of their own."""
    comments = []
    for part in parts:
        match part:
            case {"metadata": {"opencodeComment": {"comment": str(comment)}}}:
                comments.append(comment)
    return comments


def _unquoted(text: str, is_headless: bool) -> list[Said]:
    """Only in a session that `opencode run` began is a text after the arguments known to have been piped in."""
    # Apart, the input would lose the marks of private text around it.
    public = without_private(text) if is_headless or text.startswith('"') else text
    if (quoted := re.match(_QUOTED, public)) and " " in quoted[1]:
        argument, piped = quoted[1].replace('\\"', '"'), public[quoted.end() :].strip()
        if not piped:
            return typed(argument)
    else:
        argument, _, piped = map(str.strip, public.partition("\n"))
    is_split = is_headless and piped
    return [*typed(f"{argument} {PASTE_MARK}"), Said("user", piped, pasted=True)] if is_split else typed(text)
