"""Gather a workspace's candidates for a question, by words, names and meaning, with the evidence for each."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from recalld.kb.index import Index
from recalld.kb.name_match import NameMatch
from recalld.kb.question import asked_names, readings, word_pairs
from recalld.kb.reports import CitedPassage
from recalld.kb.word_match import WordMatch, share
from recalld.language.prompts import aims_of
from recalld.language.terms import is_cjk
from recalld.ranking.scorer import Scorer
from recalld.ranking.workspace import Confidence, Evidence, Meanings, confidence, ordered
from recalld.search.encoder import Floats
from recalld.search.lookup import positions_of
from recalld.search.synonyms import Variant
from recalld.search.vectors import closeness, cosines

_BY_WORDS, _BY_MEANING, _BY_NAME = 60, 30, 20
_LONG_RUN = 5


class Candidates:
    """The passages that may answer one question, in order of id."""

    def __init__(
        self,
        index: Index,
        question: str,
        variants: Sequence[Variant],
        vector: Callable[[], Floats] | None,
        usual_cosine: float,
    ) -> None:
        """`vector` is called late, so that the encoder can work meanwhile."""
        search, read, chinese = index.keywords(), readings(question), is_cjk(question)
        matches = [WordMatch(search, reading, variants) for reading in read]
        matches = matches[:1] if matches[-1].terms == matches[0].terms else matches
        unspaced = [not one.terms[0].isascii() or len(one.terms) > 1 for one in read[-1]] if chinese else []
        names = NameMatch(search, asked_names(question), float(matches[-1].rarities[np.flatnonzero(unspaced)].sum()))
        found = [match.best[0][:_BY_WORDS] for match in matches]
        if sought := names.weights():
            found.append(search.best(matches[-1].weights | sought, _BY_NAME)[0])
        embedded, nearness = found[0][:0], np.zeros(0, np.float32)
        if vector:
            for match in matches:
                search.prepare(list(match.weights))
            embedded, matrix = index.vectors()
            nearness = closeness(cosines(vector(), matrix), usual_cosine)
            found.append(embedded[np.argpartition(-nearness, min(_BY_MEANING, len(nearness) - 1))[:_BY_MEANING]])
        self.ids = np.unique(np.concatenate(found))
        by_id = index.store.passages(self.ids.tolist())
        self.passages = [by_id[id] for id in self.ids.tolist()]
        paths = [passage.path for passage in self.passages]
        files = np.cumsum([0, *map(str.__ne__, paths, paths[1:])])[: len(paths)]  # A file's passages are in a row.
        by_reading = [self._word_features(match, files) for match in matches]
        best = np.argmax([features["cover"] for features, _ in by_reading], axis=0)
        self._stand_ins = by_reading[0][1]
        self.evidence = Evidence(
            files=files,
            kinds=np.array([passage.kind for passage in self.passages]),
            aims=aims_of(question),
            words={name: np.choose(best, [one[name] for one, _ in by_reading]) for name in by_reading[0][0]}
            | self._phrase_features(word_pairs(question)),
            names=names.features(self.passages, self.ids),
            translated=np.array([is_cjk(passage.text) != chinese for passage in self.passages], np.bool_),
            chinese=chinese,
            known=max(match.known() for match in matches),
            missing_names=names.missing(),
            size=index.size,
            meanings=self._meanings(embedded, nearness) if len(embedded) else None,
        )

    def cited(self, scorer: Scorer, limit: int) -> tuple[Confidence, list[CitedPassage]]:
        if (verdict := confidence(scorer, self.evidence)) == "none":
            return verdict, []
        return verdict, [self._cited(at, score) for at, score in ordered(scorer, self.evidence)[:limit]]

    def _cited(self, at: int, score: float) -> CitedPassage:
        return CitedPassage(**self.passages[at]._asdict(), score=round(score, 3), via_synonyms=self._stand_ins[at])

    def _word_features(
        self, match: WordMatch, files: NDArray[np.int64]
    ) -> tuple[dict[str, NDArray[np.float64]], list[list[str]]]:
        """With the synonyms that each passage rests on."""
        own, widened, stand_ins = match.held(self.ids)
        in_file = np.zeros_like(widened)
        np.logical_or.at(in_file, files, widened)
        places = {place for passage in self.passages for place in (passage.path, passage.heading)}
        in_place = {place: match.share_in(place) for place in places}
        features = {
            "keywords": match.scores(self.ids),
            "cover": (share(own, match.rarities) + share(widened, match.rarities)) / 2,
            "cover.words": share(widened, match.words),
            "matched": np.log1p(widened @ match.words),
            "cover.file": share(in_file, match.rarities)[files],
            "heading": np.array([in_place[passage.heading] for passage in self.passages]),
            "path": np.array([in_place[passage.path] for passage in self.passages]),
        }
        self_reliant = share(own, match.words) > 0.5
        return features, [[] if alone else some for alone, some in zip(self_reliant, stand_ins, strict=True)]

    def _phrase_features(self, pairs: Sequence[str]) -> dict[str, NDArray[np.float64]]:
        shares, runs = np.zeros((2, len(self.passages)))
        for at, passage in enumerate(self.passages if pairs else ()):
            held = list(map(passage.text.lower().__contains__, pairs))
            if any(held):
                shares[at] = sum(held) / max(len(pairs), 2)
                runs[at] = max(len(list(run)) for is_held, run in groupby(held) if is_held)
        return {"pairs": shares, "run": np.clip((runs - 1) / (_LONG_RUN - 1), 0, 1)}

    def _meanings(self, embedded: NDArray[np.int64], nearness: Floats) -> Meanings:
        own = np.full(len(self.ids), np.nan)
        at, known = positions_of(self.ids, embedded)
        own[at] = nearness[known]
        return Meanings(own, float(nearness.mean()))
