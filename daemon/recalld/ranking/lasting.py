"""Weigh how surely a message states something lasting, with the `lasting` head."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from recalld.language import terms, word_lists
from recalld.language.lists import COLONS
from recalld.language.message_kinds import awaits_answer, is_bulk
from recalld.language.passages import sentences
from recalld.language.quoting import LONGEST_QUOTE_BYTES, Sentence, prose_of, quote_of, with_neighbours
from recalld.language.rule_markers import MARKERS, RuleKind, markers_in
from recalld.ranking.scorer import SCORER, Features

ClaimAuthor = Literal["user", "assistant", "request"]

_HEAD = SCORER["lasting"]
LASTING = _HEAD.bars["lasting"]
"""The weight from which a claim may become an observation. A lighter one can still replace an older claim."""
READING_VERSION = word_lists.version_of(4, terms.VERSION, word_lists.VERSION, _HEAD)
"""Stored text is read again when this changes. Raise the number when code changes a text's form or claim."""

_SHORTEST_QUOTE_BYTES = 12
_CONCRETE = re.compile(r"`[^`]+`|[A-Za-z][_/.][A-Za-z]|[a-z][A-Z]| --?[a-z]")
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?"


def _either(english: str, chinese: str) -> re.Pattern[str]:
    """For lower-cased text. White space in the patterns is layout, and `_` stands for a space."""
    english, chinese = ("".join(pattern.split()).replace("_", " ") for pattern in (english, chinese))
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}")


CHANGE = _either(
    r"""no_longer | any_?more | instead | as_of
    | (?:chang|switch|mov|replac|renam|rais|lower|migrat|updat|increas|reduc)(?:e|e?d|ing)? | bump(?:ed)? | cap
    | drop(?:ped)? | (?:is|are|we'?re)_(?:out|off|gone) | deprecated | retired | archived | scratch_that
    | actually | correction """,
    r"改[成为到用回下]|换[成掉到用]|调[到成整为]|[提降升给涨缩][到至]|迁[到移]|不用了|不再|别再|取消|废弃|作废|更正|最新",
)
# These open a change as often as they open one more rule.
FROM_NOW = _either(r"now | going_forward | from_here_on", r"现在|以后|今后")
VALUE = _either(
    rf"(?<![-#\d])[a-z]{{0,2}}\d+[a-z]{{0,8}} | {_WEEKDAY} | \#[a-z]+", r"(?<![-#\d])\d|[周期][一二三四五六日天末]|“"
)

_CUE_WORDS = re.compile(
    r"\b(?:always|never|must|only|every|use[sd]?|using|now|instead|rule|up|out|off|go|decided|(?:switch|chang|mov|updat)e?d?)\b"
    r"|以后|今后|现在|必须|一律|统一|所有|不要|直接|注意|决定|约定|使用|改[成为用]|换成",
    re.IGNORECASE | re.ASCII,
)


def change_of(plain: str) -> int:
    return STATED if CHANGE.search(plain) else HINTED if FROM_NOW.search(plain) else 0


def gives_a_value(plain: str) -> bool:
    return bool(VALUE.search(plain))


HINTED, STATED = 1, 2


@dataclass(frozen=True)
class Claim:
    """The part of a fact that may be lasting."""

    quote: str
    """Verbatim."""
    kind: RuleKind
    weight: float
    change: int
    """How plainly it is worded as a change: 0, HINTED or STATED."""
    features: Features = field(compare=False)


def claim_of(text: str, author: ClaimAuthor) -> Claim | None:
    """The text's best claim, if that is worth keeping or may replace another."""
    if (claim := best_claim(text, author)) is None:
        return None
    valued = claim.features["gives_a_value"]
    if author == "assistant":
        may_replace = claim.change and valued and claim.weight >= _HEAD.bars["agent_may_replace"]
    else:
        may_replace = claim.change or valued
    return claim if claim.weight >= _HEAD.bars["worth_keeping"] or may_replace else None


def best_claim(text: str, author: ClaimAuthor) -> Claim | None:
    """The claim around the sentence with the weightiest markers, however light. None if nothing can be quoted."""
    if not (prose := prose_of(text)):
        return None
    weights = [_weight(sentence.markers) for sentence in prose]
    best = weights.index(max(weights))
    supporting = [weight >= _HEAD.bars["supporting"] for weight in weights]
    chosen = with_neighbours(text, prose, best, supporting, all_if_short=author == "request")
    quote = quote_of(text, chosen)
    if not _SHORTEST_QUOTE_BYTES <= len(quote.encode()) <= LONGEST_QUOTE_BYTES * (2 if author == "request" else 1):
        return None
    own, plain = prose[best].markers, " ".join(sentence.plain for sentence in prose)
    others = {name for sentence in prose for name in sentence.markers if _HEAD.weights[name] > 0}.difference(own)
    binds = any(_HEAD.weights[name] >= _HEAD.bars["rule"] for name in own)
    change, valued = change_of(plain), gives_a_value(plain)
    features = dict.fromkeys(own, 1) | {
        # A rule is often followed by its ban or its reason.
        "other_sentences": min(_weight(sorted(others)), _HEAD.bars["most_from_other_sentences"]),
        "by_user": author == "user",
        "on_request": author == "request",
        "agent_names_code": author == "assistant" and binds and bool(_CONCRETE.search(quote)),
        # Figures go stale first, and recall finds them by their name. So one counts mostly where it is a change.
        "gives_a_value": valued,
        "changes_a_value": author != "assistant" and valued and bool(change),
        "announces_what_it_lacks": quote.endswith(COLONS),
    }
    return Claim(quote, _kind(chosen), _HEAD.score(features), change, features)


def rules_among(texts: Iterable[str], between: Callable[[], None] = lambda: None) -> set[str]:
    """Those with a sentence that is worded as a rule. Apart from `form_of`, being too slow for a transaction."""
    rules = set()
    for text in texts:
        between()
        stated = () if is_bulk(text) else (one for one in sentences(text.lower()) if not awaits_answer(one))
        if any(_weight(markers_in(sentence)) >= _HEAD.bars["rule"] for sentence in stated):
            rules.add(text)
    return rules


def subject_of(text: str) -> frozenset[str]:
    """Its terms, without the words that only mark it as a rule or a change."""
    bare = _CUE_WORDS.sub(" ", text)
    return frozenset(term for term, weight in terms.query_terms(bare).items() if weight == 1)


def _weight(markers: Iterable[str]) -> float:
    return float(_HEAD.score(dict.fromkeys(markers, 1)))


def _kind(chosen: Sequence[Sentence]) -> RuleKind:
    """What has no marker of a rule states a choice or a value."""
    weights: defaultdict[RuleKind, float] = defaultdict(float, {"decision": _HEAD.bars["decision_by_default"]})
    for name in (name for sentence in chosen for name in sentence.markers):
        if kind := MARKERS[name]:
            weights[kind] += _HEAD.weights[name]
    return max(weights, key=weights.__getitem__)
