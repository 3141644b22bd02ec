"""Find the matches that help no prompt however well they fit: old orders to ship, and the text of a template."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from recalld.language.passages import sentences
from recalld.language.turn_cues import orders_shipping, words_beside_shipping
from recalld.memory.types import Unhelpful
from recalld.ranking.candidates import Candidates, Positions
from recalld.ranking.scorer import Scorer
from recalld.ranking.scoring import Scored, best_first

_TURNS_READ = 12
_ORDER_BYTES = 300
_TEMPLATE_BYTES = 400
_TEMPLATE_USES = 3
_TEMPLATE_SHARE = 0.6


def is_routine_order(prompt: str, scorer: Scorer) -> bool:
    """True of "commit, push and merge when CI passes", which a later session must not take for its own order."""
    if len(prompt.encode()) > _ORDER_BYTES or not orders_shipping(prompt):
        return False
    return words_beside_shipping(prompt) <= scorer["inject"].bars["words_of_a_routine_order"]


def unhelpful_among(scored: Scored, scorer: Scorer) -> dict[int, Unhelpful]:
    """By position, among the best turns. An order takes its answer with it. Turns below them go unread."""
    found, turns = scored.found, scored.found.rows["turn"]
    in_best_turns = np.isin(turns, turns[scored.best_of_each_turn(scored.shown)[:_TURNS_READ]])
    prompts = best_first(scored.scores, in_best_turns & found.rows["is_prompt"])
    texts = dict(zip(prompts.tolist(), found.texts_at(prompts.tolist()), strict=True))
    unhelpful: dict[int, Unhelpful] = dict.fromkeys(_boilerplate(found, prompts, texts), "boilerplate")
    rules = found.is_form("rule")
    for at, text in texts.items():
        if not rules[at] and is_routine_order(text, scorer) and np.count_nonzero(turns[prompts] == turns[at]) == 1:
            unhelpful |= dict.fromkeys(np.flatnonzero(turns == turns[at]).tolist(), "routine_order")
    return unhelpful


def _boilerplate(found: Candidates, prompts: Positions, texts: dict[int, str]) -> Iterator[int]:
    """Passages of long prompts whose sentences came with other prompts too. Copies match alike, so all are here."""
    rows = found.rows[prompts]
    long = prompts[(rows["bytes"] >= _TEMPLATE_BYTES) | (rows["message"] != rows["id"])].tolist()
    pieces = {at: sentences(texts[at]) for at in long}
    uses: dict[str, dict[int, int]] = defaultdict(dict)
    for at, copies in zip(long, found.copies(found.rows["id"][long].tolist()) if long else (), strict=True):
        for piece in pieces[at]:
            uses[piece][found.rows["turn"][at]] = copies
    for at in long:
        stock = sum(len(piece) for piece in pieces[at] if sum(uses[piece].values()) >= _TEMPLATE_USES)
        if stock >= _TEMPLATE_SHARE * sum(map(len, pieces[at])):
            yield at
