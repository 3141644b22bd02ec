"""The person's words beside a tool's result in Claude Code: answers to questions, reasons for refusing, remarks."""

from __future__ import annotations

import re

from recalld.harnesses.adapters.claude_code.words import PLAN_FEEDBACK, prompt_words, with_pastes
from recalld.harnesses.words.envelopes import without_appended
from recalld.harnesses.words.said import Said, answered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

_DECLINED = ("The user doesn't want to ", "The tool use was rejected", "Permission for this tool use was denied.")
_REASON = r"(?s)[^\n]{0,400}?(?:[Tt]he user said|reason for the rejection):\s(.*)"
_AFTER_REASON = "\n\nNote: The user's next message may contain"
_CLARIFY = "The user wants to clarify these questions."
_NO_ANSWERS = ("[No preference]", "(notes only)", "(no option selected)")
_TOOL_LOADED = "Tool loaded."
_REMINDER = "<system-reminder>\nThe user sent "
_QUEUED = r"(?s)(?:the following message|a new message while you were working):\n(.*)</system-reminder>"
_AFTER_QUEUED = ("\n\nPlease address this message", "\n\nIMPORTANT: After completing", "\n\nThis is how Claude Code")


def blocks_in(content: object, kind: str) -> list[dict[str, Any]]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [b for b in blocks if isinstance(b, dict) and b.get("type") == kind] if isinstance(blocks, list) else []


def texts_in(content: object) -> list[str]:
    return [block["text"] for block in blocks_in(content, "text") if isinstance(block.get("text"), str)]


def text_in(content: object) -> str:
    return "\n\n".join(texts_in(content)).strip()


def reply_words(line: dict[str, Any], questions: Collection[str]) -> list[Said]:
    """Of a line with tools' results. `questions` are the ids of the agent's calls of AskUserQuestion."""
    decision = _object(line.get("permissionDecision"))
    if line.get("isMeta") or not str(decision.get("source", "user")).startswith("user"):
        return []  # A hook or a rule decided, so nobody was asked.
    said, content = [], line["message"]["content"]
    for result in blocks_in(content, "tool_result"):
        text = without_appended(text_in(result.get("content")), "system-reminder")
        outcome = _object(line.get("toolUseResult"))
        if result.get("is_error"):
            said += _reason(text, line) if decision.get("decision") != "accept" else []
        elif result.get("tool_use_id") in questions or ("questions" in outcome and "answers" in outcome):
            said += answers_of({"answers": _answers_in(text)} | outcome)
    for remark in texts_in(content):
        if remark.strip() != _TOOL_LOADED and not interruption_in(remark):
            said += prompt_words(remark.strip().removeprefix(PLAN_FEEDBACK))
    return said


def interruption_in(text: str) -> str:
    """The mark of an interruption, if the text starts with one."""
    return text[: text.find("]") + 1] if text.startswith("[Request interrupted by user") else ""


def reminded_prompts(line: dict[str, Any]) -> list[str]:
    """The prompts typed in mid-turn that older versions append to a message or a tool's result, each in a reminder."""
    content = line["message"]["content"]
    texts = texts_in(content)
    outputs = [text_in(result.get("content")) for result in blocks_in(content, "tool_result")]
    outputs = [output for output in outputs if _REMINDER in output]
    # `toolUseResult` is the output as the tool gave it. A reminder that is in there too came from a file or a page.
    if outputs and repr(_REMINDER)[1:-1] not in repr(line.get("toolUseResult")):
        texts += outputs
    prompts = []
    for text in texts:
        for reminder in text[len(without_appended(text, "system-reminder")) :].split(_REMINDER)[1:]:
            if queued := re.match(_QUEUED, reminder):
                prompt = queued[1].partition("</system-reminder>")[0]
                end = max(map(prompt.rfind, _AFTER_QUEUED))
                prompts.append((prompt[:end] if end >= 0 else prompt).strip())
    return prompts


def _reason(text: str, line: dict[str, Any]) -> list[Said]:
    if line.get("toolDenialKind", "user-rejected") != "user-rejected" and not line.get("holdsPersonsWords"):
        return []
    if isinstance(feedback := line.get("userFeedback"), str):
        reason = feedback
    elif text.startswith(_DECLINED):
        reason = given[1].partition(_AFTER_REASON)[0] if (given := re.match(_REASON, text)) else ""
    else:  # An editor or an SDK program passes the reason on bare.
        reason = text if line.get("holdsPersonsWords") else ""
    return _answers_so_far(reason) if reason.lstrip().startswith(_CLARIFY) else with_pastes(reason)


def answers_of(outcome: dict[str, Any]) -> list[Said]:
    """Of the result of AskUserQuestion."""
    if outcome.get("afkTimeoutMs") is not None:  # The dialogue closed by itself.
        return []
    answers, annotations = _object(outcome.get("answers")), _object(outcome.get("annotations"))
    said = []
    for question in answers | annotations:
        answer, annotation = answers.get(question), _object(annotations.get(question))
        chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        parts = [None if annotation.get("unanswered") else chosen, annotation.get("notes")]
        said += _answered(question, "\n".join(p for p in parts if isinstance(p, str) and p not in _NO_ANSWERS))
    if isinstance(response := outcome.get("response"), str):
        asked = outcome["questions"] if isinstance(outcome.get("questions"), list) and not said else []
        said += _answered("\n".join(str(_object(one).get("question", "")) for one in asked), response)
    return said


def _answers_in(text: str) -> dict[str, str]:
    """From the sentence that the model is given, where a line has no `toolUseResult`."""
    listed = text.partition(': "')[2].partition(". You can now continue")[0]
    answers = {}
    for pair in re.split(r', "(?=[^"]{1,2000}"=")', listed):
        question, _, rest = pair.partition('"="')
        answer, noted, notes = rest.partition('" user notes: ')
        answers[question] = f"{answer}\n{notes}" if noted else rest.rpartition('"')[0]
    return answers


def _answers_so_far(text: str) -> list[Said]:
    """The person left the dialogue to talk about it. Claude Code lists the questions, with any answers."""
    said = []
    for listed in text.split('\n- "')[1:]:
        question, _, below = listed.partition('"\n')
        said += _answered(question, re.sub(r"(?m)^  (?:Answer: |User notes: |\(No answer provided\))", "", below))
    return said


def _answered(question: str, answer: str) -> list[Said]:
    return answered(question, answer, with_pastes)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
