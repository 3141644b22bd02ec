"""What the provider publishes of turns that Hermes hands over late, twice over or not at all."""

from collections import defaultdict

import pytest

from recalld.harnesses.hermes import Provider
from tests.integration.test_dsh_plugin import spooled
from tests.support.hermes_rows import CLARIFIED, HermesHome, answer, call, result, steer, user

STOPPED = answer("Operation interrupted.", None)


class Chat:
    """A provider without a daemon, so that its events are in the spool."""

    def __init__(self, root):
        self.root, self.folder, self.hermes = root, root / "shop", HermesHome(root)
        self.provider = Provider(str(root), lambda: self.folder)
        self.provider.initialize("s", hermes_home=str(root))

    def turn(self, prompt, *rows):
        self.provider.on_turn_start(0, prompt)
        self.hermes.write(user(prompt), *rows)
        return [user(prompt), *rows]

    def published(self):
        turns = defaultdict(list)
        for event in {event["id"]: event for event in spooled(self.root)}.values():
            if words := event.get("text") or event.get("reason"):
                turns[event["turn"]].append(words)
        return list(turns.values())


@pytest.fixture
def chat(root):
    return Chat(root)


def test_an_interrupted_turn_goes_with_the_next_even_if_its_prompt_is_the_same(chat):
    first = chat.turn("Go.", call(), result(CLARIFIED), call(), result(CLARIFIED, "c2"), STOPPED)
    first[2] = result(CLARIFIED + steer("Not there."))
    chat.provider.sync_turn("Go.", "Done.", messages=first + chat.turn("Go.", answer("Done.")))
    chat.provider.shutdown()
    assert chat.published() == [
        ["Go.", "Which?", "yes", "Not there.", "Which?", "yes", "interrupted"],
        ["Go.", "Done.", "completed"],
    ]


def test_turns_that_are_handed_over_after_the_session_has_ended_come_once(chat):
    first = chat.turn("Go.", answer("One."))
    second = first + chat.turn("Go.", answer("Two."))
    chat.provider.on_session_end(second + chat.turn("Stop.", answer("Half an ans", None)))
    chat.provider.sync_turn("Go.", "One.", messages=first)
    chat.provider.sync_turn("Go.", "Two.", messages=second)
    chat.provider.shutdown()
    assert chat.published() == [["Stop.", "interrupted"], ["Go.", "One.", "completed"], ["Go.", "Two.", "completed"]]


def test_an_undo_that_no_provider_was_told_of_is_found_with_the_next_turn(chat):
    chat.provider.sync_turn("Wrong.", "Done.", messages=chat.turn("Wrong.", answer("Done.")))
    chat.hermes.sql("UPDATE messages SET active = 0")
    chat.provider.sync_turn("Right.", "Done.", messages=chat.turn("Right.", answer("Done.")))
    assert chat.published() == [["Wrong.", "Done.", "completed", "aborted"], ["Right.", "Done.", "completed"]]


def test_an_interrupted_turn_that_ended_in_an_ignored_folder_stays_out(chat, root):
    (root / "ignore").write_text(str(root / "acme"))
    chat.turn("A secret.", call(), result(CLARIFIED), STOPPED)
    chat.folder = root / "acme"
    chat.turn("Leave.", call(), result("{}"), STOPPED)
    chat.folder = root / "shop"
    chat.provider.sync_turn("Hi.", "Hello.", messages=chat.turn("Hi.", answer("Hello.")))
    assert [event["text"] for event in spooled(root) if event.get("text")] == ["Hi.", "Hello."]


def test_a_damaged_database_or_message_costs_no_answered_turn(chat, root):
    (root / "state.db").write_text("damaged " * 100)
    chat.provider.on_turn_start(1, "Go.")
    messages = [None, user(7), user("Go."), call(), result(CLARIFIED), answer("Done.")]
    chat.provider.sync_turn("Go.", "Done.", messages=messages)
    assert chat.published() == [["Go.", "Which?", "yes", "Done.", "completed"]]
