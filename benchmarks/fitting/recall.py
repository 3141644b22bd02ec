"""Examples for the heads that recall uses, from the candidates that the embedded back end gathers."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.conversations import CHORES, day_after, project_of
from benchmarks.figures import count_block, count_search
from benchmarks.fitting.solver import Example
from recalld.backends.embedded import table
from recalld.config.settings import ContextSettings
from recalld.language.acknowledgements import is_trivial
from recalld.memory.types import Query
from recalld.ranking.candidates import Candidates
from recalld.ranking.closeness import Closeness, tied_to_the_query
from recalld.ranking.features import rank_features
from recalld.ranking.injection import inject_features
from recalld.ranking.results import rank
from recalld.ranking.scorer import WORTH_INJECTING
from recalld.ranking.scoring import Scored, best_first
from recalld.ranking.threads import Threads

# A number is set by hand: the sets have next to no pasted logs or like facts of different ages, and running the
# reranker on all their questions would take hours.
RANK_SIGNS = {
    "keywords.own": "+",
    "keywords.without_vector": "+",
    "meaning.passage": "+",
    "meaning.best_sentence": "+",
    "meaning.guessed": "+",
    "meaning.translated": "+",
    "neighbours.words": "+",
    "neighbours.words_without_vector": "+",
    "neighbours.turn_meaning": "+",
    "neighbours.meaning": "+",
    "neighbours.question": "+",
    "neighbours.question_of_a_reply": "+",
    "session.best_match": "+",
    "dates.named": "+",
    "speaker.named": "+",
    "substance.length": "+",
    "substance.question": "-",
    "substance.by_user": "+",
    "rule.worded": "+",
    "junk.form": -4,
    "recency.age": "+",
    "reranker.odds": 0.5,
}
INJECT_SIGNS = {
    "score": "+",
    "dated": 2,
    "turn_meaning": "+",
    "words_without_vector": "+",
    "without_vector": "any",
    "familiar": "+",
    "chore": "-",
    "prior": "any",
}
REPLACES_SIGNS = {
    "resemblance": "+",
    "closest_to_it": "+",
    "without_vectors": "any",
    "shared_terms": "+",
    "shared_terms_without_vectors": "+",
    "fit": "+",
    "names_subject": "+",
    "keeps_subject": "+",
    "rank": "-",
    "trails": "-",
    "runner_up": "-",
    "says_changed": "+",
    "was_a_change": "-",
    "measures_anew": "+",
    "sets_a_figure": "+",
    "mere_remark": "-",
    "same_session": "-",
    "by_user": "+",
    "was_the_users": "+",
    "prior": "any",
}
_JUDGED = 5
_PAIRED = 20


@dataclass(frozen=True)
class Case:
    """One labelled question with its candidates, and the id of the message that each candidate is from."""

    source: str
    project: str
    question: dict
    found: Candidates
    events: np.ndarray

    def among(self, *labels):
        return np.isin(self.events, [event for label in labels for event in self.question.get(label, ())])


def cases_of(source, haystack, project, searcher, db):
    """Each question with the encoder and without. Where some have no answer, the chores are asked too."""
    questions = haystack["questions"]
    for question in questions if all(one["evidence"] for one in questions) else [*questions, *CHORES]:
        for budget in ("mid", "low"):
            query = Query(question["query"], project, day_after(haystack), budget=budget, for_block=True)
            found = searcher.candidates(query)
            rows = db.read_here(table.by_ids, ids := found.rows["id"].tolist())
            if found.eligible.any():
                yield Case(source, project_of(haystack), question, found, np.array([rows[one]["event"] for one in ids]))


def half_indexed(case):
    """The case as it is while some days' memories still await their vectors."""
    rows = case.found.rows.copy()
    rows["has_vector"] &= rows["day"] % 3 > 0
    return replace(case, found=replace(case.found, rows=rows))


def rank_examples(case):
    """A message counts by its closest passage. An outdated value counts neither way, as it leads to the current one."""
    if case.question["evidence"]:
        close, labels = Closeness(case.found), np.zeros(len(case.found), np.bool_)
        for event in set(case.question["evidence"]).intersection(case.events):
            labels[np.argmax(np.where(case.events == event, close.words + close.sentence_meaning, -np.inf))] = True
        used = tied_to_the_query(case.found, close) & (labels | ~case.among("evidence", "stale"))
        features = {name: values[used] for name, values in rank_features(case.found, close).items()}
        yield Example(case.project, features, labels[used])


def inject_examples(case, scorer):
    """The best evidence for a prompt that has some, and the best match for one that has none."""
    scored = Scored(case.found, scorer["rank"])
    best, helps = best_first(scored.scores, scored.shown)[:_JUDGED], case.among("evidence", "stale")
    used = (best[helps[best]] if case.question["evidence"] else best)[:1]
    if len(used):
        features = inject_features(scored, scorer["inject"])
        yield Example(case.project, {n: np.broadcast_to(v, len(helps))[used] for n, v in features.items()}, helps[used])


def replaces_examples(case, scorer):
    """The turns that are paired with a best match, where that is the answer or an outdated one."""
    threads, turns = Threads(Scored(case.found, scorer["rank"]), scorer["replaces"]), case.found.rows["turn"]
    stale, about = (
        np.isin(turns, turns[case.among(*labels)])[threads.positions] for labels in (["stale"], ["evidence", "stale"])
    )
    for anchor in threads.anchors:
        (cheap, possible), later = threads.cheap_features(anchor, anchor), threads.later_than(anchor)
        ranks = np.flatnonzero(possible[:_PAIRED])
        if about[anchor] and len(ranks):
            pairs = [(anchor, rank) if later[rank] else (rank, anchor) for rank in ranks.tolist()]
            worded = [threads.text_features(*pair) for pair in pairs]
            features = {name: np.broadcast_to(values, len(later))[ranks] for name, values in cheap.items()}
            features |= {name: np.array([one[name] for one in worded]) for name in worded[0]}
            yield Example(case.project, features, np.array([stale[older] and about[newer] for older, newer in pairs]))


def count(counts, case, scorer):
    """As `benchmarks.quality` does through a daemon, but with no budget of characters and no second wording."""
    ranked = rank(case.found, scorer)
    if case.question["evidence"]:
        count_search(counts, case.question, [case.events[one.position] for one in ranked])
    given = [case.events[one.position] for one in ranked if one.relevance >= WORTH_INJECTING]
    count_block(
        counts, case.question, [] if is_trivial(case.question["query"]) else given[: ContextSettings().max_matches]
    )
