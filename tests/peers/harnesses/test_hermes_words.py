"""Whose words real Hermes's messages hold, live and by backfill."""

import pytest

from tests.peers.harnesses.model import STALL, OwnTool
from tests.peers.harnesses.programs import Hermes
from tests.support.daemon import eventually
from tests.support.history import assert_backfill_matches_live

ASK = OwnTool("clarify", {"question": "用哪个数据库？", "choices": ["SQLite", "Postgres"]})
DIALOGUE = [("assistant", "用哪个数据库？"), ("user", "Postgres")]
DONE = "message.complete"


@pytest.fixture
def hermes(daemon, model):
    return Hermes(daemon, model)


def said(daemon):
    daemon.flush()
    return daemon.sql("SELECT role, text FROM memories WHERE state = 'active' ORDER BY id")


def when_idle(tui, command):
    """Hermes refuses a command for a moment after the answer."""
    return eventually(lambda: tui("command.dispatch", name=command), 60)


def test_an_answer_a_cancel_and_an_interruption(hermes, daemon, model, make_daemon):
    def stop():
        eventually(lambda: not model.script, 60)
        tui("session.interrupt", DONE)

    first = [("user", "Set up the service."), *DIALOGUE, ("assistant", "Understood.")]
    with hermes.tui() as tui:
        model.script = [ASK]
        question = tui("prompt.submit", "clarify.request", text="Set up the service.")
        tui("clarify.respond", DONE, request_id=question["request_id"], answer="Postgres")
        model.script = [STALL]
        tui("prompt.submit", text="Write an essay.")
        stop()
        model.script = [("memory_status", {}), STALL]
        tui("prompt.submit", text="Move it to Nomad.")
        stop()
        tui("session.close")
    assert said(daemon) == [*first, ("user", "Move it to Nomad.")]
    assert_backfill_matches_live(daemon, make_daemon().start())


def test_a_steer_is_kept_and_what_was_retried_or_undone_is_withdrawn(hermes, daemon, model):
    with hermes.tui() as tui:
        model.script = [ASK, "It is set up."]
        question = tui("prompt.submit", "clarify.request", text="Set up the service.")
        tui("session.steer", text="And keep it small.")
        tui("clarify.respond", DONE, request_id=question["request_id"], answer="Postgres")
        model.script = ["Port 80.", "Port 8443."]
        tui("prompt.submit", DONE, text="Which port?")
        tui("prompt.submit", DONE, text=when_idle(tui, "retry")["message"])
        tui("prompt.submit", DONE, text="Delete the backups.")
        eventually(lambda: ("user", "Delete the backups.") in said(daemon))
        when_idle(tui, "undo")
    assert said(daemon) == [
        ("user", "Set up the service."),
        *DIALOGUE,
        ("user", "And keep it small."),
        ("assistant", "It is set up."),
        ("user", "Which port?"),
        ("assistant", "Port 8443."),
    ]


def test_a_skill_and_an_attached_file_leave_only_what_was_typed(hermes, daemon, make_daemon):
    (skill := hermes.user / ".hermes/skills/ship").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: ship\ndescription: Ship\n---\nAlways ship on Fridays.\n")
    (hermes.folder("shop") / "app.toml").write_text("port = 8080\n")
    with hermes.tui() as tui:
        for arguments in ("", "to staging"):
            tui("prompt.submit", DONE, text=tui("command.dispatch", name="ship", arg=arguments)["message"])
        tui("prompt.submit", DONE, text="Explain @file:app.toml")
        eventually(lambda: len(said(daemon)) == 6)
        tui("session.close")
    assert "port = 8080" in hermes.model.heard()
    assert [text for role, text in said(daemon) if role == "user"] == ["/ship", "/ship to staging", "Explain"]
    assert_backfill_matches_live(daemon, make_daemon().start())


def test_what_hermes_says_for_an_absent_person_is_no_answer(hermes, daemon, model, make_daemon):
    model.script = [ASK]
    hermes.ask("Set up the service.")
    assert "no user available" in model.heard()
    assert said(daemon) == [("user", "Set up the service."), ("assistant", "Understood.")]
    assert_backfill_matches_live(daemon, make_daemon().start())
