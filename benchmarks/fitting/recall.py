"""Examples for the `rank` and `inject` heads, from the candidates that the embedded back end gathers."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.conversations import CHORES, day_after, project_of
from benchmarks.figures import count_block, count_search
from benchmarks.fitting.solver import Example, rows_of
from recalld.backends.embedded import table
from recalld.config.settings import ContextSettings
from recalld.language.acknowledgements import is_trivial
from recalld.memory.types import Query
from recalld.ranking.candidates import Candidates
from recalld.ranking.closeness import Closeness, tied_to_the_query
from recalld.ranking.injection import inject_features
from recalld.ranking.results import rank
from recalld.ranking.scorer import WORTH_INJECTING
from recalld.ranking.scoring import Scored, best_first, rank_features

# A number is a weight that is set by hand. The sets have no log that crowds out an answer and no unanswerable prompt
# with a date, and running the reranker on all their questions would take hours.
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
    "reranker.odds": 0.4,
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
_JUDGED = 5
_UNHELPFUL_ROWS = 3
# What a needless match costs, beside a missed one. It sets how readily the block speaks. Chores count for less, since
# each is put to every project.
_COST, _COST_FOR_A_CHORE = 1.5, 0.15


@dataclass(frozen=True)
class Case:
    """One labelled question with its candidates, and the id of the message that each candidate is from."""

    project: str
    question: dict
    found: Candidates
    events: np.ndarray

    def among(self, *labels):
        return np.isin(self.events, [event for label in labels for event in self.question.get(label, ())])


async def cases_in(haystacks, services):
    """Each question with the encoder and without. Where some have no answer, the chores are asked too."""
    cases = []
    for haystack in haystacks:
        project, questions = await services.projects.resolve(None, haystack["id"]), haystack["questions"]
        for question in questions if all(one["evidence"] for one in questions) else [*questions, *CHORES]:
            for budget in ("mid", "low"):
                query = Query(question["query"], project, day_after(haystack), budget=budget, for_block=True)
                found = services.backend.searcher.candidates(query)
                rows = await services.db.read(table.by_ids, ids := found.rows["id"].tolist())
                events = np.array([rows[memory]["event"] for memory in ids], str)
                cases.append(Case(project_of(haystack), question, found, events))
    return cases


def rank_examples(case):
    """With the encoder there is a second, for the time in which a third of the memories still await their vectors."""
    if case.question["evidence"]:
        yield _rank_example(case, case.found)
        if case.found.meanings:
            rows = case.found.rows.copy()
            rows["has_vector"] &= rows["day"] % 3 > 0
            yield _rank_example(case, replace(case.found, rows=rows))


def _rank_example(case, found):
    """A message counts by its closest passage. An outdated value counts neither way, as it leads to the current one."""
    close, labels = Closeness(found), np.zeros(len(found), np.bool_)
    for event in set(case.question["evidence"]).intersection(case.events):
        labels[np.argmax(np.where(case.events == event, close.words + close.sentence_meaning, -np.inf))] = True
    used = tied_to_the_query(found, close) & (labels | ~case.among("evidence", "stale"))
    return Example(case.project, rows_of(rank_features(found, close), used), labels[used])


def inject_examples(case, scorer):
    """The best evidence for a prompt that has some, and the best matches for one that has none."""
    scored = Scored(case.found, scorer["rank"])
    best, helps = best_first(scored.scores, scored.shown)[:_JUDGED], case.among("evidence", "stale")
    used, cost = best[helps[best]][:1], 1
    if not case.question["evidence"]:
        used, cost = best[:_UNHELPFUL_ROWS], _COST_FOR_A_CHORE if case.question["kind"] == "chore" else _COST
    if len(used):
        yield Example(case.project, rows_of(inject_features(scored, scorer["inject"]), used), helps[used], cost)


def count(counts, case, scorer, **ranking):
    """As `benchmarks.quality` does through a daemon, but with no budget of characters and no second wording."""
    ranked = rank(case.found, scorer, **ranking)
    if case.question["evidence"]:
        count_search(counts, case.question, [case.events[one.position] for one in ranked])
    given = [case.events[one.position] for one in ranked if one.relevance >= WORTH_INJECTING]
    count_block(
        counts, case.question, [] if is_trivial(case.question["query"]) else given[: ContextSettings().max_matches]
    )
