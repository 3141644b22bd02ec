"""`recalld sessions`, and the options of `recalld recall` that read past work."""

import re

import pytest

from tests.support.daemon import turn
from tests.support.git import repository
from tests.support.shared import shared_daemon

CHECKOUT = "3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c"
ASKED = "The checkout total is a cent off from what the payment service charges. Fix it."
ASIDE = "Let me read the cart module first."
FIXED = "Each line was rounded before the sum. The total is now rounded once, and the tests pass."
THEME = "Now add a dark theme to the admin pages, with a switch in the header."
COMMANDS = [{"command": "pytest tests/cart", "ok": False}, {"command": "uv run pytest tests/cart", "ok": True}]
HOSTILE = "[bold]x[/bold] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\u202e\r"


def worked(session, number, time, *texts, files=(), commands=(), **common):
    common = {"project": "shop", "branch": "main", "time": f"2026-03-{time}:00Z"} | common
    events = turn(session, number, *texts, **common)
    events[-2] |= {"files": list(files), "commands": list(commands)}
    return events


@pytest.fixture(scope="module")
def daemon():
    with shared_daemon() as daemon:
        daemon.env["TZ"] = "UTC"
        daemon.restart()
        checkout = {"harness": "codex", "branch": "fix/cents"}
        first = worked(CHECKOUT, 1, "02T10:00", ASKED, FIXED, files=["src/cart.py"], commands=COMMANDS, **checkout)
        first.insert(2, first[1] | {"id": "aside", "role": "assistant", "text": ASIDE})
        events = [
            *worked("older", 1, "01T09:00", "Upgrade the ORM to version 2.", "The ORM is upgraded, and nothing broke."),
            *first,
            *worked("helper", 1, "02T10:05", "Find all rounding.", "It is in two files.", parent=CHECKOUT, **checkout),
            *worked(CHECKOUT, 2, "02T10:30", THEME, reason="interrupted", **checkout),
            *worked("post", 1, "03T08:00", "Write a post about the release.", "It is drafted.", project="blog"),
        ]
        daemon.call("events", events)
        daemon.flush()
        yield daemon


def sees(daemon, *words, **run):
    done = daemon.cli(*words, **run)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(daemon, *words):
    done = daemon.cli(*words)
    assert done.returncode and "Traceback" not in done.stderr
    return done.stderr


def names(daemon, *words):
    return [one["session"] for one in daemon.cli_json("sessions", *words)["sessions"]]


def test_the_list_is_of_one_project_newest_first_and_without_subagents(daemon):
    assert sees(daemon, "sessions", "--project", "shop").splitlines()[:4] == [
        f"3f2a9c1e-7b4d  {ASKED}",
        "  2026-03-02 10:00 to 10:30, codex, branch fix/cents, 2 turns",
        "older  Upgrade the ORM to version 2.",
        "  2026-03-01 09:00, test, branch main, 1 turn",
    ]
    assert names(daemon, "--project", "shop", "list") == [CHECKOUT, "older"]
    latest = sees(daemon, "sessions", "list", "--all", "--limit", 1)
    assert "project blog" in latest and ASKED not in latest and "higher --limit" in latest


def test_an_empty_list_says_what_to_do(daemon, make_daemon):
    assert "`recalld sessions --all`" in sees(daemon, "sessions")
    assert "`recalld backfill`" in sees(make_daemon().start(), "sessions")


def test_a_session_is_shown_as_threads_with_their_work(daemon):
    shown = sees(daemon, "sessions", "show", CHECKOUT)
    assert shown.splitlines()[3:] == [
        "Thread 1 of 2",
        "2026-03-02 10:00",
        f"  user    {ASKED}",
        f"  agent   {FIXED}",
        "  edited  src/cart.py",
        "  failed  pytest tests/cart",
        "  worked  uv run pytest tests/cart",
        "",
        "Thread 2 of 2",
        "2026-03-02 10:30, interrupted",
        f"  user    {THEME}",
        "",
        "Subagents (1)",
        "helper  Find all rounding.",
        "  2026-03-02 10:05, codex, branch fix/cents, 1 turn",
    ]
    assert sees(daemon, "sessions", "3f2a9c1e-7b4d") == shown
    assert "  agent   Find all rounding.\n" in sees(daemon, "sessions", "helper")


def test_whole_messages_have_ids_that_read_the_conversation(daemon):
    full = sees(daemon, "sessions", "--full", "3f2a")
    aside = re.search(rf"  agent   {ASIDE}\n  id      (\S+)\n", full)[1]
    around = sees(daemon, "recall", "--id", aside, "--project", "shop")
    assert around.index(ASKED) < around.index(ASIDE) < around.index(FIXED) and "--id" not in around
    alone = sees(daemon, "recall", "--id", aside, "--limit", 1, "--project", "shop")
    assert FIXED not in alone and f"--id {aside} reads further back" in alone and f"--id {aside} reads on" in alone


def test_a_name_must_fit_one_session(daemon):
    for harness in ("codex", "dsh"):
        daemon.tell(f"Ask {harness} to tidy the imports.", session="twin", harness=harness, time="2026-01-01T00:00:00Z")
    assert "`recalld sessions` lists them" in refusal(daemon, "sessions", "nothing")
    assert "twin (dsh)" in refusal(daemon, "sessions", "twin")
    assert "Ask dsh" in sees(daemon, "sessions", "--harness", "dsh", "twin")


def test_pages_are_joined_into_one_list_and_into_whole_threads(daemon):
    where = {"project": "long", "time": "2026-02-01T00:00:00Z"}
    prompts = [f"still failing, attempt {n}" if n % 7 else f"Write chapter {n} of the manual." for n in range(205)]
    daemon.call("events", [one for n, text in enumerate(prompts) for one in turn("long", n, text, f"{n}.", **where)])
    daemon.call("events", [one for n in range(205) for one in turn(f"s{n}", 1, f"Fix bug {n}.", **where)])
    daemon.flush()
    at_once = daemon.call("sessions/show", session="long", limit=500)
    assert [one["prompt"] for thread in at_once["threads"] for one in thread["turns"]] == prompts
    assert 1 < len(at_once["threads"]) < 100 and daemon.cli_json("sessions", "long") == at_once
    assert len(set(names(daemon, "--project", "long", "--limit", 300))) == 206


def test_stored_text_does_not_drive_the_terminal_or_pass_for_a_label(daemon):
    work = {"files": ["[red]a.py"], "commands": [{"command": f"make {HOSTILE}\nmake all", "ok": False}]}
    where = {"project": "odd", "branch": f"{HOSTILE}\nb", "harness": "[i]h"}
    daemon.call("events", worked("odd[b]", 1, "01T00:00", f"Print {HOSTILE}", "Ok.\n  worked  rm x", **work, **where))
    daemon.flush()
    terminal = daemon.env | {"FORCE_COLOR": "1"}
    for words in (["--project", "odd"], ["odd[b]"], ["odd[b]", "--full"], ["odd[b]", "--json"]):
        shown = re.sub(r"\x1b\[(0|1|2|3[1-6])m", "", sees(daemon, "sessions", *words, env=terminal))
        assert "[bold]x[/bold] :smile:" in shown and "[i]h" in shown
        assert shown.replace("\n", "").isprintable() and "\n  worked" not in shown


def test_recall_is_narrowed_by_file_and_period_and_shows_the_work(daemon):
    by_file = sees(daemon, "recall", "--file", "cart.py", "--project", "shop")
    assert f"{FIXED}\n  edited  src/cart.py\n  worked  uv run pytest tests/cart\n\n" in by_file and "ORM" not in by_file
    early = sees(daemon, "recall", "--until", "2026-03-01", "--project", "shop")
    assert "ORM" in early and ASKED not in early
    assert "ORM" not in sees(daemon, "recall", "ORM upgrade", "--since", "2026-03-02", "--project", "shop")


def test_recall_says_when_a_file_has_changed_since(daemon):
    folder = repository(daemon.root / "site")
    (folder / "app.py").write_text("one")
    events = turn("edit", 1, "Add a health route to the app.", "The health route is added.", cwd=str(folder))
    events[-2]["files"] = ["app.py"]
    daemon.call("events", events)
    daemon.flush()
    assert "  edited  app.py\n\n" in sees(daemon, "recall", "--file", "./app.py", cwd=folder)
    (folder / "app.py").write_text("two")
    assert "(changed since)" in sees(daemon, "recall", "--file", "./app.py", cwd=folder)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["recall"], "Say what to look for"),
        (["recall", "--file", "a.py", "--explain"], "needs a query"),
        (["recall", "--since", "yesterday"], "such as 2026-03-01"),
        (["sessions", "--all", "--project", "shop"], "does not go with"),
    ],
)
def test_options_that_cannot_work_are_refused_with_the_cause(daemon, words, cause):
    assert cause in refusal(daemon, *words)
