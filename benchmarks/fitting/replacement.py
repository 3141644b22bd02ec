"""Examples for the `replaces` head: the pairs of turns that recall weighs."""

import numpy as np

from benchmarks.fitting.solver import Example, rows_of
from recalld.ranking.later_values import LaterValues
from recalld.ranking.scoring import Scored

SIGNS = {
    "shared_terms": "+",
    "shared_terms_without_vectors": "+",
    "speaks_of_change": "+",
    "states_a_change": "+",
    "person_speaks_of_change": "+",
    "objects_soon": "+",
    "was_a_change": "-",
    "measures_anew": "+",
    "sets_a_figure": "+",
    "mere_remark": -3,  # The sets have few remarks on a fact that change nothing, so this one is set by hand.
    "resemblance": "+",
    "closest_to_it": "+",
    "without_vectors": "any",
    "names_subject": "+",
    "keeps_subject": "+",
    "length": "-",
    "rank": "-",
    "trails": "-",
    "runner_up": "-",
    "same_session": "-",
    "was_the_users": "+",
    "prior": "any",
}
_PAIRED = 20


def turn_examples(case, scorer):
    """The turns that are paired with a best match, where one of the two is the answer or an outdated one."""
    if not case.question["evidence"]:
        return
    values, turns = LaterValues(Scored(case.found, scorer["rank"]), scorer["replaces"]), case.found.rows["turn"]
    stale = np.isin(turns[values.positions], turns[case.among("stale")])
    about = np.isin(turns[values.positions], turns[case.among("evidence", "stale")])
    for anchor in values.anchors:
        (cheap, possible), later = values.cheap_features(anchor, anchor), values.later_than(anchor)
        ranks = np.flatnonzero((possible & (about | about[anchor]))[:_PAIRED])
        if len(ranks):
            pairs = [(anchor, rank) if later[rank] else (rank, anchor) for rank in ranks.tolist()]
            features = rows_of(cheap, ranks) | _columns([values.text_features(*pair) for pair in pairs])
            yield Example(case.project, features, np.array([stale[older] and about[newer] for older, newer in pairs]))


def _columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
