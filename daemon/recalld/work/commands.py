"""Choose the commands that are worth offering as the way to do something."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Literal

from more_itertools import unique_everseen

from recalld.language.shell import acting_words, hides_failure, purpose_of
from recalld.memory.turn_work import Command
from recalld.ranking.excerpts import Subject, shared_with

Wanted = Literal["fitting", "mending", "any"]
"""Those that have to do with the subject; also one that succeeded where its like had failed; or any."""

_MOST_LINES = 2  # A longer one is a script that was written for the moment.
_SHARE_OF_SUBJECT = 0.2
_LAUNCHING = frozenset({"run", "exec"})


def offered(
    runs: Sequence[Command], subject: Subject, wanted: Wanted, most: int, holds: Callable[[str], bool]
) -> list[str]:
    """The best first. `runs` are in order, and `holds` is asked only about the best."""
    failures: list[Sequence[str]] = []
    merits: dict[str, tuple[float, ...]] = {}
    for at, run in enumerate(runs):
        command, words = run.command, acting_words(run.command)
        if not run.ok:
            failures.append(words)
            merits = {other: merit for other, merit in merits.items() if acting_words(other) != words}
        # Yesterday's `git push` or `rm` is no way to do anything today.
        elif purpose_of(command) == "acts":
            share = shared_with(subject, " ".join(words)) / (sum(subject.values()) or 1)
            fits, mends = share >= _SHARE_OF_SUBJECT, any(_is_another_way(words, failed) for failed in failures)
            is_brief = command.replace("\\\n", "").count("\n") < _MOST_LINES
            if (is_brief and (fits or wanted == "any")) or (mends and (fits or wanted != "fitting")):
                merits[command] = fits, mends, not hides_failure(command), share, at
    best_first = unique_everseen(sorted(merits, key=merits.__getitem__, reverse=True), acting_words)
    return [*islice(filter(holds, best_first), most)]


def _is_another_way(words: Sequence[str], failed: Sequence[str]) -> bool:
    """True of `uv run pytest` after `pytest`. The same command again has only met mended code."""
    aim = {word for word in failed[1:] if not word.startswith("-") and "=" not in word} - _LAUNCHING or set(failed[:1])
    return words != failed and 2 * len(aim.intersection(words)) >= len(aim) > 0
