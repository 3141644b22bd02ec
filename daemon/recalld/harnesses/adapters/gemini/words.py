"""Whose words a message of Gemini CLI holds."""

# Importing pathlib would slow every hook.
# ruff: noqa: PTH116, PTH118, PTH120, PTH123
from __future__ import annotations

import os
from functools import lru_cache

from recalld.harnesses.words.envelopes import opened
from recalld.harnesses.words.json_values import objects_in, parsed
from recalld.harnesses.words.said import Said, typed

_HOOK_CONTEXT = "<hook_context>"
_ATTACHMENTS = ("\n--- Content from referenced files ---", "\n--- Content from referenced context ---")
_STEERING = "User steering update:\n<user_input>\n"
_NOTES = (
    "<session_context>",
    "<state_snapshot>",
    "I ran the following shell command:\n```",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context,",
)
_NUDGES = ("[System: ", "System: Potential loop detected.")
_GO_ON = "Please continue."
# Piped input comes before the prompt and a blank line, so nothing tells whose a text with a blank line is.
_AFTER_PIPED = "\n\n"


def text_of(content: object) -> str:
    """Without thoughts, and without what hooks appended."""
    if isinstance(content, str):
        return content
    texts = (part.get("text") for part in objects_in(content) if not part.get("thought"))
    return "".join(text for text in texts if isinstance(text, str) and not text.startswith(_HOOK_CONTEXT))


def holds_tool_results(content: object) -> bool:
    return any("functionResponse" in part for part in objects_in(content))


def request_in(content: object) -> str:
    """A prompt without attached files, hook output, or a note that Gemini CLI wrote in the person's role."""
    first = next(iter(objects_in(content)), {}).get("text")
    # The output of a `SessionStart` hook can share a part with the prompt.
    text = first if isinstance(first, str) and first.startswith(_HOOK_CONTEXT) else text_of(content)
    for heading in _ATTACHMENTS:
        text = text.partition(heading)[0]
    text = opened(text, ["hook_context"])[1]
    return "" if text.startswith(_NOTES) else text


def is_nudge(request: str, chat_file: str) -> bool:
    """Whether Gemini CLI wrote it, to make the model go on."""
    return (request == _GO_ON or request.startswith(_NUDGES)) and not _was_typed_in_the_terminal(request, chat_file)


def hint_in(text: str) -> list[Said]:
    """What the person typed to steer a running turn."""
    return typed(text[len(_STEERING) :].rpartition("\n</user_input>")[0]) if text.startswith(_STEERING) else []


def prompt_words(request: str, chat_file: str) -> list[Said]:
    if hint := hint_in(request):
        return hint
    if _AFTER_PIPED in request and not _was_typed_in_the_terminal(request, chat_file):
        return [Said("user", request, pasted=True)]
    return typed(request)


def _was_typed_in_the_terminal(request: str, chat_file: str) -> bool:
    """The chat does not tell, but the project's list of earlier prompts has none of a headless run."""
    file = os.path.join(os.path.dirname(os.path.dirname(chat_file)), "logs.json")
    try:
        return request in _prompts_in(file, os.stat(file).st_mtime_ns)
    except OSError:
        return False


@lru_cache(maxsize=1)
def _prompts_in(file: str, _changed: int) -> set[str]:
    with open(file, "rb") as stream:
        return {str(entry.get("message")).strip() for entry in objects_in(parsed(stream.read()))}
