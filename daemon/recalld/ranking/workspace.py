"""Score a workspace's passages, and decide how sure a search is that it has found anything.

No raw score means the same in two workspaces, so a feature is a part of the question or a closeness to it.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from recalld.ranking.scorer import Features, Scorer

RANK, FOUND, FOUND_BY_WORDS = "rank.workspace", "inject.workspace", "inject.workspace_by_words"

Confidence = Literal["sure", "weak", "none"]
NameRole = Literal["definition", "value", "entry", "quoted", "file"]
"""How a passage introduces a name: as a function or type, as a constant or key, as a heading or an item of a
reference, as a string in source, or as the name of its file."""
Column = NDArray[np.float64]

_TOP = 3
_RIVALS = 5
_DEFINING: tuple[NameRole, ...] = ("definition", "value", "file")
_SHARE_OF_A_SUBJECT = 0.5
_PLACE_OF_WORDS = 4
"""The lowest to which vectors can push the passage that words alone put first."""
_JUST_AHEAD = 0.01
_NAME_FEATURES = (
    *("definition.share", "value.marked", "file.share", "quoted.share"),
    *("name.spelling", "name.owner", "name.mentioned"),
)


@dataclass(frozen=True)
class Meanings:
    """How near passages are to the question: 0 as two ordinary texts are, 1 for the question itself."""

    own: Column
    """For each candidate, or NaN if it has no vector yet."""
    mean: float
    """Of the workspace."""


@dataclass(frozen=True)
class Evidence:
    """What is known of a search. An array has a row for each candidate."""

    files: NDArray[np.int64]
    """A number for each file, from 0."""
    kinds: NDArray[np.str_]
    aims: Mapping[str, bool]
    words: Mapping[str, Column]
    names: Mapping[str, Column]
    translated: NDArray[np.bool_]
    """Whether a passage is in another script than the question."""
    chinese: bool
    """Whether the question is."""
    known: float
    """The share of the question's words that the workspace has anywhere."""
    missing_names: float
    size: int
    """The workspace's, in passages."""
    meanings: Meanings | None


def passage_features(evidence: Evidence) -> Features:
    files, words, names, aims = evidence.files, evidence.words, evidence.names, evidence.aims
    guide, defines = evidence.kinds == "guide", np.maximum(names["definition.marked"], names["definition.share"])
    features: dict[str, Any] = {
        **{name: words[name] for name in ("keywords", "cover", "cover.words", "cover.file", "path", "pairs")},
        **{name: names[name] for name in _NAME_FEATURES},
        "definition.where": defines * aims["where"],
        "run.source": (evidence.kinds == "source") * words["run"],
        "guide": guide,
        "guide.how": guide * aims["how"],
        "guide.where": guide * aims["where"],
        "guide.named": guide * max(names["definition.marked"].max(), names["value.marked"].max()),
        **{kind: evidence.kinds == kind for kind in ("example", "other", "generated")},
        "test": (evidence.kinds == "test") * (not aims["tests"]),
        "history": (evidence.kinds == "history") * (not aims["history"]),
    }
    if evidence.meanings:
        meaning = _filled(evidence.meanings.own, evidence.meanings.mean)
        features |= {"meaning": meaning, "meaning.file": _best_in_file(files, meaning)}
    return features


def search_features(evidence: Evidence, scores: Column) -> Features:
    """Of the search as a whole, from its best passages."""
    top = np.argsort(-scores, kind="stable")[:_TOP]
    words, names = evidence.words, evidence.names

    def most(*columns: Column) -> float:
        return max(float(column[top].max()) for column in columns)

    _, firsts = np.unique(evidence.files, return_index=True)
    best, *rivals = sorted(_best_in_file(evidence.files, words["keywords"])[firsts].tolist(), reverse=True)
    lead, translated = best - sum(rivals[:_RIVALS]) / _RIVALS, float(evidence.translated[top].mean())
    # Chinese is matched by pairs of characters, so its shares are on another scale than those of words.
    native, size = evidence.chinese * (1 - translated), math.log(evidence.size) / 10
    features = {
        "prior": 1,
        "size": size,
        "chinese": evidence.chinese,
        "translated": translated,
        "known": evidence.known,
        "missing_names": evidence.missing_names,
        "lead": lead,
        **{name: most(words[name]) for name in ("cover.words", "cover.file", "matched", "heading", "run")},
        "name.marked": most(*(names[f"{role}.marked"] for role in ("definition", "value", "entry", "file"))),
        "name.mentioned": most(names["name.mentioned"]),
        "native.keywords": native * most(words["keywords"]),
        "native.known": native * evidence.known,
        "native.lead": native * lead,
        "native.size": native * size,
    }
    if evidence.meanings:
        meaning = _filled(evidence.meanings.own, evidence.meanings.mean)
        features |= {"meaning": float(meaning.max()), "native.meaning": native * most(meaning)}
    return features


def confidence(scorer: Scorer, evidence: Evidence) -> Confidence:
    """Vectors can add to what words alone found, and never take it back."""
    if not len(evidence.files):
        return "none"
    views = {FOUND_BY_WORDS: replace(evidence, meanings=None)} | ({FOUND: evidence} if evidence.meanings else {})
    verdict: Confidence = "weak" if _named(evidence).any() else "none"
    for name, view in views.items():
        features = search_features(view, scorer[RANK].score(passage_features(view)))
        odds = scorer[name].score(features)
        if odds >= scorer[name].bars["sure"] and features["cover.words"] >= scorer[name].bars["sure_cover"]:
            return "sure"
        verdict = "weak" if odds >= scorer[name].bars["weak"] else verdict
    return verdict


def ordered(scorer: Scorer, evidence: Evidence) -> list[tuple[int, float]]:
    """Rows with their scores, best first and without the weak tail. Further passages of one file give way."""
    rank, named = scorer[RANK], _named(evidence)
    scores = rank.score(passage_features(evidence))
    order, taken = np.argsort(-scores, kind="stable").tolist(), Counter[int]()
    for at in order:
        scores[at] -= rank.bars["each_repeat"] * taken[evidence.files[at]]
        taken[evidence.files[at]] += 1

    def lift(at: int, place: int) -> None:
        scores[at] = max(scores[at], np.sort(scores)[-place:][0] + _JUST_AHEAD)

    if evidence.meanings:
        by_words = rank.score(passage_features(replace(evidence, meanings=None)))
        lift(int(by_words.argmax()), _PLACE_OF_WORDS)
    if named.any():
        at = int(np.where(named, scores, -np.inf).argmax())
        # A name in a pasted error is not its subject, and whoever asks how to use a thing wants the guide first.
        is_subject = max(evidence.names[f"{role}.share"][at] for role in _DEFINING) >= _SHARE_OF_A_SUBJECT
        lift(at, 1 if is_subject and not evidence.aims["how"] else _TOP)
    kept = _introducing(evidence, *get_args(NameRole)) | (scores >= scores.max() - rank.bars["furthest_behind"])
    return [(at, float(scores[at])) for at in np.argsort(-scores, kind="stable").tolist() if kept[at]]


def _named(evidence: Evidence) -> NDArray[np.bool_]:
    """The passages that define what the question is about, or writes as code. Tests and other spellings come last."""
    named = _introducing(evidence, *_DEFINING) | (evidence.names["definition.share"] >= _SHARE_OF_A_SUBJECT)
    for preferred in (~np.isin(evidence.kinds, ("test", "generated")), evidence.names["name.spelling"] > 0):
        named = named & preferred if (named & preferred).any() else named
    return named


def _introducing(evidence: Evidence, *roles: NameRole) -> NDArray[np.bool_]:
    rows: NDArray[np.bool_] = np.any([evidence.names[f"{role}.marked"] == 1 for role in roles], axis=0)
    return rows


def _filled(meanings: Column, mean: float) -> Column:
    """A passage without a vector counts as its middling rival does."""
    known = meanings[~np.isnan(meanings)]
    return np.nan_to_num(meanings, nan=float(np.median(known)) if len(known) else mean)


def _best_in_file(files: NDArray[np.int64], values: Column) -> Column:
    best = np.full(files.max() + 1, -np.inf)
    np.maximum.at(best, files, values)
    return best[files]
