"""The person's words in Copilot's prompts and dialogues. Patterns are compiled only when needed."""

from __future__ import annotations

import re

from recalld.client.limits import PASTE_MARK
from recalld.harnesses.words.said import Said, answered, query_of, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SAVED_PASTE = r'<pasted_content file="[^"\n]*" size="[^"\n]*" lines="\d+" />'
# The log has a caption in place of some commands. By command: the caption, and the template that the model gets.
_CAPTIONS = {
    "/review": (r"Review: (?:my code changes|(.*))", "The user has requested a code review via the /review"),
    "/security-review": (
        r"Security Review: (?:analyzing for vulnerabilities|(.*))",
        "The user has requested a security-focused code review",
    ),
    "/fleet": (r"Fleet deployed(?:: (.*))?", "You are now in fleet mode."),
    "/research": (r"(?:[^\n]*\n\n)?Researching: (.*)", "<orchestrator_constraint>"),
}
_TEMPLATES = {template: command for command, (_, template) in _CAPTIONS.items()} | {
    "Analyze this codebase and create a .github/copilot-instructions.md file": "/init",
    "[[PLAN]] I want to create an implementation plan.": "/plan",
}
_SKILL = r'The user explicitly invoked the "(/[^"\n]+)" skill\.'
_ARGUMENTS = (
    r"(?s)\n\n(?:ARGUMENTS|Additional instructions|User request|My request): (.*?)(?:\n</skill-context>)?\Z"
    r"|research on the following topic:\n\n\*\*(.*?)\*\*\n"
)
_MACHINE_STARTS = ("<system_notification>", "You have not yet marked the task as complete")


def prompt(message: dict[str, Any]) -> list[Said]:
    """Of a `user.message`. Its `content` is what the terminal shows, and `transformedContent` what the model gets."""
    if message.get("source") not in (None, "user") or message.get("isAutopilotContinuation"):
        return []
    text, sent = message["content"], str(message.get("transformedContent"))
    for command, (caption, template) in _CAPTIONS.items():
        if template in sent and template not in text and (shown := re.fullmatch(caption, text, re.DOTALL)):
            return _without_saved_pastes(f"{command} {shown[1] or ''}")
    return _without_saved_pastes(text)


def query(text: str) -> str:
    """What memory is searched for. The hook is given a command's whole template, and Copilot's own prompts too."""
    if text.startswith(_MACHINE_STARTS):
        return ""
    if command := _command(text):
        arguments = re.search(_ARGUMENTS, text)
        text = f"{command} {arguments[1] or arguments[2] or ''}" if arguments else command
    return query_of(_without_saved_pastes(text)) or PASTE_MARK


def _command(text: str) -> str | None:
    if text.startswith("The user explicitly") and (skill := re.match(_SKILL, text)):
        return skill[1]
    return next((command for template, command in _TEMPLATES.items() if text.startswith(template)), None)


def _without_saved_pastes(text: str) -> list[Said]:
    """Copilot puts a long paste in a file, and a tag in its place."""
    if "<pasted_content" in text:
        text = re.sub(_SAVED_PASTE, PASTE_MARK, text)
    return typed(text) if text.replace(PASTE_MARK, "").strip() else []


def dialogue(recorded: dict[str, Any]) -> list[Said]:
    """Of a `human_response.recorded`. A plan is kept, as the agent's, whoever answered."""
    is_persons = recorded.get("actor") != "host_automation"
    match recorded.get("response"):
        case {"responseKind": "exit_plan_mode", "summary": str(plan), **rest}:
            feedback = rest.get("feedback")
            return [Said("assistant", plan), *(typed(feedback) if is_persons and isinstance(feedback, str) else [])]
        case {"question": str(question), "answer": str(answer)} if is_persons:
            return answered(question, answer)
        case {"message": str(question), "content": dict(values), "requestedSchema": {"properties": dict(form)}}:
            return _form(question, values, form) if is_persons else []
    return []


def _form(question: str, values: dict[str, Any], form: dict[str, Any]) -> list[Said]:
    """The agent wrote the fields' titles, so they are its questions and no part of the answers."""
    said: list[Said] = []
    for name, value in values.items():
        field = field if isinstance(field := form.get(name), dict) else {}
        asked = question if len(form) == 1 else f"{'' if said else question}\n{field.get('title') or name}"
        chosen = value if isinstance(value, list) else [value]
        said += answered(asked, ", ".join(_label(one, field) for one in chosen if one is not None))
    return said


def _label(value: object, field: dict[str, Any]) -> str:
    """A choice as the person saw it."""
    match field:
        case {"oneOf": list(choices)} | {"items": {"anyOf": list(choices)}}:
            titles = (one.get("title") for one in choices if isinstance(one, dict) and one.get("const") == value)
            return str(next(titles, None) or value)
        case {"enum": list(choices), "enumNames": list(names)} if value in choices[: len(names)]:
            return str(names[choices.index(value)])
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
