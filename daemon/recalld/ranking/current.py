"""Put each newer value ahead of the one that it replaces."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recalld.language.exchanges import BRIEF_BYTES
from recalld.ranking.candidates import Flags, Scores
from recalld.ranking.later_values import LaterValues, Replacement
from recalld.ranking.scorer import Scorer
from recalld.ranking.scoring import Scored, best_first

_A_STEP, _KEEPING_THEIR_ORDER = 0.1, 0.01


@dataclass(frozen=True)
class Current:
    """The candidates' standing once each newer turn is ahead of the older."""

    scores: Scores
    earlier: Flags
    """Those that are nearly sure to be outdated."""
    links: list[Replacement]
    """Oldest first."""


def current_first(scored: Scored, scorer: Scorer, may_replace: Callable[[Replacement], bool] | None = None) -> Current:
    """Find the replacements among the best candidates, and apply them. `may_replace` can overrule one."""
    scores, earlier, links = scored.scores.copy(), np.zeros(len(scored.found), np.bool_), []
    proposed = [] if _asks_what_held_then(scored, scorer) else LaterValues(scored, scorer["replaces"]).replacements()
    for link in filter(may_replace, proposed):
        older, newer = sides_of(link, scored)
        if older.any():  # What it corrects may not be among the results.
            just_ahead = scores[older].max() + _A_STEP + (scores[newer] - scores[link.newer]) * _KEEPING_THEIR_ORDER
            scores[newer] = np.maximum(scores[newer], just_ahead)
            earlier[list(link.outdated)] = True
            links.append(link)
    return Current(scores, earlier, links)


def sides_of(link: Replacement, scored: Scored) -> tuple[Flags, Flags]:
    """The memories that a link puts behind, and those that it puts ahead."""
    found = scored.found
    turns, speakers = found.rows["turn"], found.rows["speaker"]
    older, newer = (scored.fitting & (turns == turns[at]) for at in (link.older, link.newer))
    if turns[link.older] == turns[link.newer]:  # The person put it right before the turn had ended.
        older[link.newer :] = newer[: link.newer] = False
    newer &= ~found.is_form("filler") & ~found.is_form("bulk") & (speakers == speakers[link.newer])
    if (found.rows["bytes"][newer] > BRIEF_BYTES).any():  # The rest of a long turn would crowd out other results.
        newer &= np.arange(len(found)) == link.newer
    return older, newer & ~found.rows["pasted"]


def _asks_what_held_then(scored: Scored, scorer: Scorer) -> bool:
    asked, today = scored.found.parsed, scored.found.query.as_of.date()
    if not any(period.last < today for period in asked.periods):
        return False
    best = best_first(scored.scores, scored.shown)[:1]
    return asked.looks_back or bool((scored.close.dated[best] > scorer["replaces"].bars["near_a_date"]).any())
