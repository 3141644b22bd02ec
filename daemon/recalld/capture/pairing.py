"""Find the messages of a history among those that were captured live, whose ids are different."""

from collections import Counter, defaultdict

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
        self._keys: dict[int, str | None] = {}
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
                self._outcomes[turn], self._keys[turn] = outcome, key

    def likeness(self, past: PreparedTurn) -> Counter[int]:
        """For each live turn that the past turn may be, how many of its messages that holds."""
        holders = Counter(turn for one in (*past.candidates, *past.misread) for turn in self._holders(one))
        return Counter({turn: count for turn, count in holders.items() if self._may_be(past, turn, count)})

    def is_sure(self, past: PreparedTurn) -> bool:
        """Whether a live turn has its key, or all of its messages."""
        likeness, size = self.likeness(past), len(past.candidates) + len(past.misread)
        return any(self._keys[turn] == past.turn.key or likeness[turn] == size for turn in likeness)

    def pair(self, past: PreparedTurn, candidate: PreparedMessage, likeness: Counter[int]) -> tuple[int, bytes] | None:
        """Use up one occurrence of a message. Gives its turn, and the digest under which it was heard."""

        def fit(turn: int) -> tuple[int, ...]:
            ended_alike = (self._outcomes[turn] in _STOPPED) == (past.turn.outcome in _STOPPED)
            return self._keys[turn] == past.turn.key, likeness[turn], ended_alike, -turn

        holders = self._holders(candidate)
        if (turn := max((turn for turn in holders if turn in likeness), key=fit, default=None)) is None:
            return None
        left = self._left[holders[turn]]
        left[turn] -= 1
        if not left[turn]:
            del left[turn]
        return turn, holders[turn]

    def _may_be(self, past: PreparedTurn, turn: int, shared: int) -> bool:
        """A prompt that was stopped or undone is often tried again, so that two turns hold it."""
        if self._keys[turn] == past.turn.key:
            return True
        if past.turn.outcome == UNDONE:
            return shared >= self._sizes[turn]
        if past.turn.outcome in (*_STOPPED, RUNNING) and self._outcomes[turn] == COMPLETED:
            return False
        return self._outcomes[turn] != UNDONE or shared >= len(past.candidates)

    def _holders(self, candidate: PreparedMessage) -> dict[int, bytes]:
        return {turn: digest for digest in candidate.fingerprints for turn in self._left.get(digest, ())}
