"""The measures of quality that docs/benchmarks.md defines.

An asker has `search(query)`, which gives the ids of the messages found, and `block(prompt, session)`, which gives the
block's text and, for each message in it, its id, its text and the part that is shown.
"""

import statistics
from collections import defaultdict

from benchmarks.conversations import CHORES, is_real, later_prompts, questions_of, strangers_for

_TELLING_BYTES = 60
_STRANGERS = 30


def count_haystack(counts, asker, haystack, haystacks, *, blocks=True):
    """Blocks are measured only where some question has no answer."""
    questions = questions_of(haystack)
    for question in (question for question in questions if question["evidence"]):
        _count_search(counts, question, asker.search(question["query"]))
    if not blocks or all(question["evidence"] for question in questions):
        return
    strangers = strangers_for(haystack, haystacks, _STRANGERS) if is_real(haystack) else []
    for question in [*questions, *strangers, *CHORES]:
        _count_block(counts, question, *asker.block(question["query"]))
    helped_by = {one["query"]: set(one["evidence"]) for one in questions if one["kind"] == "real-prompt"}
    seen = defaultdict(set)
    for session, prompt in later_prompts(haystack):
        _, shown = asker.block(prompt, session)
        counts["spoke later"].append(bool(shown))
        seen[session] |= _telling(shown)
        if prompt in helped_by:
            counts["helped in its session"].append(bool(helped_by[prompt] & seen[session]))


def _count_search(counts, question, events):
    gold, stale = set(question["evidence"]), set(question.get("stale", ()))
    counts["recall@10"].append(len(gold & set(events[:10])) / len(gold))
    counts["hit@5"].append(bool(gold & set(events[:5])))
    if stale:
        counts["current first"].append(next((event for event in events[:10] if event in gold | stale), None) in gold)


def _count_block(counts, question, text, shown):
    gold, stale, given = set(question["evidence"]), set(question.get("stale", ())), _telling(shown)
    if question["kind"] in ("chore", "stranger"):
        counts["silent on chores" if question["kind"] == "chore" else f"silent on others' {question['was']}"].append(
            not shown
        )
        return
    if shown:
        counts["block bytes"].append(len(text.encode()))
    if not gold:
        counts["silent"].append(not shown)
        counts["bytes on none"].append(len(text.encode()))
        return
    counts["helped" if question["kind"] == "real-prompt" else "answered"].append(bool(gold & given))
    if stale:
        counts["stale only"].append(bool(stale & given) and not gold & given)


def _telling(shown):
    """The messages of which enough is shown to say something."""

    def letters(text):
        return len("".join(filter(str.isalnum, text)).encode())

    return {event for event, text, part in shown if letters(part or text) >= min(_TELLING_BYTES, letters(text))}


def means(counts):
    return {name: statistics.fmean(values) for name, values in counts.items()}


def show(label, figures):
    print(f"{label:37}", "  ".join(f"{name} {value:.3f}" for name, value in sorted(figures.items())), flush=True)
