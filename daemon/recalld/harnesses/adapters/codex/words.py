"""Whose words a Codex prompt holds, and what was said in a dialogue. Patterns are compiled only when needed."""

from __future__ import annotations

import re

from recalld.client.redaction import without_private
from recalld.harnesses.words.envelopes import opened
from recalld.harnesses.words.json_values import parsed
from recalld.harnesses.words.said import Said, answered, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from recalld.harnesses.adapters.codex.prompts import CustomPrompts

# What Codex adds to a conversation in the user's role.
_CONTEXT_TAGS = """
    environment_context user_instructions skill user_shell_command turn_aborted subagent_notification hook_prompt
    recommended_plugins goal_context codex_internal_context agent_message_board_notification user_verification_notice
    image_resize_notice current_time_reminder
""".split()
_CONTEXT_OPENINGS = (
    "Warning: apply_patch was requested via ",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged for potentially high-risk",
)
_AGENTS_FILE = r"# AGENTS\.md instructions(?: for (?:[/\\]|[A-Z]:)|\s+<INSTRUCTIONS>|\Z)"
_REPLY_TAG = "send_user_message_question_reply"
# What a front end, a scheduler or another agent submits as a prompt. The last row comes with imported sessions.
_SUBMITTED_TAGS = """
    heartbeat codex_delegation realtime_delegation user_action in-app-browser-context
    system-reminder task-notification local-command-stdout local-command-caveat ide_opened_file ide_selection
""".split()
_TAGS = {*_CONTEXT_TAGS, *_SUBMITTED_TAGS, _REPLY_TAG}

# By the opening of a fixed text: a pattern for what follows it, and the command that sends it, if one does.
_FIXED = {
    "Generate a file named AGENTS.md that serves as a contributor guide": (r" for this repository\.\n", "/init"),
    "Review the current code changes (staged, unstaged, and untracked files)": (r" and provide [\w ]+\.\Z", "/review"),
    "Review the code changes against the base branch '": (r"\S+'\. (?:The merge base|Start by finding)", "/review"),
    "Review the code changes introduced by commit ": (r"\w+(?: \(.*\))?\. Provide prioritized[\w, ]+\.\Z", "/review"),
    "Implement the plan.": (r"\Z", ""),
    "PLEASE IMPLEMENT THIS PLAN:": (r"\n", ""),
    "A previous agent produced the plan below": (" to accomplish", ""),
    "Read the approved plan at ": (r".*approved-plan\.md and implement it\.\Z", ""),
    "Read the Codex goal objective file at ": (r".* before continuing\.\Z", ""),
    "Another language model started to solve this problem": (" and produced a summary", ""),
    "You were originally given instructions from a user": (" over one or more turns", ""),
    "Automation: ": (r".*\nAutomation ID: ", ""),
    "Message Type: ": (r"[A-Z_]+\nTask name: ", ""),
}

_REQUEST = r"(?m)^## My request(?: for Codex)?:"
_EDITOR_HEADING = r"##? [^\n]{1,80}:\r?\n"
# A person's own Markdown may well have "## My request:", so that counts only after one of these.
_EDITOR_OPENING = (
    r"##? (?:Context from my IDE|(?:Files|Applications) (?:mentioned|pasted) by|Selected text:|Review findings:"
    r"|(?:Diff|Browser) comments:|In app browser:|Chrome tabs:|Response annotations:|MCP app context:|Failing PR"
    r"|Pull request (?:fix|merge)|Auto resolve merge:|Code review guidelines:|"
    r"Prior conversation with|Referenced [Cc]hat)"
)
_COMMENTS = r"(?m)^# (?:Diff|Browser) comments:$"
_COMMENT_HEADING = r"(?m)^## (?:User )?Comment \d+$"
_AFTER_COMMENT = r"(?m)^##? .{1,80}:$"
_CAPTION = r"The next image (?:shows|is untrusted page evidence) [^\n]{0,80}Comment \d"

_NO_CHOICE = "None of the above"
_NOTE = "user_note:"


def is_context(text: str) -> bool:
    """Whether a whole block of a message is Codex's own. As in Codex, its two ends decide."""
    text = text.strip()
    if text.startswith("<") and (opening := re.match(r"<(\w+)[\s>]", text)):
        tag = opening[1]
        if "\n" not in text and not opened(text, [tag])[0]:  # As in "<skill>a</skill> is now <skill>b</skill>".
            return False
        return (tag in _CONTEXT_TAGS or tag.startswith("external_")) and text.endswith(f"</{tag}>")
    return _is_untagged_context(text)


def _is_untagged_context(text: str) -> bool:
    return text.startswith(_CONTEXT_OPENINGS) or (text.startswith("# AGENTS") and bool(re.match(_AGENTS_FILE, text)))


def without_envelopes(text: str) -> str:
    spans, rest = opened(text, _TAGS)
    # An envelope can quote its own closing tag.
    if spans and rest.endswith(closing := f"</{spans[-1][0]}>") and rest.count(closing) > rest.count(f"<{closing[2:]}"):
        return ""
    return "" if _is_untagged_context(rest) else rest


def prompt(text: str, custom: CustomPrompts) -> list[Said]:
    """The person's part of a submitted prompt, and the questions that it answers."""
    rest = without_envelopes(text)
    comments, request = _without_editor_context(rest, is_enveloped=rest != text.strip())
    replies = [content for tag, content in opened(text, _TAGS)[0] if tag == _REPLY_TAG]
    if request != rest:
        replies += [content for tag, content in opened(request, _TAGS)[0] if tag == _REPLY_TAG]
        request = without_envelopes(request)
    if (command := _command(request)) is None:
        command = custom.command(request) or request
    return [*(said for reply in replies for said in _replied(reply)), *typed("\n\n".join([*comments, command]))]


def review(text: str) -> list[Said]:
    """`text` is what the reviewer is told: a canned target, or the person's instructions."""
    return typed("/review" if _command(text.strip()) == "/review" else f"/review {text}")


def _command(text: str) -> str | None:
    """None unless the text is a fixed one, and empty if no command stands for it."""
    for opening, (pattern, command) in _FIXED.items():
        if text.startswith(opening) and re.match(pattern, text[len(opening) :]):
            return command
    return None


def _without_editor_context(text: str, is_enveloped: bool) -> tuple[list[str], str]:
    """The comments that the person put on a diff or a page, and the request. Codex too goes by the last heading."""
    if not (text.startswith("#") and "## My request" in text):
        return [], text
    typed_text, text = text, without_private(text)  # Or the cut could take an opening mark away.
    if not (headings := list(re.finditer(_REQUEST, text))):
        return [], typed_text
    last = headings[-1]
    if last[0].endswith("Codex:"):
        is_editors = not last.start() or bool(re.match(_EDITOR_HEADING, text))
    else:
        is_editors = is_enveloped and not last.start()
    if not (is_editors or re.match(_EDITOR_OPENING, text)):
        return [], typed_text
    commented = re.split(_COMMENTS, text[: last.start()], maxsplit=1)[1:]
    entries = re.split(_COMMENT_HEADING, "".join(commented))[1:]
    comments = [re.split(_AFTER_COMMENT, entry.partition("\nComment:\n")[2])[0].strip() for entry in entries]
    request = re.split(_CAPTION, text[last.end() :])[0] if entries else text[last.end() :]
    return list(filter(None, comments)), request.strip()


def dialogue(arguments: str, output: str) -> list[Said]:
    """A call of `request_user_input` and its result. The answer to a secret question is left out."""
    match parsed(arguments), parsed(output):
        case {"questions": list(questions)}, {"answers": dict(answers)}:
            return [said for question in questions for said in _question(question, answers)]
    return []


def _question(question: object, answers: dict[str, Any]) -> list[Said]:
    match question:
        case {"id": str(key), "question": str(text), **rest} if not (rest.get("isSecret") or rest.get("is_secret")):
            match answers.pop(key, None):
                case {"answers": list(parts)}:
                    return answered(text, "\n".join(_answer(part) for part in parts if isinstance(part, str)))
    return []


def _answer(part: str) -> str:
    if part.startswith(_NOTE):
        return part.removeprefix(_NOTE).strip()
    return "" if part == _NO_CHOICE else part.removesuffix(" (Recommended)")


def _replied(content: str) -> list[Said]:
    """Answers to questions that did not hold up the turn come as a prompt."""
    said: list[Said] = []
    for reply in replies if isinstance(replies := parsed(content), list) else [replies]:
        match reply:
            case {"question": str(question), "answer": str(answer)}:
                said += answered(question, _answer(answer))
    return said
