"""Whose words real dsh's events hold, live and by backfill."""

import pytest

from tests.support.history import assert_backfill_matches_live

QUESTIONS = [
    {"id": "db", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "Postgres"}]},
    {"id": "skipped", "question": "Which licence?"},
    {"id": "port", "question": "用哪个端口？"},
]


@pytest.fixture
def said(dsh, daemon, make_daemon):
    def compared():
        assert_backfill_matches_live(daemon, make_daemon().start(), DSH_HOME=str(dsh.home))
        return daemon.sql("SELECT role, text FROM memories ORDER BY id")

    return compared


def test_answers_a_steer_and_an_interruption(dsh, model, said):
    dsh.rows.append({"insert": [{"id": "ask", "name": "@deepseek-ai/dsh-tool-ask-user"}]})
    answers = [
        {"id": "db", "selected": ["Postgres"]},
        {"id": "skipped", "selected": []},
        {"id": "port", "selected": [], "custom": "8443，别用 80"},
    ]
    dsh.add_bystander(answers=[answers], steer="And keep it small.")
    model.script = [("ask_user_question", {"questions": QUESTIONS}), ("memory_status", {})]
    dsh.ask("Set up the service.")
    dsh.rows.pop()
    dsh.add_bystander(cancel="at work")
    model.script = [("memory_status", {})]
    dsh.ask("Move it to Nomad.", status=1)
    assert said() == [
        ("user", "Set up the service."),
        ("assistant", "Which database?"),
        ("user", "Postgres"),
        ("assistant", "用哪个端口？"),
        ("user", "8443，别用 80"),
        ("user", "And keep it small."),
        ("assistant", "Noted."),
        ("user", "Move it to Nomad."),
    ]


def test_the_reason_for_refusing_a_plan_is_kept_and_the_plan_is_not(dsh, model, said):
    dsh.add_bystander(commands=["/plan"], answers=[[{"id": "plan-review", "selected": [], "custom": "Never drop it."}]])
    model.script = [("exit_plan_mode", {"plan": "# Plan\nDrop the table."})]
    dsh.ask("Plan the migration.")
    assert said() == [("user", "Plan the migration."), ("user", "Never drop it."), ("assistant", "Noted.")]


def test_a_goal_is_kept_as_it_was_typed(dsh, said):
    dsh.add_bystander(commands=["/goal get the build green", "/goal clear"])
    dsh.ask("Hello.")
    assert sorted(said()) == [("assistant", "Noted."), ("user", "/goal get the build green"), ("user", "Hello.")]
