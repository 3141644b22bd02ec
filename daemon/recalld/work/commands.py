"""Choose the commands that are worth offering as the way to do something."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Literal

from more_itertools import unique_everseen

from recalld.language.shell import acting_words, changes_history_or_data, hides_failure, purpose_of, removes_files
from recalld.memory.turn_work import Command
from recalld.ranking.excerpts import Subject, shared_with

Wanted = Literal["fitting", "mending", "any"]
"""Those that have to do with the subject; also one that succeeded where its like had failed; or any."""

_MOST_LINES = 2  # A longer one is a script that was written for the moment.
_SHARE_OF_SUBJECT = 0.2


def offered(
    runs: Sequence[Command], subject: Subject, wanted: Wanted, most: int, holds: Callable[[str], bool]
) -> list[str]:
    """The best first. `runs` are in order, and `holds` is asked only about the best."""
    acting = [(run, acting_words(run.command)) for run in runs if purpose_of(run.command) == "acts"]
    ended_well = bool(acting) and acting[-1][0].ok
    merits: dict[str, tuple[float, ...]] = {}
    for at, (run, words) in enumerate(acting):
        command, failures = run.command, [(place, failed) for place, (one, failed) in enumerate(acting) if not one.ok]
        if (
            not run.ok
            or changes_history_or_data(command)
            or any(place > at and words == one for place, one in failures)
        ):
            continue
        share = shared_with(subject, " ".join(words)) / (sum(subject.values()) or 1)
        fits, mends = share >= _SHARE_OF_SUBJECT, any(_is_another_way(words, failed) for _, failed in failures)
        is_plain = command.replace("\\\n", "").count("\n") < _MOST_LINES and (fits or not removes_files(command))
        # What merely ran on the way to a failure is no way to do anything.
        if (is_plain and (fits or (wanted == "any" and ended_well))) or (mends and (fits or wanted != "fitting")):
            merits[command] = fits, mends, not hides_failure(command), share, at
    best_first = unique_everseen(sorted(merits, key=merits.__getitem__, reverse=True), acting_words)
    return [*islice(filter(holds, best_first), most)]


def _is_another_way(words: Sequence[str], failed: Sequence[str]) -> bool:
    """True of `uv run pytest` beside a failed `pytest`. The same command again has only met mended code."""
    aim = {word for word in failed[1:] if not word.startswith("-") and "=" not in word} or set(failed[:1])
    return words != failed and 2 * len(aim.intersection(words)) >= len(aim) > 0
