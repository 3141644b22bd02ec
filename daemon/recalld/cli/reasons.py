"""Say in plain words what became of a match, and where its relevance came from."""

from recalld.cli.options import JsonReply

VERDICTS = {
    "injected": "given",
    "not_relevant": "held back, not relevant enough",
    "routine_order": "held back, an old chore or order to ship, or its answer",
    "boilerplate": "held back, the text of a prompt template",
    "same_as_prompt": "held back, the same as the prompt",
    "already_given": "held back, already given",
    "subject_covered": "held back, the session already has the best thread on this",
    "needs_more_proof": "held back, not sure enough for a session that was already given matches",
    "withdrawn": "held back, disputed later and misleading alone",
    "weaker_match": "held back, not chosen for one of the best threads",
    "over_budget": "held back, over the budget",
}
PARTS = {
    "request": "the request that a match answers",
    "answer": "the answer to a match",
    "reversal": "a later reversal of its thread",
    "conclusion": "the conclusion of its thread",
    "correction": "a correction in its thread",
    "origin": "an early step of its thread",
    "withdrawn": "a step that its thread disputed",
}
SOURCES = {
    "thread": "It has the relevance of its thread's best match.",
    "other_record": "It has the relevance of a record that it replaces or repeats.",
    "ruled_out": "It is ruled out, however well it fits.",
}
REASONS = {
    "meaning": "closeness in meaning",
    "shared_words": "words shared with the prompt",
    "answers_a_question": "how much of the question it covers",
    "lead": "its score beside ordinary matches",
    "states_a_fact": "the rule or fact that it states",
    "day_asked_for": "the date asked for",
    "named_file": "its turn's edit of a file that the prompt names",
    "like_this_project": "the prompt's fit with this project",
    "unheard_words": "words of the prompt that memory lacks",
    "store_size": "the size of the store",
    "other_matches": "comparison with the other matches",
    "prior": "the doubt that every match starts with",
}


def verdict_of(explained: JsonReply) -> str:
    return VERDICTS.get(explained["verdict"], "not considered for the block")


def reasons_of(explained: JsonReply) -> list[str]:
    """A line each for its place in its thread, and for what speaks for it and against it."""
    lines = [f"It is {PARTS[explained['part']]}."] if explained["part"] in PARTS else []
    if explained["relevance_from"] in SOURCES:
        return [" ".join([*lines, SOURCES[explained["relevance_from"]]])]
    for side, sign in (("for", 1), ("against", -1)):
        if named := [_named(name, odds) for name, odds in explained["main_reasons"].items() if odds * sign > 0]:
            lines.append(f"{side}: {', '.join(named)}")
    return lines


def _named(reason: str, odds: float) -> str:
    return f"{REASONS.get(reason, reason.replace('_', ' '))} {odds:+.1f}"
