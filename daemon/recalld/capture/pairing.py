"""Find the messages of a history among those that were captured live, whose ids are different."""

from collections import Counter, defaultdict
from itertools import chain

from recalld.capture.past_turns import RUNNING, PreparedMessage, PreparedTurn
from recalld.capture.turns import ABORTED, COMPLETED, HISTORY_PREFIX, INTERRUPTED, UNDONE
from recalld.store.database import Connection

_STOPPED = (ABORTED, INTERRUPTED, UNDONE)


class Unpaired:
    """The messages of one session that were captured live, and that no message of its history stands for yet."""

    def __init__(self, db: Connection, harness: str, session: str) -> None:
        self._left: defaultdict[bytes, Counter[int]] = defaultdict(Counter)
        self._sizes: Counter[int] = Counter()
        self._outcomes: dict[int, str | None] = {}
        self._by_key: dict[str | None, int] = {}
        for digest, turn, outcome, key, heard, paired in db.execute(
            "SELECT digest, turn, outcome, key, count(*), "
            "(SELECT count(*) FROM backfilled WHERE backfilled.turn = heard.turn AND backfilled.digest = heard.digest) "
            "FROM sessions JOIN heard ON heard.session = sessions.id JOIN turns ON turns.id = turn "
            "WHERE name = ? AND harness = ? AND coalesce(key, '') NOT GLOB ? GROUP BY digest, turn",
            (session, harness, f"{HISTORY_PREFIX}*"),
        ):
            self._sizes[turn] += heard
            if heard > paired:
                self._left[digest][turn] = heard - paired
                self._outcomes[turn], self._by_key[key] = outcome, turn

    def likeness(self, past: PreparedTurn) -> Counter[int]:
        """For each live turn that the past turn may be, how many of its messages that holds."""
        right, wrong = (
            Counter(chain.from_iterable(self._holders(past, one) for one in part))
            for part in (past.candidates, past.misread)
        )
        shared = right + wrong
        return Counter({turn: count for turn, count in shared.items() if self._may_be(past, turn, count, right[turn])})

    def is_sure(self, past: PreparedTurn) -> bool:
        """Whether a live turn has its key, or all of its messages. An undone turn can share those with its retry."""
        if past.turn.key in self._by_key:
            return True
        return past.turn.outcome != UNDONE and len(past.candidates) + len(past.misread) in self.likeness(past).values()

    def pair(self, past: PreparedTurn, candidate: PreparedMessage, likeness: Counter[int]) -> tuple[int, bytes] | None:
        """Use up one occurrence of a message. Gives its turn, and the digest under which it was heard."""

        def fit(turn: int) -> tuple[int, ...]:
            ended_alike = (self._outcomes[turn] in _STOPPED) == (past.turn.outcome in _STOPPED)
            return likeness[turn], ended_alike, -turn

        holders = self._holders(past, candidate)
        if (turn := max((turn for turn in holders if turn in likeness), key=fit, default=None)) is None:
            return None
        left = self._left[holders[turn]]
        left[turn] -= 1
        if not left[turn]:
            del left[turn]
        return turn, holders[turn]

    def _may_be(self, past: PreparedTurn, turn: int, shared: int, rightly_read: int) -> bool:
        """A prompt that was stopped or undone is often tried again, so that two turns hold it."""
        if self._by_key.get(past.turn.key) == turn:
            return True
        if past.turn.outcome == UNDONE or not rightly_read:  # Something is withdrawn, so all must agree.
            return shared >= self._sizes[turn]
        if past.turn.outcome in (*_STOPPED, RUNNING) and self._outcomes[turn] == COMPLETED:
            return False
        return self._outcomes[turn] != UNDONE or shared >= len(past.candidates)

    def _holders(self, past: PreparedTurn, candidate: PreparedMessage) -> dict[int, bytes]:
        """The turn with the past turn's key if that holds the message, and otherwise all that do."""
        own = self._by_key.get(past.turn.key, 0)
        for digest in candidate.fingerprints:
            if own in self._left.get(digest, ()):
                return {own: digest}
        return {turn: digest for digest in candidate.fingerprints for turn in self._left.get(digest, ())}
