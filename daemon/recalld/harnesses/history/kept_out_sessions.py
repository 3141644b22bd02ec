"""Keep a backfill from sessions that ran with RECALLD_ENABLED=false, and from what a fork has copied of them."""

from collections.abc import Iterator
from functools import cache, partial

from recalld.capture.past_turns import is_copied_with_its_id
from recalld.client import kept_out
from recalld.harnesses.harness import Harness
from recalld.harnesses.history.reading import sources_of, turns_of
from recalld.harnesses.history.records import Damage, HistoryMessage, Turn

# A harness may write a prompt down a little before its hook runs.
_EARLY_SECONDS = 60


class KeptOutSessions:
    """Those of one harness. Their history is read first, since a fork can come before the session that it copies."""

    def __init__(self, home: str, harness: Harness) -> None:
        self._since = cache(partial(kept_out.since, home, harness.name))
        self._said: set[int] = set()
        damage = Damage()  # The second reading reports it.
        for source in sources_of(harness, damage) if kept_out.count(home) else ():
            for turn in turns_of(source, damage):
                since = self._since(turn.session, turn.parent)
                if since and turn.first.time.timestamp() >= since - _EARLY_SECONDS:
                    self._said.update(_marks(turn.first))

    def hold(self, turn: Turn) -> bool:
        return bool(self._since(turn.session, turn.parent)) or not self._said.isdisjoint(_marks(turn.first))


def _marks(message: HistoryMessage) -> Iterator[int]:
    """A copy has the text of its original, and its time or its id."""
    yield hash((message.text, message.time))
    if message.id and is_copied_with_its_id(message.id):
        yield hash((message.text, message.id))
