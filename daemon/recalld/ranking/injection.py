"""The gate: whether memory helps with a prompt, and which matches do. Unlike a score, it can say that none fits."""

import math
from dataclasses import dataclass

import numpy as np

from recalld.language.rarity import rarity
from recalld.language.turn_cues import has_cue
from recalld.memory.types import Unhelpful
from recalld.ranking.candidates import NOWHERE, Positions, Scores, beside
from recalld.ranking.common_terms import telling
from recalld.ranking.scorer import Features, Head, Scorer
from recalld.ranking.scoring import Scored
from recalld.ranking.unhelpful import unhelpful_among

TURNS_JUDGED = 3
_TURNS_OF_NAMED_FILES = 2
_CROWD = slice(5, 25)
_MOST_TELLING_WORDS = 12
_STATEMENT_BYTES = 160
_HALF_GROWN, _LARGE, _LARGEST_FITTED = 100, 1000, 10_000  # Memories.


@dataclass(frozen=True)
class Judged:
    """What the gate says of each candidate."""

    odds: Scores
    """Log-odds: above 0 for what is worth injecting, and minus infinity for what never is."""
    reasons: dict[str, Scores]
    """The parts of the odds."""
    unhelpful: dict[int, Unhelpful]
    """By position."""
    of_named_files: Positions
    """The best turns that edited a file that the query names."""


class Evidence:
    """What the gate weighs: each candidate's features, and the best turns that could be given."""

    def __init__(self, scored: Scored, scorer: Scorer) -> None:
        found = scored.found
        self.unhelpful = unhelpful_among(scored, scorer)
        self.may_help = scored.shown & ~found.is_form("filler")
        self.may_help[list(self.unhelpful)] = False
        self.best: Positions = scored.best_of_each_turn(self.may_help)[:TURNS_JUDGED]
        by_meaning = found.has_vector[self.best].any()
        self.head_name = "inject" + ".hindsight" * found.from_a_server + ".keywords" * (not by_meaning)
        self.features: Features = {**_features(scored, scorer), **_stated_facts(scored, self.best)}

    def of_the_prompt(self) -> Features:
        """One row: the most that any of the best turns has of each feature."""
        return {name: values[self.best].max() if np.ndim(values) else values for name, values in self.features.items()}


def judge(scored: Scored, scorer: Scorer) -> Judged:
    found, evidence = scored.found, Evidence(scored, scorer)
    head, best = scorer[evidence.head_name], evidence.best
    reasons = {name: np.broadcast_to(part, len(found)) for name, part in head.parts(evidence.features).items()}
    own: Scores = sum(reasons.values(), np.zeros(len(found)))
    odds = _beside_the_best(scored, own, evidence, head, scorer) if len(best) else own.copy()
    replies = found.is_form("reply") & (found.previous != NOWHERE)
    odds[replies] = np.maximum(odds, odds[found.previous])[replies]
    reasons["other_matches"] = odds - own
    if found.from_a_server:  # Its few results cannot tell a rare word from a common one, so one word is no proof.
        shared = np.vecdot(found.held, [found.parsed.matched_amounts[term] for term in found.parsed.terms])
        odds[~found.has_vector & (shared < scorer["inject"].bars["fewest_words_from_a_server"])] = -np.inf
    of_files = _best_of_named_files(scored, evidence)
    if len(of_files):
        odds[of_files] = np.where(np.isfinite(odds[of_files]), odds[of_files], own[of_files])
        reasons["named_file"] = np.zeros(len(found))
        reasons["named_file"][of_files] = np.maximum(scorer["inject"].bars["named_file"] - odds[of_files], 0)
        odds += reasons["named_file"]
    pasted_bulk = found.is_form("bulk") & ~found.by_the_agent
    pasted_bulk[best[:1]] = False  # A log is worth its room only as the very best match.
    odds[found.is_form("filler") | pasted_bulk] = -np.inf
    odds[list(evidence.unhelpful)] = -np.inf
    return Judged(odds, reasons, evidence.unhelpful, of_files)


def _best_of_named_files(scored: Scored, evidence: Evidence) -> Positions:
    """A turn that edited a file is about it, whatever its words."""
    found = scored.found
    if not found.query.file_turns or found.query.only_file_turns:
        return np.zeros(0, np.intp)
    telling_parts = evidence.may_help & found.edits_a_named_file & ~(found.is_form("bulk") & ~found.by_the_agent)
    return scored.best_of_each_turn(telling_parts)[:_TURNS_OF_NAMED_FILES]


def _beside_the_best(scored: Scored, own: Scores, evidence: Evidence, head: Head, scorer: Scorer) -> Scores:
    """Once the subject is known to be in memory, a match that is nearly as good as the best needs less proof, and a
    far weaker one more.
    """
    gate, first = head.score(evidence.of_the_prompt()), evidence.best[0]
    bars = scorer["inject"].bars
    within_the_gap = bars["companion_gap"] - (scored.scores[first] - scored.scores)
    as_a_companion = np.minimum(within_the_gap, own + bars["companion_lift"])
    by_itself = own - bars["more_proof"] + bars["far_behind"] * np.minimum(within_the_gap, 0)
    odds: Scores = np.minimum(gate, np.maximum(by_itself, as_a_companion))
    odds[first] = gate
    return odds


def _features(scored: Scored, scorer: Scorer) -> Features:
    """None is the prompt's length or its question mark, which would pass any long prompt and any question."""
    found, close, bars = scored.found, scored.close, scorer["inject"].bars
    asked, counts = found.parsed, found.counts
    subject, matched = telling(asked.amounts, scorer), telling(asked.matched_amounts, scorer)
    whole, unheard = sum(subject.values()), sum(amount for term, amount in subject.items() if term not in matched)
    rarities = np.array([rarity(counts.frequency(term), counts.size) for term in asked.terms]) / rarity(1, counts.size)
    worth = np.array([matched[term] for term in asked.terms])
    in_turn = found.held | beside(found.held, found.partner)
    day_asked_for = close.dated * asked.about_dates_alone
    fit = np.maximum(close.turn_meaning / bars["ample_meaning"], close.turn_words / bars["ample_words"])
    on_subject = np.minimum(np.maximum(fit, day_asked_for), 1) ** 2
    # Who said a thing, and when, picks among what fits. It makes nothing fit, unless only a date was asked for.
    scores = scored.scores - (1 - on_subject) * (scored.parts["dates.named"] + scored.parts["speaker.named"])
    share = np.minimum(np.vecdot(in_turn, worth) / (whole + 0.5), 1)
    grown = counts.size / (counts.size + _HALF_GROWN)
    return {
        "lead": scores - _crowd(scored, scores, bars["usual_score"]),
        "meaning": close.turn_meaning,
        "meaning_of_a_subject": close.turn_meaning * math.log1p(min(whole, _MOST_TELLING_WORDS)),
        "shared_words": np.log1p(np.vecdot(in_turn, worth * rarities)),
        "share_of_subject": share,
        "answers_a_question": share * asked.seeks_an_answer,
        "day_asked_for": day_asked_for,
        "like_this_project": found.meanings.affinity if found.meanings else 0,
        "unheard_words": math.log1p(unheard) * grown,
        "unheard_share": unheard / (whole + 0.5),
        "store_size.grown": grown,
        "store_size.large": math.log1p(min(counts.size, _LARGEST_FITTED) / _LARGE),
        "prior": 1,
    }


def _stated_facts(scored: Scored, best: Positions) -> Features:
    """How the project does a thing helps even with a prompt of common words, such as "run the tests"."""
    found, close = scored.found, scored.close
    states = found.is_form("rule") & ~found.by_the_agent
    short = best[(~found.by_the_agent & ~found.rows["asks"] & (found.rows["bytes"] <= _STATEMENT_BYTES))[best]].tolist()
    for at, text in zip(short, found.texts_at(short), strict=True):
        states[at] |= has_cue("states_a_fact", text)
    # Squared, since half of a two-word prompt is no match.
    return {"states_a_fact.words": close.words**2 * states, "states_a_fact.meaning": close.meaning * states}


def _crowd(scored: Scored, scores: Scores, usual: float) -> float:
    """What close but unremarkable turns reach. It rises with the store, and `usual` fills in while that is small."""
    others, wanted = scores[scored.best_of_each_turn(scored.fitting)[_CROWD]], _CROWD.stop - _CROWD.start
    return float(others.sum() + usual * (wanted - len(others))) / wanted
