"""Judge whether a text still says what a correction took back.

It must give the old value, of the same subject. Where the subject may be another, the verdict is only `perhaps`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Literal

import regex

from recalld.language import word_lists
from recalld.language.acknowledgements import is_acknowledgement
from recalld.language.statements import Statement, Word, normalised, statements
from recalld.language.wording import abbreviates, negations

RestatementVerdict = Literal["only", "partly", "perhaps"]
"""It says that and nothing else; it says other things too; or it may be about something else."""

# Shares of the old statement's subject. With no new text to show which part was wrong, more of it must recur.
_LEAST = 0.25
_ENOUGH = 0.5
_ENOUGH_IF_RETRACTED = 0.65
_WORTH_A_LOOK = 0.6
_IDLE_WORDS = 1
_RARE_DIGITS = 4
_WORDS_IN_A_REPLY = 4
_DETERMINERS = frozenset(word_lists.words("determiners"))
_NARROWING = frozenset(word_lists.words("narrowing"))
_PREPOSITIONS = frozenset(word_lists.words("prepositions"))
_PARTICLE = word_lists.pattern("question_particle")
_ASKED = regex.compile(rf"(?<![^.!?。！？\n])[^.!?。！？\n]++(?:(?=[?？])|(?<={_PARTICLE}))")
_QUESTION_WORDS = regex.compile(f"{_PARTICLE}|{word_lists.pattern('yes_or_no')}")


class Text:
    """A text to be judged, which is parsed only if it holds an old value."""

    def __init__(self, text: str, question: str | None = None) -> None:
        self._text = _spelled_out(text, question)
        self._question = question or ""
        self.lowered_question = self._question.lower()
        self.lowered = normalised(self._text).lower()

    @cached_property
    def statements(self) -> list[Statement]:
        return statements(self._text)

    @cached_property
    def lead_ins(self) -> list[Statement]:
        """For each statement, the one before it."""
        return [*(statements(self._question) or [Statement(())])[-1:], *self.statements][: len(self.statements)]


@dataclass(frozen=True)
class _OldStatement:
    """One statement that no longer holds."""

    old: Statement
    values: tuple[tuple[Word, ...], ...]
    """What was wrong in it. A text gives a value if it has all the words of one of these."""
    new_values: frozenset[tuple[str, bool]] = frozenset()
    new_terms: frozenset[str] = frozenset()
    in_this_order: bool = False
    """The correction only reordered its words."""

    @cached_property
    def weight(self) -> float:
        return _weight(self.old.content.values())

    @property
    def is_specific(self) -> bool:
        """Its value is a figure or a name, which seldom recurs by chance."""
        return self.values[0][0].kind in ("figure", "name")

    def may_be_in(self, text: Text, in_reply: bool) -> bool:
        """A search for substrings, which nearly all unrelated texts fail."""
        values, subject = self._hints
        if not any(map(text.lowered.__contains__, values)):
            return False
        held = sum(weight for hint, weight in subject if hint in text.lowered or hint in text.lowered_question)
        return in_reply or held >= _LEAST * (self.weight - 1)

    def value_may_be_in(self, said: Statement) -> bool:
        """Two letters match an abbreviation too."""
        return not self._value_initials.isdisjoint(word.term[:2] for word in said.words)

    def verdict(self, said: Statement, lead_in: Statement, in_reply: bool) -> RestatementVerdict | None:
        said = _in_terms_of(self.old, said)
        held = [value for value in self.values if all((word.term, word.denied) in said.stances for word in value)]
        if not held or self._contradicted_by(said):
            return None
        subject = {term: word for term, word in self.old.content.items() if word not in held[0]}
        known = self._known
        foreign = _weight(word for term, word in said.content.items() if term not in known)
        stated: RestatementVerdict = "partly" if _says_more(said, known) else "only"
        topic = _topic(subject)
        if not topic <= said.content.keys():
            said = Statement((*_in_terms_of(self.old, lead_in).words, *said.words))
            if in_reply and self.is_specific and said.content.keys() <= known:
                return stated
        share = _share(subject, said)
        on_topic = topic <= said.content.keys() and (self.is_specific or foreign <= self.weight)
        enough = said.content.keys() <= known or (on_topic and share >= self._enough(held[0]))
        if share >= _LEAST and enough and not self._has_another_subject(said):
            return stated
        return "perhaps" if share >= _WORTH_A_LOOK else None

    def _enough(self, value: Sequence[Word]) -> float:
        if not self.new_terms:
            return _ENOUGH_IF_RETRACTED
        rare = value[0].kind == "figure" and len(value[0].term.rstrip("0")) >= _RARE_DIGITS
        return _LEAST if rare else _ENOUGH if self.is_specific else _WORTH_A_LOOK

    def _contradicted_by(self, said: Statement) -> bool:
        ours, theirs = ([word.term for word in one.words if word.term in self.old.content] for one in (self.old, said))
        denies = {term for term in theirs if (term, False) not in said.stances}
        return bool(
            self.new_values & said.stances
            or (denies and not any(word.denied for word in self.old.words))
            or (ours != theirs and (self.in_this_order or _swapped(self.old, said)))
            or (self.old.relations - said.relations - {"on", "and"} and said.relations - self.old.relations)
        )

    def _has_another_subject(self, said: Statement) -> bool:
        """Whether a word of its own stands where the old statement had another, or narrows the subject."""
        lost = [word for word in self.old.words if word.term not in said.content and word.kind != "relation"]
        own = [word for term, word in said.content.items() if term not in self._known]
        if {word.kind for word in lost} & {word.kind for word in own} & {"figure", "name"}:
            return True
        if {(word.before, word.after) for word in lost} & {(word.before, word.after) for word in own} - {("", "")}:
            return True
        units = [
            {after.term for one, after in _neighbours(text) if one.term in self._figures} for text in (self.old, said)
        ]
        if all(units) and units[0].isdisjoint(said.content):  # It counts something else.
            return True
        ahead = takewhile(lambda word: word.term not in self._value_terms, said.words)
        if any(word in own and word.before in _NARROWING for word in ahead):
            return True
        return any(self._qualifies_otherwise(*pair, lost) for pair in _neighbours(said))

    def _qualifies_otherwise(self, first: Word, second: Word, lost: Sequence[Word]) -> bool:
        """As "production database" and "staging cache" do, where it was "staging database"."""
        if first.term not in self._known and second.term in self.old.content.keys() - self._value_terms:
            replaces = any(was in lost and head.term == second.term for was, head in _neighbours(self.old))
            return replaces or first.before in _DETERMINERS or second.before == "的"
        is_a_verb = first.kind != "figure" and (second.after in _PREPOSITIONS or second.after in self._value_terms)
        if second.term in self._known or second.kind == "character" or is_a_verb:
            return False
        return any(head.term == first.term and was in lost for head, was in _neighbours(self.old))

    @cached_property
    def _known(self) -> frozenset[str]:
        return self.new_terms.union(self.old.content)

    @cached_property
    def _figures(self) -> frozenset[str]:
        return frozenset(value[0].term for value in self.values if value[0].kind == "figure")

    @cached_property
    def _hints(self) -> tuple[list[str], list[tuple[str, float]]]:
        """Those of its values, and with their weights those of the words around them."""
        subject = [(_hint(word), _weight([word])) for word in self.old.content.values() if word not in self.values[-1]]
        return [_hint(value[-1]) for value in self.values], subject

    @cached_property
    def _value_initials(self) -> frozenset[str]:
        return frozenset(term[:2] for term in self._value_terms)

    @cached_property
    def _value_terms(self) -> frozenset[str]:
        return frozenset(word.term for value in self.values for word in value)


class Outdated:
    """The statements of a fact that a correction took back. `new` is None if the fact was retracted."""

    def __init__(self, old: str, new: str | None = None, question: str | None = None) -> None:
        stated = [one for one in _stated(old, question) if _weight(one.content.values()) > _IDLE_WORDS]
        restated = _stated(new, question) if new else []
        paired = [(one, _counterpart(one, restated, len(stated) == 1)) for one in stated]
        changed = [former for one, other in paired if other and (former := _changed(one, other))]
        withdrawn = [_withdrawn(one) for one, other in paired if not other]
        self._statements = changed or [former for former in withdrawn if former.is_specific] or withdrawn
        # Nothing shows which statement of a retracted text was wrong, so most of it must recur.
        self._needed = 0 if changed else sum(former.weight for former in self._statements) / 2

    def verdict(self, text: Text, *, in_reply: bool = False) -> RestatementVerdict | None:
        """`in_reply` says that the agent said it in the old statement's session, so it need not name the subject."""
        if not any(former.may_be_in(text, in_reply) for former in self._statements):
            return None
        verdicts = {
            (number, at): former.verdict(said, lead_in, in_reply)
            for number, former in enumerate(self._statements)
            for at, (said, lead_in) in enumerate(zip(text.statements, text.lead_ins, strict=True))
            if not said.asks and former.value_may_be_in(said)
        }
        sure = {key: verdict for key, verdict in verdicts.items() if verdict in ("only", "partly")}
        if sum(self._statements[number].weight for number in {number for number, _at in sure}) <= self._needed:
            return "perhaps" if any(verdicts.values()) else None
        spent = {at for (_number, at), verdict in sure.items() if verdict == "only"}
        known = {term for former in self._statements for term in former.old.content}
        rest = Statement(tuple(w for at, one in enumerate(text.statements) if at not in spent for w in one.words))
        return "partly" if "partly" in sure.values() or _says_more(rest, known) else "only"


def needs_its_question(answer: str, question: str) -> bool:
    """Whether it names nothing of what was asked about, as "No." and "SQLite" do."""
    ours, theirs = ({term for one in statements(text) for term in one.content} for text in (answer, question))
    return bool(answer) and ours.isdisjoint(theirs)


def _spelled_out(text: str, question: str | None) -> str:
    """A bare yes or no states, or denies, what was asked."""
    if not (question and is_acknowledgement(text) and (questions := _ASKED.findall(question))):
        return text
    asked = _QUESTION_WORDS.sub("", questions[-1])
    return f"Not {asked}." if negations(text) else f"{asked}."


def _stated(text: str, question: str | None) -> list[Statement]:
    """Its statements. A short answer takes its subject from the question."""
    stated = [one for one in Text(text, question).statements if not one.asks]
    asked = [one for one in statements(question or "") if one.asks]
    if asked and stated and not is_acknowledgement(text) and len(stated[0].content) <= _WORDS_IN_A_REPLY:
        stated[0] = Statement((*asked[-1].words, *stated[0].words))
    return stated


def _counterpart(old: Statement, candidates: Sequence[Statement], alone: bool) -> Statement | None:
    best = max(candidates, key=lambda new: _share(old.content, new), default=None)
    return best if best and (alone or _share(old.content, best) >= _ENOUGH) else None


def _changed(old: Statement, new: Statement) -> _OldStatement | None:
    gone, added = _values(old, new), _values(new, old)
    if gone and (added or gone[0][0].kind != "relation"):
        new_values = frozenset((value[-1].term, value[-1].denied) for value in added)
        return _OldStatement(old, gone, new_values, frozenset(new.content))
    if _swapped(old, new):
        return replace(_withdrawn(old), in_this_order=True)
    return None


def _withdrawn(old: Statement) -> _OldStatement:
    return _OldStatement(old, _values(old, Statement(())))


def _values(one: Statement, other: Statement) -> tuple[tuple[Word, ...], ...]:
    """What the one says and the other does not: its figures, or else its names, or else its last such word."""
    own = [word for word in one.words if (word.term, word.denied) not in other.stances]
    absent = [word for word in own if word.term not in other.content and word.kind != "relation"]
    for kind in ("figure", "name"):
        found = [word for word in own if word.kind == kind and (word is not one.words[0] or len(own) == 1)]
        if found:
            return tuple((word,) for word in found)
    turned = [word for word in own if word.kind != "relation"]
    last = (absent or [word for word in turned if not word.denied] or turned or own)[-2:]
    return (tuple(last if last[0].kind == last[-1].kind == "character" else last[-1:]),) if last else ()


def _swapped(one: Statement, other: Statement) -> bool:
    """As "A calls B" and "B calls A" are: the same words, with the others in the same positions."""
    ours, theirs = ([word.term for word in statement.words] for statement in (one, other))
    if sorted(ours) != sorted(theirs) or any(word.before == "by" for word in other.words):
        return False
    moved = [at for at, (first, second) in enumerate(zip(ours, theirs, strict=True)) if first != second]
    return bool(moved) and moved[-1] - moved[0] >= len(moved)


def _in_terms_of(old: Statement, said: Statement) -> Statement:
    """With "db" read as the old statement's "database", and "rate-limited" as its "rate limit"."""
    lost = [term for term, word in old.content.items() if term not in said.content and term.isalpha()]
    words: list[Word] = []
    for word in said.words:
        if word.term in old.content or word.kind not in ("word", "name"):
            words.append(word)
        elif len(parts := statements(word.term.replace("-", " "))[:1] if "-" in word.term[1:] else []) and (
            parts[0].content.keys() <= old.content.keys()
        ):
            words += (replace(word, term=term) for term in parts[0].content)
        else:
            long = (term for term in lost if _is_short_for(word.term, term) or _is_short_for(term, word.term))
            words.append(replace(word, term=next(long, word.term)))
    return Statement(tuple(words), said.asks)


def _is_short_for(short: str, long: str) -> bool:
    fits = long.startswith(short) if len(short) != 2 else abbreviates(short, long)
    return short.isalpha() and long.isalpha() and len(long) >= len(short) + 2 and fits


def _neighbours(statement: Statement) -> Iterable[tuple[Word, Word]]:
    """Words with nothing between them. A term is a stem, so its first letters identify it."""
    for first, second in pairwise(word for word in statement.words if word.kind != "relation"):
        if second.before == "的" or (second.before and second.before[:2] == first.term.lower()[:2]):
            yield first, second


def _topic(subject: Mapping[str, Word]) -> set[str]:
    """A statement opens with what sets it apart from its like: "staging", in "the staging database's port"."""
    first = list(subject.values())[:2]
    return {word.term for word in (first if all(word.kind == "character" for word in first) else first[:1])}


def _says_more(said: Statement, known: Iterable[str]) -> bool:
    own = [said.content[term] for term in said.content.keys() - known]
    return _weight(own) > _IDLE_WORDS or any(word.kind in ("figure", "name") for word in own)


def _share(words: Mapping[str, Word], said: Statement) -> float:
    return _weight(word for term, word in words.items() if term in said.content) / (_weight(words.values()) or 1)


def _weight(words: Iterable[Word]) -> float:
    return sum(0.5 if word.kind == "character" else 1 for word in words)


def _hint(word: Word) -> str:
    """What any text with that word holds. Stemming may have changed its last letter."""
    return word.term[:-1].lower() if word.term.isalpha() and len(word.term) > 3 else word.term.lower()
