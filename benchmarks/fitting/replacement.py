"""Examples for the `replaces` head: the pairs of turns that recall weighs, and of claims that consolidation does."""

import numpy as np

from benchmarks.conversations import project_of
from benchmarks.fitting.solver import Example, rows_of
from recalld.ranking.claim_choice import ClaimIndex, StoredClaim
from recalld.ranking.lasting import claim_of, subject_of
from recalld.ranking.scoring import Scored
from recalld.ranking.threads import Threads

SIGNS = {
    "shared_terms": "+",
    "shared_terms_without_vectors": "+",
    "speaks_of_change": "+",
    "states_a_change": "+",
    "was_a_change": "-",
    "measures_anew": "+",
    "sets_a_figure": "+",
    "mere_remark": -3,  # The sets have few remarks on a fact that change nothing, so this one is set by hand.
    "resemblance": "+",
    "closest_to_it": "+",
    "without_vectors": "any",
    "fit": "+",
    "names_subject": "+",
    "keeps_subject": "+",
    "length": "-",
    "rank": "-",
    "trails": "-",
    "runner_up": "-",
    "same_session": "-",
    "by_user": "+",
    "was_the_users": "+",
    "prior": "any",
    "claims.prior": "any",
    "claims.closest": "+",
    "claims.other_figures": "+",
    "claims.denies_it": 2,  # Set by hand too: few of the labelled changes name what they leave behind.
    "claims.by_agent": "-",
}
_PAIRED = 20


def turn_examples(case, scorer):
    """The turns that are paired with a best match, where one of the two is the answer or an outdated one."""
    if not case.question["evidence"]:
        return
    threads, turns = Threads(Scored(case.found, scorer["rank"]), scorer["replaces"]), case.found.rows["turn"]
    stale = np.isin(turns[threads.positions], turns[case.among("stale")])
    about = np.isin(turns[threads.positions], turns[case.among("evidence", "stale")])
    for anchor in threads.anchors:
        (cheap, possible), later = threads.cheap_features(anchor, anchor), threads.later_than(anchor)
        ranks = np.flatnonzero((possible & (about | about[anchor]))[:_PAIRED])
        if len(ranks):
            pairs = [(anchor, rank) if later[rank] else (rank, anchor) for rank in ranks.tolist()]
            features = rows_of(cheap, ranks) | _columns([threads.text_features(*pair) for pair in pairs])
            yield Example(case.project, features, np.array([stale[older] and about[newer] for older, newer in pairs]))


def claim_examples(haystack):
    """A pair is a replacement if some question has the one as outdated, and the other as outdated or current."""
    index = ClaimIndex(claims := list(claims_in(haystack)))
    changes = [(one["stale"], {*one["stale"], *one["evidence"]}) for one in haystack["questions"] if one.get("stale")]
    for old in claims if changes else ():
        if pairs := list(index.pairs(old)):
            heirs = {heir for stale, later in changes if old.fact in stale for heir in later}
            labels = np.array([new.fact in heirs for new, _ in pairs])
            yield Example(project_of(haystack), _columns([features for _, features in pairs]), labels)


def claims_in(haystack):
    for day, session in enumerate(haystack["sessions"]):
        for at, message in enumerate(session["messages"]):
            if claim := claim_of(text := message["text"], role := message["role"]):
                said = (f"{session['id']}/{at // 2}", role)
                subject = subject_of(claim.quote if role == "assistant" else text)
                yield StoredClaim(
                    message["id"], said, day, claim.kind, claim.weight, claim.change, claim.quote, subject
                )


def _columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
