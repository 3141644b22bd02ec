"""Turn assembly, from events to the documents that a back end is given, on a real database."""

import asyncio
import shutil
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.capture.events import Event
from recalld.capture.outbox import Outbox
from recalld.capture.turns import Assembler, PreparedEvent, Tally
from recalld.config.settings import LiveSettings, Settings
from recalld.memory import block, projects
from recalld.store import counters
from recalld.store.database import Database
from recalld.store.migrate import create
from tests.support.daemon import turn

HOUR = 3600
START, END, SESSION_END = {"type": "turn/start"}, {"type": "turn/end"}, {"type": "session/end"}
ABORT = END | {"reason": "aborted"}


def user(text, **fields):
    return {"type": "message", "role": "user", "text": text} | fields


def agent(text, **fields):
    return user(text, role="assistant", **fields)


class Capture:
    """The assembler and the outbox, with a clock to move, in front of a back end that only takes note."""

    def __init__(self, file):
        self.file, self.db, self.clock, self.documents = file, Database(file), time.time(), {}
        self.settings = LiveSettings(Settings())

    async def retain(self, documents):
        self.documents |= {document.id: document for document in documents}

    async def withdraw(self, project, document, wordings):
        self.documents.pop(document, None)

    async def withdrawn(self, project, memories):
        pass

    def configure(self, **values):
        self.settings.now = Settings.model_validate(values)

    def restart(self):
        self.db.close()
        self.db = Database(self.file)

    async def send(self, *events):
        def accept(db):
            tally = Tally()
            for event in (Event.model_validate({"session": "s"} | fields) for fields in events):
                named = event.project and projects.ensure_label(db, event.project, False)
                self._assembler(db).accept(PreparedEvent(event, named), tally)
            return tally

        return await self.db.write(accept)

    async def wait(self, seconds):
        self.clock += seconds
        await self.db.write(lambda db: self._assembler(db).release_idle())

    async def flush(self):
        await self.db.write(lambda db: self._assembler(db).release_ended())
        return await self.retained()

    async def retained(self):
        """The texts of each turn that has left for the back end."""
        outbox = Outbox(self.db, self.settings, self, self.withdrawn)
        running = asyncio.create_task(outbox.run())
        await outbox.drain()
        running.cancel()
        turns = {}
        for document in self.documents.values():
            turns.setdefault(document.turn, []).extend(message.text for message in document.messages)
        return list(turns.values())

    async def rows(self, query):
        return [tuple(row) for row in await self.db.read(lambda db: db.execute(query).fetchall())]

    async def skipped(self):
        return await self.db.read(counters.group, "skipped")

    def _assembler(self, db):
        return Assembler(db, self.settings.now, lambda: self.clock)


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    create(file := tmp_path_factory.mktemp("blank") / "recalld.db")
    return file


@asynccontextmanager
async def capturing(blank):
    with tempfile.TemporaryDirectory() as folder:
        capture = Capture(Path(shutil.copy(blank, folder)))
        try:
            yield capture
        finally:
            capture.db.close()


@pytest.fixture
async def capture(blank):
    async with capturing(blank) as capture:
        yield capture


@st.composite
def streams(draw, keyed):
    """Interleaved sessions with repeats, and the texts of each turn that should be kept."""
    sessions, kept = [], []
    for session in "abc"[: draw(st.integers(1, 3))]:
        events = []
        for number in range(draw(st.integers(1, 4))):
            texts = [f"{session} {number} {i}" for i in range(draw(st.integers(0, 3)))]
            reason = draw(st.sampled_from(["completed", "error", "aborted", None]))
            whole = turn(session, number, *texts, reason=reason, project="p", turn=number if keyed else None)
            events += whole if reason else whole[:-1]
            kept += [texts] if texts and reason != "aborted" else []
        sessions.append(list(draw(st.permutations(events))) if keyed else events)
    order = draw(st.permutations([index for index, events in enumerate(sessions) for _ in events]))
    stream = [sessions[index].pop(0) for index in order]
    distinct = len(stream)
    for _ in range(draw(st.integers(0, 6))):
        original = draw(st.integers(0, len(stream) - 1))
        stream.insert(draw(st.integers(original + 1, len(stream))), stream[original])
    return stream, distinct, kept


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed and reordered", "in arrival order"])
@settings(max_examples=50)
@given(data=st.data(), every=st.integers(1, 4))
async def test_each_turn_is_kept_once_whatever_happens_on_the_way(blank, keyed, data, every):
    stream, distinct, kept = data.draw(streams(keyed))
    mishap = st.sampled_from(["restart", "flush", "deliver", "idle"])
    mishaps = data.draw(st.dictionaries(st.integers(0, len(stream) - 1), mishap, max_size=8))
    async with capturing(blank) as capture:
        capture.configure(retain={"every_n_turns": every})
        accepted = 0
        for place, event in enumerate(stream):
            accepted += (await capture.send(event)).accepted
            match mishaps.get(place):
                case "restart":
                    capture.restart()
                case "flush":
                    await capture.flush()
                case "deliver":
                    await capture.retained()
                case "idle":
                    await capture.wait(13 * HOUR if keyed else 61)
        await capture.send(*(SESSION_END | {"session": session, "harness": "test"} for session in "abc"))
        retained = await capture.retained()
        assert sorted(map(sorted, retained) if keyed else retained) == sorted(kept)
        assert accepted == distinct
        assert (await capture.send(*stream)).duplicates == len(stream)
        assert await capture.rows("SELECT * FROM journal") == []


async def test_turns_leave_in_batches_of_three_for_each_session(capture):
    await capture.send(user("1"), END, user("other", session="t"), END | {"session": "t"}, user("2"), END, user("3"))
    assert await capture.retained() == []
    await capture.send(END, user("4"), END)
    assert await capture.retained() == [["1"], ["2"], ["3"]]


async def test_the_end_of_a_session_releases_a_part_batch_and_an_open_turn(capture):
    await capture.send(user("ended"), END, user("open"), SESSION_END)
    assert await capture.retained() == [["ended"], ["open"]]


async def test_a_flush_leaves_an_open_turn_alone(capture):
    await capture.send(user("ended"), END, user("open"))
    assert await capture.flush() == [["ended"]]


async def test_a_part_batch_waits_an_idle_minute_and_an_open_turn_twelve_hours(capture):
    await capture.send(user("ended"), END, user("open"))
    for seconds, expected in [(59, []), (2, [["ended"]]), (12 * HOUR - 62, [["ended"]]), (2, [["ended"], ["open"]])]:
        await capture.wait(seconds)
        assert await capture.retained() == expected


async def test_an_unended_turn_is_kept_at_the_next_start_and_its_late_answer_joins_it(capture):
    await capture.send(user("question", turn=1), START | {"turn": 2})
    assert await capture.flush() == [["question"]]
    await capture.send(agent("answer", turn="1"))
    assert await capture.retained() == [["question", "answer"]]


async def test_a_prompt_that_arrives_last_still_leads_its_turn(capture):
    await capture.send(agent("answer", turn=1), END | {"turn": 1.0}, user("question", turn="1"))
    assert await capture.flush() == [["question", "answer"]]


async def test_an_abort_discards_its_turn_even_after_retention(capture):
    await capture.send(user("early"), ABORT, user("late", turn=2), START | {"turn": 3})
    assert await capture.flush() == [["late"]]
    await capture.send(ABORT | {"turn": 2}, agent("later still", turn=2))
    assert await capture.flush() == []


async def test_only_an_id_makes_a_repeat_and_only_within_its_harness_and_session(capture):
    same = user("same", id=7)
    tally = await capture.send(same, same | {"id": "7"}, same | {"session": "t"}, same | {"harness": "h"})
    assert (tally.accepted, tally.duplicates) == (3, 1)
    assert (await capture.send(user("same"), user("same"))).accepted == 2


async def test_synthetic_text_and_injected_blocks_are_skipped_and_counted(capture):
    injected = block.render([block.BlockEntry("Related", "an old fact")])
    await capture.send(user("reminder", synthetic=True), user(injected), user(f"{injected}\nreal"), END)
    assert await capture.flush() == [["real"]]
    assert await capture.skipped() == {"synthetic": 1, "empty": 1}


async def test_messages_keep_their_type_speaker_id_and_offset(capture):
    await capture.send(user("a", name="Ann", id="e1", time="2026-03-01T21:30:00+08:00"), agent("b"), END)
    await capture.send(*(event | {"session": "child"} for event in (user("task", parent="s"), agent("done"), END)))
    await capture.flush()
    said = {message.text: message for document in capture.documents.values() for message in document.messages}
    assert [text for text, message in said.items() if message.type == "world"] == ["a"]
    assert [text for text, message in said.items() if message.type == "experience"] == ["b", "task", "done"]
    assert (said["a"].speaker, said["a"].event, said["a"].time.isoformat()) == (
        "Ann",
        "e1",
        "2026-03-01T21:30:00+08:00",
    )


async def test_an_event_without_a_place_takes_its_sessions_last_and_is_never_global(capture):
    await capture.send(user("a", project="shop"), END, user("b"), END, user("c", project="blog"), END, user("d"), END)
    await capture.send(*(event | {"session": name} for name in "tu" for event in (user(name), END)))
    await capture.flush()
    homes = {document.messages[0].text: document.project for document in capture.documents.values()}
    assert [homes[text].label for text in "abcd"] == ["shop", "shop", "blog", "blog"]
    assert len({homes[text].id for text in "actu"} - {0}) == 4


@pytest.mark.parametrize("per_project", [False, True])
@pytest.mark.parametrize(
    ("switch", "reason"),
    [
        ("enabled", "disabled"),
        ("auto_retain", "auto_retain_off"),
        ("write_enabled", "write_disabled"),
        ("include_subagents", "subagent"),
    ],
)
async def test_an_excluded_event_is_acknowledged_counted_and_not_stored(capture, switch, reason, per_project):
    off, on = {"projects": {"shop": {switch: False}}}, {switch: False, "projects": {"blog": {switch: True}}}
    capture.configure(**off if per_project else on)
    tally = await capture.send(*turn("s", 1, "excluded", project="shop", parent="p"))
    assert (tally.accepted, tally.skipped, await capture.skipped()) == (3, 3, {reason: 3})
    await capture.send(*turn("t", 1, "included", project="blog", parent="p"))
    assert await capture.flush() == [["included"]]


async def test_the_journal_is_trimmed_to_ids_outcomes_and_hashes(capture):
    await capture.send(*turn("s", 1, "a zebra", "a quagga", reason="error", project="shop"))
    await capture.flush()
    assert await capture.rows("SELECT outcome, label FROM turns JOIN projects ON projects.id = project") == [
        ("error", "shop")
    ]
    assert await capture.rows("SELECT count(DISTINCT digest) FROM heard") == [(2,)]
    assert await capture.rows("SELECT count(*) FROM seen_events") == [(4,)]
    capture.db.close()
    assert b"zebra" not in capture.file.read_bytes()
