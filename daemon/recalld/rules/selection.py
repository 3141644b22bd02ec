"""Put a project's rules in order: repeats are folded, and what was dismissed or has been ended is set apart."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from recalld.language.wording import plain_form
from recalld.memory.types import EndedRule
from recalld.ranking import lasting
from recalld.rules.rule import Rule, RuleState

MOST_SUGGESTED = 50
_MOST_COMPARED = 600  # Folding compares them in pairs.


@dataclass(frozen=True)
class RuleEntry:
    """A rule as it is listed, once for all the times that it was said."""

    rule: Rule
    state: RuleState
    copies: Sequence[Rule] = ()
    """The other times."""
    ended_by: Rule | None = None

    @property
    def ids(self) -> list[str]:
        return [one.id for one in (self.rule, *self.copies)]

    @property
    def sessions(self) -> int:
        """The number in which it was said."""
        return len({one.session or one.origin for one in (self.rule, *self.copies)})


def standing(heard: Sequence[Rule], ended: Mapping[Rule, Rule]) -> list[RuleEntry]:
    """What was typed as a rule comes before facts that were kept on request, and the newest first."""
    decided = [rule for rule in heard if rule.state in ("accepted", "dismissed")]
    holding = [rule for rule in heard if rule.state == "standing" and rule not in ended]
    holding.sort(key=lambda rule: (rule.author == "person", not rule.is_whole_fact, rule.time), reverse=True)
    dismissed = {plain_form(rule.quote) for rule in decided if rule.state == "dismissed"}
    wanted = [rule for rule in holding if rule.plain not in dismissed and not _was_decided(rule, decided)]
    return _folded(wanted, "standing")


def worth_comparing(heard: Iterable[Rule]) -> list[Rule]:
    """The suggestions that have a chance to be listed, best first."""
    return heapq.nlargest(_MOST_COMPARED, (rule for rule in heard if rule.state == "suggested"), key=_score)


def suggested(candidates: Sequence[Rule], heard: Sequence[Rule], ended: Mapping[Rule, Rule]) -> list[RuleEntry]:
    """Best first. `candidates` come from `worth_comparing`."""
    settled = [rule for rule in heard if rule.state != "suggested" and rule not in ended]
    entries = _folded([rule for rule in candidates if rule not in ended], "suggested")
    scored = [(lasting.with_repeats(_score(entry.rule), entry.sessions), entry) for entry in entries]
    scored.sort(key=lambda pair: ({True: 1, None: 0, False: -1}[pair[1].rule.verdict], pair[0]), reverse=True)
    return [
        entry
        for score, entry in scored
        if score >= lasting.HEAD.bars["suggest"] and not any(_are_same(entry.rule, other) for other in settled)
    ][:MOST_SUGGESTED]


def dismissed(heard: Sequence[Rule], ended: Mapping[Rule, Rule], holding: Sequence[Rule]) -> list[RuleEntry]:
    """Those that the person dismissed, and those that stood until they were ended. The latest first."""
    fallen = [rule for rule in heard if rule.state == "dismissed" or (rule.state == "standing" and rule in ended)]
    fallen.sort(key=lambda rule: rule.decided or rule.since, reverse=True)
    return [
        RuleEntry(entry.rule, "dismissed", entry.copies, ended.get(entry.rule))
        for entry in _folded(fallen, "dismissed")
        if not any(_are_same(entry.rule, other) for other in holding)
    ]


def no_longer_holding(heard: Sequence[Rule], ended: Mapping[Rule, Rule]) -> tuple[EndedRule, ...]:
    """Those that were ended, and not stated again or accepted."""
    holding = (rule for rule in heard if rule.state in ("standing", "accepted") and rule not in ended)
    again = {plain_form(rule.quote) if rule.edited else rule.plain for rule in holding} if ended else set()
    return tuple(EndedRule(rule.quote, by.time, by.source) for rule, by in ended.items() if rule.plain not in again)


def _score(rule: Rule) -> float:
    """What a model saved, or an earlier release let stand, is always suggested."""
    return max(lasting.score_of(rule.quote), lasting.HEAD.bars["suggest"]) if rule.score is None else rule.score


def _was_decided(rule: Rule, decided: Sequence[Rule]) -> bool:
    return any(rule.since <= (other.decided or 0) and _are_same(rule, other) for other in decided)


def _folded(rules: Sequence[Rule], state: RuleState) -> list[RuleEntry]:
    """The first of those that say the same stands for the rest. A rule for every project goes before its copies."""
    groups: dict[str, list[Rule]] = {}
    worded: list[list[Rule]] = []
    for rule in rules:
        # There may be thousands of facts that were kept on request, so only their exact repeats are folded.
        others = () if rule.is_whole_fact and state == "standing" else worded
        group = groups.get(rule.plain) or next((one for one in others if _are_same(one[0], rule)), None)
        if group:
            group.append(rule)
        else:
            groups[rule.plain] = [rule]
            worded += [groups[rule.plain]] if others is worded else []
    ordered = (sorted(group, key=lambda rule: not rule.everywhere) for group in groups.values())
    return [RuleEntry(first, state, copies) for first, *copies in ordered]


def _are_same(one: Rule, other: Rule) -> bool:
    if one.plain == other.plain or one.quote == other.quote:
        return True
    if one.origin and one.origin == other.origin and (one.quote in other.quote or other.quote in one.quote):
        return True
    return not one.subject.isdisjoint(other.subject) and lasting.says_the_same(one.quote, other.quote)
