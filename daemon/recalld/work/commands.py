"""Choose the commands that are worth offering as the way to do something."""

from collections.abc import Callable, Sequence
from itertools import islice

from recalld.language.shell import acting_words, hides_failure, programs_of, purpose_of
from recalld.memory.turn_work import Command
from recalld.ranking.excerpts import Subject, shared_with


def offered(
    runs: Sequence[Command], subject: Subject, most: int, holds: Callable[[str], bool], *, any_will_do: bool
) -> list[str]:
    """The best first: one that succeeded where its like had failed, or that has to do with the subject.

    `runs` are in order. `holds` is asked only about the best.
    """
    failed: set[str] = set()
    merits: dict[str, tuple[float, ...]] = {}
    for at, run in enumerate(runs):
        programs = programs_of(run.command)
        merits.pop(run.command, None)
        if not run.ok:
            failed |= programs
            continue
        words = acting_words(run.command)
        mends, shared = not failed.isdisjoint({*programs, *words.split()}), shared_with(subject, words)
        # Yesterday's `git push` or `rm` is no way to do anything today.
        if purpose_of(run.command) == "acts" and (mends or shared or any_will_do):
            merits[run.command] = bool(shared), mends, not hides_failure(run.command), shared, at
    return [*islice(filter(holds, sorted(merits, key=merits.__getitem__, reverse=True)), most)]
