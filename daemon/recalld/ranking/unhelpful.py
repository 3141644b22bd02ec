"""Find the matches that help no prompt however well they fit: old orders, chores, and the text of a template."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from recalld.language.passages import sentences, statements
from recalld.language.terms import query_terms
from recalld.language.turn_cues import has_cue, has_value, orders_shipping, subject_of_a_code_order, words_of_shipping
from recalld.memory.types import Unhelpful
from recalld.ranking.candidates import Candidates, Positions
from recalld.ranking.common_terms import telling
from recalld.ranking.scorer import Scorer
from recalld.ranking.scoring import Scored, best_first

_TURNS_READ, _MOST_TURNS_READ = 5, 20
_ORDER_BYTES = 300
_WORDS_OF_A_SUBJECT = 3
_CHORE_BYTES = 100
_TEMPLATE_BYTES = 400
_TEMPLATE_USES = 3
_TEMPLATE_SHARE = 0.6


def is_routine_order(prompt: str, scorer: Scorer) -> bool:
    """True of "commit, push and merge when CI passes", which a later session must not take for its own order."""
    if len(prompt.encode()) > _ORDER_BYTES or not orders_shipping(prompt):
        return False
    if any(has_cue(name, prompt) for name in ("tells_a_procedure", "limits_an_order", "says_it_persists")):
        return False
    besides = (one for one in statements(prompt) if not orders_shipping(one))
    if any(words_of_shipping(one)[1] >= _WORDS_OF_A_SUBJECT for one in besides):  # The answer is then about that.
        return False
    shipping, others = words_of_shipping(prompt)
    # Tables are merged too, and limits pushed.
    is_about_shipping = others <= shipping or has_cue("names_version_control", prompt)
    return is_about_shipping and others <= scorer["inject"].bars["words_of_a_routine_order"]


def is_chore(prompt: str, scorer: Scorer) -> bool:
    """True of "remove the unused imports", which is about the code in hand and nothing else."""
    if len(prompt.encode()) > _CHORE_BYTES or has_value(prompt) or (subject := subject_of_a_code_order(prompt)) is None:
        return False
    return sum(telling(query_terms(subject), scorer).values()) < scorer["inject"].bars["words_of_a_chore"]


def unhelpful_among(scored: Scored, scorer: Scorer) -> dict[int, Unhelpful]:
    """By position, among the best turns. An order takes its answer with it. More are read once one is found."""
    best = scored.best_of_each_turn(scored.shown)
    return _unhelpful_in(scored, best[:_TURNS_READ], scorer) and _unhelpful_in(scored, best[:_MOST_TURNS_READ], scorer)


def _unhelpful_in(scored: Scored, best: Positions, scorer: Scorer) -> dict[int, Unhelpful]:
    found, turns = scored.found, scored.found.rows["turn"]
    in_best_turns = (turns[:, None] == turns[best]).any(axis=1)
    prompts = best_first(scored.scores, in_best_turns & found.rows["is_prompt"])
    texts = dict(zip(prompts.tolist(), found.texts_at(prompts.tolist()), strict=True))
    unhelpful: dict[int, Unhelpful] = dict.fromkeys(_boilerplate(found, prompts, texts), "boilerplate")
    rules, brief = found.is_form("rule"), found.rows["bytes"] <= _CHORE_BYTES
    for at, text in texts.items():
        if rules[at] or np.count_nonzero(turns[prompts] == turns[at]) > 1:
            continue
        if is_routine_order(text, scorer):
            unhelpful |= dict.fromkeys(np.flatnonzero(turns == turns[at]).tolist(), "routine_order")
        elif not found.parsed.looks_back and is_chore(text, scorer):  # A longer answer may have found something.
            unhelpful |= dict.fromkeys(np.flatnonzero(brief & (turns == turns[at])).tolist(), "routine_order")
    return unhelpful


def _boilerplate(found: Candidates, prompts: Positions, texts: dict[int, str]) -> Iterator[int]:
    """Passages whose sentences came with other prompts too. Copies match alike, so all are here."""
    rows, asked = found.rows[prompts], set(sentences(found.query.text))
    is_long = (rows["bytes"] >= _TEMPLATE_BYTES) | (rows["message"] != rows["id"])
    # A short prompt that recurs may be a fact, so it counts only where the present one has its sentences too.
    long = set(prompts[is_long].tolist())
    pieces = {at: sentences(text) for at, text in texts.items() if at in long or len(asked) > 1}
    uses: dict[str, dict[int, int]] = defaultdict(dict)
    for at, copies in zip(pieces, found.copies(found.rows["id"][[*pieces]].tolist()) if pieces else (), strict=True):
        for piece in pieces[at] if at in long else asked.intersection(pieces[at]):
            uses[piece][found.rows["turn"][at]] = copies
    for at, own in pieces.items():
        stock = sum(len(piece) for piece in own if sum(uses[piece].values()) >= _TEMPLATE_USES)
        if stock and stock >= _TEMPLATE_SHARE * sum(map(len, own)):
            yield at
