"""Choose what one prompt is told, from what was found and what its session already knows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from recalld.config.settings import ContextSettings
from recalld.context.recent import Recent, RecentThread, entries_of
from recalld.context.sessions import AlreadyGiven, GivenKey, digest
from recalld.context.standing import Standing, StandingLine
from recalld.language.restatement import Outdated, Text
from recalld.memory import block, ended_rules
from recalld.memory.block import HEADINGS, BlockEntry
from recalld.memory.types import Match
from recalld.ranking.excerpts import shortened
from recalld.ranking.rule_wording import rules_among
from recalld.ranking.scorer import SCORER, WORTH_INJECTING
from recalld.ranking.unhelpful import is_routine_order
from recalld.store.phrases import squeezed

MatchVerdict = Literal[
    "injected",
    "not_relevant",
    "routine_order",
    "boilerplate",
    "same_as_prompt",
    "already_given",
    "subject_covered",
    "needs_more_proof",
    "withdrawn",
    "weaker_match",
    "over_budget",
]

_BYTES_OF_RECENT_THREADS = 2400
_HINT = BlockEntry("", block.RULE_HINT)


@dataclass(frozen=True)
class _Item:
    key: GivenKey
    entry: BlockEntry
    match: Match | None = None
    line: StandingLine | None = None
    withdraws: bool = False
    thread: RecentThread | None = None
    further: Sequence[BlockEntry] = ()
    """The entries that go with it."""


@dataclass
class Block:
    """The text that a prompt is given, with what went into it."""

    text: str = ""
    matches: list[Match] = field(default_factory=list)
    standing: list[StandingLine] = field(default_factory=list)
    verdicts: list[tuple[Match, MatchVerdict]] = field(default_factory=list)
    given: dict[GivenKey, str | None] = field(default_factory=dict)
    withdrawn: list[GivenKey] = field(default_factory=list)
    rule_hint: bool = False
    recent: list[RecentThread] = field(default_factory=list)


def compose(
    prompt: str,
    found: Sequence[Match],
    standing: Mapping[str, Standing],
    already: AlreadyGiven,
    budgets: ContextSettings,
    max_bytes: int | None,
    *,
    rule_hint: bool = False,
    recent: Recent | None = None,
) -> Block:
    """`standing` holds the parts that answered in time, of "rules", "notes" and "models"."""
    current = partial(_current, standing=standing)
    threads = list(_threads(recent, already, current)) if recent else []
    is_opening = bool(recent and recent.occasion == "opening")
    if threads and not is_opening:
        already = replace(already, given=already.given | {("recent", one): None for one in _texts_in(threads)})
    verdicts = list(_judge(prompt, current(found), already, budgets))
    matches = [_match_item(match) for match, verdict in verdicts if verdict == "injected"]
    answered = (item.match.turn for item in matches if item.match and item.match.memory.author != "person")
    if is_opening and not _turns_in(threads).isdisjoint(answered):  # The matches tell how it ended.
        threads = []
    news = {part: list(_changes(part, standing.get(part), already)) for part in ("rules", "notes", "models")}
    remarks = [standing[part].remark for part, items in news.items() if items and standing[part].lines]
    hints = [_Item(("hint", digest(f"hint\n{prompt}")), _HINT)] if rule_hint else []
    unhinted = [hint for hint in hints if hint.key not in already.given]
    items = [*news["rules"], *news["notes"], *([*matches, *threads] if is_opening else [*threads, *matches])]
    items += [*news["models"], *unhinted]
    kept, text = _fit(items, list(filter(None, remarks)), max_bytes)
    shown = [item.match for item in kept if item.match]
    return Block(
        text=text,
        matches=shown,
        standing=[item.line for item in kept if item.line],
        verdicts=[(m, "over_budget" if v == "injected" and m not in shown else v) for m, v in verdicts],
        given={item.key: _withdrawal(item.entry) if item.line else None for item in kept if not item.withdraws},
        withdrawn=[item.key for item in kept if item.withdraws],
        rule_hint=any(item.entry is _HINT for item in kept),
        recent=[item.thread for item in kept if item.thread],
    )


def _current(found: Sequence[Match], standing: Mapping[str, Standing]) -> list[Match]:
    if outdated := [old for part in standing.values() for old in part.outdated]:
        found = list(_without_echoes(found, outdated))
    return ended_rules.left_out_or_marked(found, [rule for part in standing.values() for rule in part.ended])


def _match_item(match: Match) -> _Item:
    entry, *further = block.entries_of(match)
    return _Item(("matches", _identity(match)), entry, match=match, further=further)


def _threads(
    recent: Recent, already: AlreadyGiven, current: Callable[[Sequence[Match]], list[Match]]
) -> Iterator[_Item]:
    """Without what is outdated. An opening is brief, so its thread can still be given in full."""
    room = _BYTES_OF_RECENT_THREADS
    for at, whole in enumerate(recent.threads):
        thread = replace(whole, parts=[(part, match) for part, match in whole.parts if current([match]) == [match]])
        key = "recent", digest(f"{recent.occasion == 'opening'} {thread.last_turn}")
        entries = list(entries_of(thread, recent.occasion))
        room -= sum(len(entry.written().encode()) for entry in entries)
        if entries and key not in already.given and (room >= 0 or not at):
            yield _Item(key, entries[0], thread=thread, further=entries[1:])


def _turns_in(threads: Sequence[_Item]) -> set[str | None]:
    return {match.turn for item in threads if item.thread for _, match in item.thread.parts}


def _texts_in(threads: Sequence[_Item]) -> set[bytes]:
    return {_identity(match) for item in threads if item.thread for _, match in item.thread.parts}


def _without_echoes(found: Sequence[Match], outdated: Sequence[Outdated]) -> Iterator[Match]:
    """What the agent has repeated from a withheld note is left out, or marked if it says more."""
    for match in found:
        text = Text(match.memory.text)
        verdicts = {old.verdict(text) for old in outdated if match.memory.author == "agent"}
        if "only" not in verdicts:
            yield replace(match, earlier=True) if "partly" in verdicts else match


def _judge(
    prompt: str, found: Sequence[Match], already: AlreadyGiven, budgets: ContextSettings
) -> Iterator[tuple[Match, MatchVerdict]]:
    found = _originals_first(found)
    verdicts = dict(enumerate(_held_back(prompt, found, already)))
    wanted = [at for at, verdict in verdicts.items() if verdict == "injected"]
    room = budgets.max_match_chars - len(block.render([BlockEntry(HEADINGS["matches"], "")]) + block.INDENTATION_NOTICE)
    count, cut_short = 0, set()
    for at, whole in zip(wanted, shortened([found[at] for at in wanted], prompt), strict=True):
        match = whole if _size(whole) <= room else replace(whole, work=replace(whole.work, commands=()))
        size = _size(match)
        if count == budgets.max_matches or size > room or (match.thread in cut_short and _needs_the_above(match)):
            verdicts[at] = "over_budget"
            cut_short.add(match.thread)
        else:
            found[at], room, count = match, room - size, count + 1
    return zip(found, verdicts.values(), strict=True)


def _size(match: Match) -> int:
    return sum(len(entry.written()) + len("\n") for entry in block.entries_of(match))


def _held_back(prompt: str, found: Sequence[Match], already: AlreadyGiven) -> Iterator[MatchVerdict]:
    """Why each match is left out whatever the room, or else "injected"."""
    given = {text for _part, text in already.given}
    known, told = set(given), set[int | None]()
    # Each block stays in the session's view, so the next one has to be surer.
    was_told = any(part == "matches" for part, _text in already.given)
    unsure = was_told and max((match.relevance for match in found), default=0) < SCORER["inject"].bars["once_told"]
    # Otherwise each follow-up on one subject would be given the next three threads, each weaker than the last.
    best = [match for match in found if match.thread == 0 and match.part != "request"]
    covered = bool(best) and all(_identity(match) in given for match in best)
    for match in found:
        if match.relevance < WORTH_INJECTING:
            yield match.unhelpful or "not_relevant"
        elif match.thread is not None and _is_an_old_order(match):
            yield "routine_order"
        elif squeezed(match.memory.text) == squeezed(prompt):
            yield "same_as_prompt"
        elif _identity(match) in known:
            told.add(match.thread)
            yield "already_given"
        elif match.thread is None:
            yield "weaker_match"
        elif covered:
            yield "subject_covered"
        elif unsure:
            yield "needs_more_proof"
        elif match.part == "withdrawn" and match.thread not in told:
            yield "withdrawn"
        else:
            known.add(_identity(match))
            told.add(match.thread)
            yield "injected"


def _is_an_old_order(match: Match) -> bool:
    """The gate reads only the best turns, and a thread or a replacement can bring another."""
    text = match.memory.text
    return match.memory.type == "world" and is_routine_order(text, SCORER) and text not in rules_among([text])


def _needs_the_above(match: Match) -> bool:
    """Without what came of it, it would pass as the end of its thread."""
    return match.part in ("origin", "withdrawn")


def _originals_first(found: Sequence[Match]) -> list[Match]:
    """A text is given once. If the person said it, their record takes the rank of the best copy."""
    ordered = list(found)
    identities = [_identity(match) for match in found]
    for at, match in enumerate(found):
        best = identities.index(identities[at])
        if match.memory.author == "person" != ordered[best].memory.author:
            copy = ordered[best]
            ordered[best] = replace(match, relevance=max(match.relevance, copy.relevance), thread=copy.thread)
            ordered[at] = copy
    return ordered


def _identity(match: Match) -> bytes:
    """One "yes" is not another."""
    return digest(f"{match.question or ''} {match.memory.text}")


def _line_identity(line: StandingLine) -> bytes:
    """Under another heading, the same words say something else."""
    return digest(f"{line.under}\n{line.text}")


def _withdrawal(entry: BlockEntry) -> str:
    """What to show once the entry no longer holds."""
    return f"(under {block.quoted(block.indented(entry.under))}) {entry.text}" if entry.under else entry.text


def _changes(part: str, standing: Standing | None, already: AlreadyGiven) -> Iterator[_Item]:
    if standing is None:
        return
    holding = {_line_identity(line) for line in (*standing.lines, *standing.over_budget)}
    for key, text in already.given.items():
        if key[0] == part and key[1] not in holding:
            yield _Item(key, BlockEntry(HEADINGS["withdrawn"], text or ""), withdraws=True)
    known = {text for _part, text in already.given}
    for line in standing.lines:
        if (identity := _line_identity(line)) not in known:
            entry = line.entry
            yield _Item((part, identity), entry, line=replace(line, text=entry.text))
    if standing.remark and not standing.lines:
        # With no line to go with, the remark is an entry. Its wording varies by prompt, so its subject is the key.
        key = ("remarks", digest(b"".join(sorted(holding)).hex()))
        if key not in already.given:
            yield _Item(key, BlockEntry(HEADINGS["left out"], block.indented(standing.remark)))


def _fit(items: list[_Item], remarks: list[str], max_bytes: int | None) -> tuple[list[_Item], str]:
    """Keep what fits, in order of importance, and say how much did not."""

    def render(kept: list[_Item], left_out: int) -> str:
        once: dict[bytes, _Item] = {}
        questions = (item.match.question for item in kept if item.match)
        quoted = {question for question in questions if question and len(question) <= block.QUESTION_CHARS}
        for item in kept:
            if item.further or not (
                item.match and item.match.memory.text in quoted and not item.match.question and not item.match.earlier
            ):
                once.setdefault(item.key[1], item)
        entries = [entry for item in once.values() for entry in (item.entry, *item.further) if entry is not _HINT]
        said = [f"{left_out} more left out for size"] if left_out else remarks
        return block.render(entries, said, rule_hint=any(item.entry is _HINT for item in kept))

    whole = render(items, 0)
    if max_bytes is None or len(whole.encode()) <= max_bytes:
        return items, whole
    kept: list[_Item] = []
    cut_short: set[int | None] = set()
    for item in items:
        orphan = item.match and item.match.thread in cut_short and _needs_the_above(item.match)
        if not orphan and len(render([*kept, item], len(items)).encode()) <= max_bytes:
            kept.append(item)
        elif item.match:
            cut_short.add(item.match.thread)
    if len(kept) == len(items):  # Only the sources' remarks were too much.
        remarks = []
    return kept, render(kept, len(items) - len(kept))
