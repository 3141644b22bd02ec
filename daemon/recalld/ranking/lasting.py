"""Find the part of a message that states something lasting, and weigh how surely it does."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from recalld.language import rule_markers
from recalld.language.code import Code
from recalld.language.message_kinds import asks
from recalld.language.rule_markers import RuleKind
from recalld.language.terms import query_terms
from recalld.memory.markdown import BAN, BULLET, is_label

ClaimAuthor = Literal["user", "assistant", "request"]

LASTING = 3.5
"""The weight from which a claim may become an observation. A lighter one can still replace an older claim."""

HINTED, STATED = 1, 2

# A person's word counts for more than the agent's, and a fact that was kept on request is lasting as a rule.
_STANDING: dict[ClaimAuthor, float] = {"assistant": 0, "user": 1.5, "request": 4}
_QUOTE_BYTES = 200
_LONGEST_QUOTE_BYTES = 330
_SHORTEST_QUOTE_BYTES = 12
_BARE_BYTES = 36  # A shorter sentence says too little alone.
_SUPPORTING = 1.5
_WORTH_KEEPING = 2
_BINDING = {cue for cue in rule_markers.CUES if cue.weight >= 2}
_CUE_WORDS = re.compile(
    r"\b(?:always|never|must|only|every|use[sd]?|using|now|instead|rule|up|out|off|go|decided|(?:switch|chang|mov|updat)e?d?)\b"
    r"|以后|今后|现在|必须|一律|统一|所有|不要|直接|注意|决定|约定|使用|改[成为用]|换成",
    re.IGNORECASE | re.ASCII,
)
# A mark in backticks, or after a space as in `find . -delete`, ends nothing.
_SENTENCE = re.compile(
    r"(?:`[^`\n]++`| [.!]++(?= [^A-Z])|[^.!?。！？\n]"
    r"|[.!?](?=[^\s.!?])|(?<=e\.g)\.|(?<=i\.e)\.|\.(?=\.))+[.!?。！？]*"
)
_MARKER = re.compile(r"\s*(?:(?:[-*•]|\d+[.)、])\s+)?")
_NOT_PROSE = re.compile(
    r"^(?:\s{4}|\t|\s*(?:[>|$]|#+ |//|--))|[{};(\[]\s*$| = |^\W*\d\d[-:/\d]{4}|(?:Error|Exception): "
)
_CONCRETE = re.compile(r"`[^`]+`|[A-Za-z][_/.][A-Za-z]|[a-z][A-Z]| --?[a-z]")
_LITERAL = re.compile(r"`[^`]*`|\"[^\"]*\"|(?<=“)[^”]*")


@dataclass(frozen=True)
class Claim:
    quote: str
    """Verbatim."""
    kind: RuleKind
    weight: float
    change: int
    """How plainly it is worded as a change: 0, HINTED or STATED."""


@dataclass(frozen=True)
class _Sentence:
    start: int
    stop: int
    plain: str
    """In lower case, and without what it only quotes."""
    found: tuple[rule_markers.Cue, ...]

    @property
    def weight(self) -> float:
        return sum(cue.weight for cue in self.found)


def claim_of(text: str, author: ClaimAuthor) -> Claim | None:
    sentences = list(_sentences(text))
    if sentences and sentences[-1].plain.endswith((":", "：")) and text.rstrip().endswith((":", "：")):
        sentences.pop()  # What it announces is in the next passage.
    if not sentences:
        return None
    best = max(range(len(sentences)), key=lambda at: sentences[at].weight)
    chosen = _with_support(text, sentences, best, author)
    quote = _whole(text, chosen[0].start, chosen[-1].stop)
    if not _SHORTEST_QUOTE_BYTES <= len(quote.encode()) <= _LONGEST_QUOTE_BYTES * (2 if author == "request" else 1):
        return None
    # What the other sentences add counts by half: a rule is often followed by its ban or its reason.
    own = set(sentences[best].found)
    others = {cue for sentence in sentences for cue in sentence.found if cue.weight > 0} - own
    weight = sentences[best].weight + min(sum(cue.weight for cue in others) / 2, 1.5) + _STANDING[author]
    plain = " ".join(sentence.plain for sentence in sentences)
    change = STATED if rule_markers.CHANGE.search(plain) else HINTED if rule_markers.FROM_NOW.search(plain) else 0
    valued = bool(rule_markers.VALUE.search(plain))
    if author == "assistant":
        weight += bool(own & _BINDING and _CONCRETE.search(quote))
    elif valued and change:
        weight += 2  # A figure alone earns nothing: figures go stale first, and recall finds them by their name.
    weight -= 2 * quote.endswith((":", "："))  # What it announces is not in it.
    may_replace = (change and valued and weight >= 0) if author == "assistant" else (change or valued)
    return Claim(quote, _kind(chosen), weight, change) if weight >= _WORTH_KEEPING or may_replace else None


def subject_of(text: str) -> frozenset[str]:
    """Its terms, without the words that only mark it as a rule or a change."""
    bare = _CUE_WORDS.sub(" ", text)
    return frozenset(term for term, weight in query_terms(bare).items() if weight == 1)


def _sentences(text: str) -> Iterator[_Sentence]:
    """Statements in prose: no question, code, log or quoted mail."""
    fenced, offset = False, 0
    for line in text.splitlines(keepends=True):
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif not fenced and not _NOT_PROSE.search(line):
            marker = _MARKER.match(line)
            for found in _SENTENCE.finditer(line, marker.end() if marker else 0):
                if (sentence := found[0].strip()) and not asks(sentence):
                    start = offset + found.start() + found[0].index(sentence)
                    plain = _LITERAL.sub("x", sentence).lower().replace("’", "'")
                    marks = tuple(cue for cue in rule_markers.CUES if cue.pattern.search(plain))
                    yield _Sentence(start, start + len(sentence), plain, marks)
        offset += len(line)


def _whole(text: str, start: int, stop: int) -> str:
    """A part of the text with the rest of a command that it holds, the code that it announces, and its "Never:"."""
    code = Code(text)
    announces = text[start:stop].endswith((":", "："))
    start, stop = (code.commands.around(start) or (start,))[0], (code.commands.around(stop) or (stop,))[-1]
    if announces:
        below = len(text) - len(text[stop:].lstrip())
        if (block := code.blocks.around(below + 1)) and len(text[start : block[1]].encode()) <= _LONGEST_QUOTE_BYTES:
            stop = block[1]
    *above, own = text[:start].split("\n")
    if BULLET.match(own + "x"):
        lead_in = next((line for line in reversed(above) if _leads_a_list(line)), "")
        if BAN.search(lead_in) and (is_label(lead_in.strip()) or lead_in.startswith("#")):
            start = text.rindex(lead_in + "\n", 0, start)
    return text[start:stop]


def _leads_a_list(line: str) -> bool:
    if BULLET.match(line):
        return line.rstrip().endswith((":", "："))
    return bool(line) and not line[0].isspace()


def _with_support(text: str, sentences: Sequence[_Sentence], best: int, author: ClaimAuthor) -> Sequence[_Sentence]:
    """The best sentence, and the neighbours that it needs or that say more of the same."""

    def fits(first: int, last: int, limit: int) -> bool:
        if first < 0 or last >= len(sentences):
            return False
        span = text[sentences[first].start : sentences[last].stop]
        return len(span.encode()) <= limit and "```" not in span

    if author == "request" and fits(0, len(sentences) - 1, _LONGEST_QUOTE_BYTES):
        return sentences
    first = last = best
    bare = len(sentences[best].plain.encode()) < _BARE_BYTES
    if (bare or rule_markers.LEANING.search(sentences[best].plain)) and fits(first - 1, last, _LONGEST_QUOTE_BYTES):
        first -= 1
    if sentences[last].plain.endswith((":", "：")) and fits(first, last + 1, _LONGEST_QUOTE_BYTES):
        last += 1
    while fits(first, last + 1, _QUOTE_BYTES) and (
        sentences[last + 1].weight >= _SUPPORTING or (bare and last == best)
    ):
        last += 1
    while fits(first - 1, last, _QUOTE_BYTES) and sentences[first - 1].weight >= _SUPPORTING:
        first -= 1
    return sentences[first : last + 1]


def _kind(sentences: Sequence[_Sentence]) -> RuleKind:
    """What has no mark of a rule states a choice or a value."""
    weights: Counter[RuleKind] = Counter({"decision": 1})
    for cue in (cue for sentence in sentences for cue in sentence.found):
        if cue.kind:
            weights[cue.kind] += int(cue.weight * 2)
    return weights.most_common(1)[0][0]
