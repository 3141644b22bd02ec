"""Pick the memories worth scoring for a query: the best by keywords, meaning and date, and their neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recalld.backends.embedded.index.columns import ProjectColumns
from recalld.memory.types import Query
from recalld.ranking.candidates import FORMS, TYPES, Flags, Positions, Rows, code_of
from recalld.ranking.query import ParsedQuery, parse
from recalld.search.encoder import Floats, unit
from recalld.search.keywords import KeywordIndex, Search
from recalld.search.vectors import Quantised, cosines, restore

_SEEDS = 20
_SEEDS_TO_RERANK = 40
_THREAD_SEEDS = 8
_THREAD_CANDIDATES = 256
_FILE_SEEDS = 80
_HITS_TO_NARROW = 20_000
_SMALL_TIER = 150
_DAYS_TOLD_LATER = 7
_NEAR, _OUTER = 1, 2


@dataclass(frozen=True)
class KeywordHits:
    """The ids of a query's best matches by keywords, and all else that can be known before its meaning is."""

    ids: NDArray[np.int64]
    parsed: ParsedQuery
    search: Search
    tiers: Sequence[ProjectColumns]


def keyword_hits(
    query: Query, tiers: Sequence[ProjectColumns], index: KeywordIndex, synonyms: Mapping[str, float]
) -> KeywordHits:
    search = index.search({part: size for tier in tiers for part, size in tier.collections(query.types).items()})
    parsed = parse(query.text, query.as_of.date(), [name for tier in tiers for name in tier.speakers], synonyms, search)
    count = _HITS_TO_NARROW if query.is_narrowed else _seed_count(query)
    ids, _ = search.best(dict(zip(parsed.terms, parsed.shares.tolist(), strict=True)), count)
    return KeywordHits(ids, parsed, search, tiers)


def gather(
    query: Query, hits: KeywordHits, direction: Floats | None = None, centre: Floats | None = None
) -> tuple[Rows, Flags, Quantised]:
    """The candidates' rows, which of them may be results, and their vectors. `direction` is from the centre."""
    parts = []
    for tier in [tier for tier in hits.tiers if len(tier.ids)] or hits.tiers:
        allowed = np.array([False, *(name in query.types for name in TYPES)]).take(tier.kinds)
        of_files = np.isin(tier.rows["turn"], [*map(code_of, query.file_turns)]) if query.file_turns else False
        if query.is_narrowed:
            epochs = tier.rows["epoch"]
            allowed &= (epochs >= query.since) & (epochs <= query.until) & (of_files | (not query.only_file_turns))
        seeds = _seeds(tier, allowed, hits, direction, centre, _seed_count(query))
        if query.file_turns:
            seeds = np.concatenate([seeds, np.flatnonzero(allowed & of_files)[-_FILE_SEEDS:]])
        beside_seeds = _neighbours(tier, seeds)
        steps = np.zeros(len(allowed), np.uint8)
        steps[_neighbours(tier, beside_seeds)] = _OUTER
        steps[beside_seeds] = steps[seeds] = _NEAR
        around = (steps > 0).nonzero()[0]
        around = around[tier.kinds[around] > 0]
        rows = tier.rows.take(around)  # For records, far quicker than indexing.
        eligible = allowed[around] & ((steps[around] == _NEAR) | (rows["form"] == FORMS["reply"]))
        parts.append((rows, eligible, tier.vectors.take(around, axis=0)))
    if len(parts) == 1:
        return parts[0]
    rows, eligible, stored = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows["id"])
    return rows.take(order), eligible[order], stored[order]


def _seed_count(query: Query) -> int:
    return max(_SEEDS_TO_RERANK if query.budget == "high" else _SEEDS, query.limit * 2)


def _seeds(
    tier: ProjectColumns, allowed: Flags, hits: KeywordHits, direction: Floats | None, centre: Floats | None, count: int
) -> Positions:
    if np.count_nonzero(allowed) <= _SMALL_TIER:
        return np.flatnonzero(allowed)
    by_words = tier.positions(hits.ids)
    by_words = by_words[allowed[by_words]][:count] if len(by_words) > count else by_words
    seeds = [by_words]
    closeness = np.zeros(len(allowed), np.float32) if direction is None else cosines(direction, tier.vectors)
    closeness[~allowed] = -np.inf
    if centre is not None:
        close = _top(closeness, max(count, _THREAD_CANDIDATES))
        best = np.concatenate([by_words[:1], close[:1]])
        seeds += [close[:count], _later_and_alike(tier, best, close, closeness, centre)]
    for period in hits.parsed.periods[:3]:
        first, last, days = period.first.toordinal(), period.last.toordinal() + _DAYS_TOLD_LATER, tier.rows["day"]
        within = np.flatnonzero((days >= first) & (days <= last))
        seeds.append(within[_top(closeness[within], count // 2)])
    return np.concatenate(seeds)


def _later_and_alike(
    tier: ProjectColumns, best: Positions, close: Positions, closeness: Floats, centre: Floats
) -> Positions:
    """An update may share little with the query and much with what it replaces."""
    later = close[close > best.min()]
    thread = unit(restore(tier.vectors[best]).mean(axis=0) - centre)
    fit = cosines(thread, tier.vectors.take(later, axis=0)) + closeness[later]
    return np.asarray(later[_top(fit, _THREAD_SEEDS)], np.intp)


def _top(values: Floats, count: int) -> Positions:
    top = values.argpartition(-count)[-count:] if len(values) > count else np.arange(len(values))
    return np.asarray(top[(-values[top]).argsort()])


def _neighbours(tier: ProjectColumns, at: Positions) -> Positions:
    rows = tier.rows.take(at)
    return tier.positions(np.concatenate([rows["previous"], rows["following"]]))
