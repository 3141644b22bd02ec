"""Find what the person said later that ends a rule or contradicts a note."""

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache
from more_itertools import map_reduce

from recalld.language import withdrawal
from recalld.language.rule_reach import names_this_project
from recalld.memory.types import Project
from recalld.rules import table
from recalld.rules.rule import Rule
from recalld.store.database import Connection

_REMEMBERED = 20_000


@dataclass(frozen=True)
class Ending:
    """Later words that end a rule."""

    later: Rule
    in_part: bool
    """The rule also orders something else, which still holds."""


@dataclass
class _Compared:
    through: int = 0
    """The number of the last row."""
    endings: list[Ending] = field(default_factory=list)


class Endings:
    """The comparisons made so far. Each pair is compared once, in whichever order its two were stored."""

    def __init__(self) -> None:
        self._compared: LRUCache[tuple[int, Rule], _Compared] = LRUCache(_REMEMBERED)
        self._rewritten = 0
        self._lock = threading.Lock()

    def of(self, db: Connection, project: Project, rules: Collection[Rule]) -> dict[Rule, Sequence[Ending]]:
        """For each rule, the statements that end it in this project."""
        with self._lock:
            rewritten, latest = table.version(db)
            if rewritten != self._rewritten:
                self._compared.clear()
                self._rewritten = rewritten
            known = {rule: self._compared.setdefault((project.id, rule), _Compared()) for rule in rules}
            # Apart, so that a new rule does not have all that was said since the oldest read again.
            for through, behind in map_reduce(known, lambda rule: known[rule].through).items():
                if through < latest:
                    _catch_up(db, project, {rule: known[rule] for rule in behind}, through, latest)
            return {rule: tuple(one.endings) for rule, one in known.items()}


def _catch_up(db: Connection, project: Project, behind: dict[Rule, _Compared], through: int, latest: int) -> None:
    places = {project.id, *(rule.project for rule in behind)}
    earliest = min(rule.since for rule in behind)
    by_term = defaultdict(list)
    for later in table.statements(db, places, through, latest):
        for term in withdrawal.subject_terms(later.text) if later.since >= earliest else ():
            by_term[term].append(later)
    for rule, compared in behind.items():
        related = {later.number: later for term in withdrawal.subject_terms(rule.text) for later in by_term[term]}
        in_order = (related[number] for number in sorted(related))
        enders = (later for later in in_order if _counts(later, rule, project) and _ends(later, rule))
        compared.endings += (Ending(later, _ends_only_a_part(later, rule)) for later in enders)
        compared.through = latest


def _counts(later: Rule, rule: Rule, project: Project) -> bool:
    """A rule for every project falls in the project where it is ended, and in all if that is where it was said."""
    same_message = (later.origin, later.event, later.time) == (rule.origin, rule.event, rule.time)
    if same_message or later.id == rule.id or (later.since, later.number) <= (rule.since, rule.number):
        return False
    if rule.author == "person" != later.author and later.state != "accepted":
        return False
    if later.everywhere or later.project == project.id:
        return True
    return rule.everywhere and later.project == rule.project and not names_this_project(later.text)


def _ends(later: Rule, rule: Rule) -> bool:
    """What was not found by its wording may as well be a plain fact."""
    if withdrawal.ends(rule.text, later.text, later_is_a_rule=later.state != "change"):
        return True
    return rule.score is None and withdrawal.contradicts(rule.text, later.text)


def _ends_only_a_part(later: Rule, rule: Rule) -> bool:
    """A model's words are withheld whole."""
    is_the_persons = rule.author != "agent" or rule.state == "accepted"
    return is_the_persons and withdrawal.ends_only_a_part(
        rule.text, later.text, later_is_a_rule=later.state != "change"
    )
