"""What a backfill does to turns that are stored already. The turns are sent as the history readers send them."""

import itertools
from datetime import timedelta

import pytest

from recalld.capture.turns import UNDONE
from tests.support.daemon import turn
from tests.support.history import LONG_AGO
from tests.support.shared import shared_daemon

EDITOR = "Open tabs: " + " ".join(f"shop/module{number}.py" for number in range(90)) + "\n\nRename the cart module."
_numbers = itertools.count()


def at(second):
    return (LONG_AGO + timedelta(seconds=second)).isoformat()


def user(second, text):
    return {"id": f"line{second}", "role": "user", "text": text, "time": at(second)}


def agent(second, text):
    return user(second, text) | {"role": "assistant"}


class Session:
    def __init__(self, daemon):
        self.daemon, self.name = daemon, f"work{next(_numbers)}"
        self.where = {"cwd": str(daemon.root / self.name), "harness": "test", "session": self.name}
        (daemon.root / self.name).mkdir()

    def live(self, key, *messages, reason="completed", **end):
        events = [message | {"type": "message", "id": f"live.{message['id']}"} for message in messages]
        events.append({"type": "turn/end", "reason": reason} | end)
        self.daemon.call("events", [event | self.where | {"turn": key} for event in events])
        self.daemon.flush()

    def past(self, key, *messages, **fields):
        return self.where | {"key": key, "messages": messages} | fields

    def backfill(self, *turns, **options):
        return self.daemon.call("backfill", turns=turns, **options)["messages"]

    def conversation(self):
        """Each memory that is recalled, after the one that it follows."""
        self.daemon.flush()
        query = "SELECT previous, id, text FROM memories WHERE session = ? AND state IN ('active', 'repeat')"
        rows = self.daemon.sql(query, self.name)
        following = {previous: row for previous, *row in rows}
        chain, memory = [], None
        while memory in following:
            memory, text = following[memory]
            chain.append(text)
        assert len(chain) == len(rows), rows
        return chain

    def call(self, action, /, **fields):
        return self.daemon.call(action, {"cwd": self.where["cwd"], "confirm": True} | fields)

    def found(self, query):
        self.daemon.flush()
        return self.daemon.recall(query, cwd=self.where["cwd"])


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        yield daemon


@pytest.fixture
def session(shared):
    return Session(shared)


@pytest.fixture(params=["live", "by backfill"])
def store(request, session):
    if request.param == "live":
        return session.live

    def backfill(key, *messages):
        session.backfill(session.past(f"old {key}", *messages))
        session.daemon.flush()

    return backfill


def test_a_misread_prompt_gives_way_to_its_right_reading_once(session, store):
    store("t1", user(1, EDITOR), agent(2, "Renamed."))
    store("t2", user(3, "Now the tests."), agent(4, "They pass."))
    past = session.past("t1", user(1, "Rename the cart module."), agent(2, "Renamed."), misread=[user(1, EDITOR)])
    assert session.backfill(past, dry_run=True) == {"new": 1, "known": 1, "withdrawn": 1}
    assert session.found("open tabs")
    assert session.backfill(past) == {"new": 1, "known": 1, "withdrawn": 1}
    assert session.backfill(past) == {"known": 2}
    assert session.conversation() == ["Rename the cart module.", "Renamed.", "Now the tests.", "They pass."]
    assert not session.found("open tabs")


def test_one_answer_to_different_prompts_is_no_repeat_once_their_common_wrapping_is_gone(session):
    prompts, turns = ["Rename the cart.", "Drop the index."], []
    for second, prompt in zip((10, 20), prompts, strict=True):
        session.live(str(second), user(second, "A template."), agent(second + 1, "It is 4 files."))
        said = user(second, prompt), agent(second + 1, "It is 4 files.")
        turns.append(session.past(str(second), *said, misread=[user(second, "A template.")]))
    session.backfill(*turns)
    assert session.conversation() == [prompts[0], "It is 4 files.", prompts[1], "It is 4 files."]
    assert len(session.daemon.sql("SELECT DISTINCT fingerprint FROM memories WHERE text = 'It is 4 files.'")) == 2


def test_a_misread_prompt_that_still_waits_for_its_batch_is_never_retained(session):
    session.daemon.call("events", turn(session.name, "t1", "Wake up.", "Nothing new.", cwd=session.where["cwd"]))
    past = session.past("t1", agent(2, "Nothing new."), misread=[user(1, "Wake up.")])
    assert session.backfill(past) == {"known": 1, "withdrawn": 1}
    assert session.conversation() == ["Nothing new."]


def test_the_persons_own_copy_of_a_machine_text_stays(session):
    session.live("t1", user(1, "Check the deploy."), agent(2, "All is well."))
    woken = session.past("t2", agent(4, "Still well."), misread=[user(3, "Check the deploy.")])
    typed = session.past("t1", user(1, "Check the deploy."), agent(2, "All is well."))
    assert session.backfill(woken) == {"new": 1}
    assert session.backfill(woken, typed) == {"known": 3}
    assert session.conversation() == ["Check the deploy.", "All is well.", "Still well."]


def test_forgotten_words_do_not_come_back_in_their_right_reading(session, store):
    store("t1", user(1, EDITOR), agent(2, "Done."))
    ids = session.daemon.sql("SELECT uid FROM memories WHERE session = ? AND role = 'user'", session.name)
    session.call("forget", ids=[uid for (uid,) in ids])
    session.backfill(
        session.past("t1", user(1, "Rename the cart module."), agent(2, "Done."), misread=[user(1, EDITOR)])
    )
    assert not session.found("rename cart")


@pytest.mark.parametrize("action", ["retract", "correct", "supersede"])
def test_words_that_were_put_right_do_not_come_back_in_their_right_reading(session, store, action):
    words = "The staging database listens on port 5433."
    store("t1", user(1, f"Open tabs: db.py\n\n{words}"), agent(2, "Done."))
    change = {"id": session.found("staging port")[0]["id"], "reason": "wrong", "content": "Staging is on port 7000."}
    session.call("hygiene", action=action, **change)
    past = session.past("t1", user(1, words), agent(2, "Done."), misread=[user(1, f"Open tabs: db.py\n\n{words}")])
    assert session.backfill(past) == {"known": 1}
    assert "port 5433" not in str(session.found("staging port"))


def test_a_missed_answer_is_found_by_its_question_in_its_place(session, store):
    store("t1", user(1, "Add a shopping cart."), agent(4, "The cart is in place."))
    assert session.found("cart")  # The index has the old links.
    said = [user(1, "Add a shopping cart."), agent(2, "Which store should hold sessions?"), user(3, "Valkey")]
    assert session.backfill(session.past("t1", *said, agent(4, "The cart is in place."))) == {"new": 2, "known": 2}
    assert session.conversation() == [*(one["text"] for one in said), "The cart is in place."]
    assert "Valkey" in [memory["text"] for memory in session.found("store for sessions")]


@pytest.mark.parametrize("began_live", [False, True])
def test_words_that_reach_a_hook_only_after_a_backfill_are_not_doubled(session, began_live):
    said = user(1, "Add a cart."), agent(2, "Which store?"), user(3, "Valkey")
    if began_live:
        session.live("t1", said[0], reason="error")
    session.backfill(session.past("t1", *said))
    session.live("t1", *said[1:])
    session.live("t2", user(4, "Valkey"))
    assert session.conversation() == ["Add a cart.", "Which store?", "Valkey", "Valkey"]


def test_two_readings_that_differ_only_in_private_text_are_stored_once(session, store):
    store("t1", user(1, "My rate: <private>in a paste</private>"))
    right = user(1, "My rate: [redacted]") | {"id": "line1+said"}
    past = session.past("t1", right, misread=[user(1, "My rate: <private>in a paste</private>")])
    for _ in range(2):
        session.backfill(past)
        assert session.conversation() == ["My rate: [redacted]"]


def test_a_turn_that_was_discarded_although_work_had_begun_comes_back_in_its_place(session):
    session.live("t1", user(1, "Add refunds."), reason="aborted")
    session.live("t2", user(2, "Add refunds."), agent(3, "Added."))
    same_ids = user(1, "Add refunds.") | {"id": "live.line1"}
    turns = session.past("t1", same_ids, outcome="interrupted"), session.past("t2", user(2, "Add refunds."))
    assert session.backfill(*turns) == {"new": 1, "known": 1}
    assert session.backfill(*turns) == {"known": 2}
    assert session.conversation() == ["Add refunds.", "Add refunds.", "Added."]


def test_an_undone_turn_is_withdrawn_once_and_its_retry_stays(session, store):
    first, retry = (user(1, "Use SOAP."), agent(2, "SOAP it is.")), (user(3, "Use SOAP."), agent(4, "Switched."))
    store("t1", *first)
    store("t2", *retry)
    turns = session.past("other1", *first, outcome=UNDONE), session.past("other2", *retry)
    assert session.backfill(*turns) == {"undone": 2, "withdrawn": 2, "known": 2}
    assert session.backfill(*turns) == {"undone": 2, "known": 2}
    assert session.conversation() == ["Use SOAP.", "Switched."]


def test_an_undone_turn_that_was_never_heard_does_not_take_its_retry(session):
    session.live("t2", user(3, "Use SOAP."), agent(4, "Switched."))
    assert session.backfill(session.past("t1", user(1, "Use SOAP."), outcome=UNDONE)) == {"undone": 1}
    undone = session.past("t1", user(1, "Use SOAP."), agent(2, "Switched."), outcome=UNDONE)
    retry = session.past("unknown", user(3, "Use SOAP."), agent(4, "Switched."))
    assert session.backfill(undone, retry) == {"undone": 2, "known": 2}
    assert session.conversation() == ["Use SOAP.", "Switched."]


def test_a_turn_that_was_undone_live_stays_out_whatever_the_history_says(session):
    session.backfill(session.past("t1", user(1, "Use SOAP."), agent(2, "Switched.")))
    session.live("t1", reason="aborted", undone=True)
    session.live("t2", user(3, "Use REST."), reason="aborted", undone=True)
    turns = session.past("t1", user(1, "Use SOAP.")), session.past("t2", user(3, "Use REST."), outcome="interrupted")
    assert session.backfill(*turns) == {"undone": 2}
    assert session.conversation() == []


def test_what_a_fork_undoes_stays_in_the_session_that_it_was_copied_from(session):
    copied = user(1, "Use SOAP.") | {"id": "0b8f5d0e-5c1a-4e0b-9a57-3f2f6f1d2c11"}
    session.backfill(session.past("t1", copied))
    assert session.backfill(session.past("t1", copied, outcome=UNDONE, session="a fork")) == {"undone": 1}
    assert session.conversation() == ["Use SOAP."]


def test_a_fact_that_was_pruned_for_an_undone_one_comes_back(session):
    session.live("t1", user(1, "The queue is RabbitMQ."))
    session.live("t2", user(2, "the queue is RabbitMQ"))
    session.call("hygiene", action="prune", dry_run=False)
    assert [memory["text"] for memory in session.found("queue")] == ["the queue is RabbitMQ"]
    session.live("t2", reason="aborted", undone=True)
    assert [memory["text"] for memory in session.found("queue")] == ["The queue is RabbitMQ."]


@pytest.mark.parametrize("value", ["yes", 1, {}, None])
def test_undone_in_another_shape_is_ignored(session, value):
    session.live("t1", user(1, "Add refunds."), reason="aborted", undone=value)
    assert session.backfill(session.past("t1", user(1, "Add refunds."), outcome="interrupted")) == {"new": 1}
