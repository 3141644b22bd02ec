"""Weigh how surely a message states something lasting, with the `lasting` head."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from recalld.language import terms, word_lists
from recalld.language.change import change_of, without_change_words
from recalld.language.figures import gives_a_value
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
_RULE_WORDS = re.compile(word_lists.pattern("rule_word"), re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Claim:
    """The part of a fact that may be lasting."""

    quote: str
    """Verbatim."""
    kind: RuleKind
    weight: float
    change: int
    """As `change_of` grades it."""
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
    bare = _RULE_WORDS.sub(" ", without_change_words(text))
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
