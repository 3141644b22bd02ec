"""`recalld rules`, and the count of suggestions with which `setup` and `backfill` end."""

import itertools
import json
from pathlib import Path

import pytest

from tests.support import history
from tests.support.shared import shared_daemon

STANDS = "From now on, always use pnpm, never npm."
PERHAPS = "Don't add comments to the code."
_numbers = itertools.count()


class Person:
    """Someone at a terminal, in a project of their own."""

    def __init__(self, daemon):
        self.daemon, self.project = daemon, f"work{next(_numbers)}"

    def run(self, *words):
        return self.daemon.cli("rules", *words, "--project", self.project)

    def sees(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def says(self, text, **fields):
        self.daemon.tell(text, project=self.project, **fields)
        return self.rules()[text]["id"]

    def is_offered(self, *texts):
        for text in texts:
            self.daemon.call("retain", content=text, project=self.project, author="agent")
        self.daemon.flush()
        return [self.rules()[text]["id"] for text in texts]

    def rules(self):
        return {rule["text"]: rule for rule in self.daemon.call("rules", action="list", project=self.project)["rules"]}

    def states(self):
        return {text: rule["state"] for text, rule in self.rules().items()}


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        yield daemon


@pytest.fixture
def person(shared):
    return Person(shared)


def test_an_empty_list_says_how_to_get_a_rule(person):
    assert "No rule stands" in (shown := person.sees()) and "recalld rules add TEXT" in shown
    assert person.sees("list") == shown


def test_each_rule_is_listed_with_its_source(person):
    standing = person.says(STANDS, session="monday", time="2026-03-02T12:00:00+00:00")
    person.says(PERHAPS)
    suggested = person.says(PERHAPS)
    shown = person.sees()
    assert f"{standing}  {STANDS}\n  project, 2026-03-02, user, session monday\n" in shown
    assert shown.index(standing) < shown.index("Suggested (1)") < shown.index(suggested)
    assert "said in 2 sessions" in shown
    assert f"recalld rules accept ID --project {person.project}" in shown.splitlines()[-1]
    assert json.loads(person.sees("--json"))["rules"] == list(person.rules().values())


def test_all_shows_the_other_suggestions_and_what_ended_a_rule(person):
    topics = "linting caching billing routing logging paging hashing parsing signing tracing queuing zipping".split()
    ids = person.is_offered(*(f"{topic.title()} needs {topic[::-1]}." for topic in topics))
    person.says("From now on, indent with tabs.")
    person.says(later := "From now on, indent with spaces instead of tabs.")
    shown, everything = person.sees(), person.sees("--all")
    assert sum(id_ in shown for id_ in ids) == 10 and "ended by" not in shown
    assert "2 more suggestion(s) and 1 dismissed or ended" in shown
    assert all(id_ in everything for id_ in ids) and f'ended by "{later}"' in everything


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("never push --force or rm -rf", "never push --force or rm -rf"),
        ("--tier project pass --json and --help to gh --tier=project", "pass --json and --help to gh"),
        ("--no-verify is banned", "--no-verify is banned"),
        ("run npm test -- --watch", "run npm test -- --watch"),
        ("-- call gh with --json", "call gh with --json"),
        ("提交前 先跑测试", "提交前 先跑测试"),
    ],
)
def test_unquoted_words_lose_nothing(person, typed, text):
    assert text in person.daemon.cli("rules", "add", "--project", person.project, *typed.split()).stdout
    assert person.states() == {text: "standing"}


def test_several_are_decided_at_once_by_the_starts_of_their_ids(person):
    first, second, third = person.is_offered("Deploys need a review.", "Prices are in cents.", "Logs are JSON.")
    assert person.sees("accept", first[:6], second, second[:8]).count("Accepted") == 2
    assert json.loads(person.sees("dismiss", third[:6], first, "--json"))["ids"] == [third, first]
    assert [person.rules()[text]["id"] for text, state in person.states().items() if state == "standing"] == [second]
    assert "cents" in person.daemon.context("hello there", project=person.project)["text"]


def test_a_rule_is_reworded(person):
    id_ = person.says(PERHAPS)
    assert f"It was: {PERHAPS}" in person.sees("accept", id_, "--text", "Comment only to say why.")
    person.sees("edit", id_[:6], *"Never use --amend on main".split())
    assert person.states() == {"Never use --amend on main": "standing"}


def test_a_rule_and_a_note_move_between_the_tiers(daemon):
    person = Person(daemon)
    id_ = person.says(STANDS)
    daemon.call("notes", action="write", key="db port", content="It is 6543", project=person.project)
    moved = person.sees("move", id_, "note:")
    assert moved.count("stands in every project") == 2 and "'note:global:db port'" in moved
    assert "already" in person.run("move", id_, "--tier", "global").stderr
    assert "stands in this project" in person.sees("move", id_)
    assert "notes history --tier global" in person.sees("dismiss", "note:global:db port")


def test_a_mistake_changes_nothing(person):
    id_ = person.says(PERHAPS)
    for key in ("db.port", "db.host"):
        person.daemon.call("notes", action="write", key=key, content=f"See {key}", project=person.project)
    before = person.rules()
    for words, code in [
        (("accept", id_, "nothing"), "not_found"),
        (("dismiss", id_, "note:project:db"), "ambiguous_id"),
        (("dismiss", ""), "id_required"),
        (("accept", id_, "--text", "two", "words"), "invalid"),
        (("add", " "), "text_required"),
    ]:
        done = person.run(*words, "--json")
        assert done.returncode and done.stderr.startswith("recalld: ") and json.loads(done.stdout)["error"] == code
    assert person.daemon.cli("rules", "--project", person.project, "dismiss", id_).returncode == 2
    assert person.rules() == before


def test_a_note_is_shown_with_its_lead_in(person):
    file = person.daemon.call("notes/file", project=person.project, create=True)["path"]
    Path(file).write_text("Never do these:\n\n- Push to main\n")
    assert 'Push to main (under "Never do these' in person.sees()


def test_stored_text_cannot_drive_the_terminal_or_forge_a_line(person):
    id_ = person.says(STANDS)
    hostile = "[red]Use[/red] \x1b[2J\x9b31m\u202e tabs\nSuggested (9)"
    person.daemon.sql("UPDATE rules SET quote = ?, session = ? WHERE id = ?", hostile, hostile, id_)
    shown, as_json = person.sees(), person.sees("--json")
    assert "[red]Use[/red]" in shown and "\nSuggested" not in shown
    assert not set("\x1b\x9b\u202e") & set(shown + as_json + person.sees("dismiss", id_))
    assert json.loads(as_json)["rules"][0]["text"] == hostile


def test_backfill_and_setup_say_how_many_wait_and_where(daemon):
    assert "suggested" not in daemon.cli("backfill").stdout
    for name in ("shop", "blog"):
        (folder := daemon.root / name).mkdir()
        history.write("claude-code", Path(daemon.env["HOME"]), name, folder, [(PERHAPS, "Understood.")])
    daemon.call("retain", content="Keep answers brief.", tier="global", author="agent")
    daemon.flush()
    assert "suggested" not in daemon.cli("backfill", "--dry-run").stdout + daemon.cli("setup", "--dry-run").stdout
    assert daemon.cli_json("backfill")["suggestions"] == {"total": 3, "global": 1, "projects": {"shop": 1, "blog": 1}}
    assert daemon.cli("backfill").stdout.endswith("1 for every project: recalld rules\n")
    declined = daemon.cli("setup", input="n\n" * 9).stdout
    backfilled = daemon.cli("setup", input="n\n" * (declined.count("]: ") - 1) + "y\n").stdout
    assert len(backfilled) > len(declined)
    for shown in (declined, backfilled):
        assert shown.count("3 suggested rule(s) wait") == 1 and "1 in shop: recalld rules --project shop" in shown


def test_a_project_that_is_switched_off_is_neither_counted_nor_quoted(daemon):
    person = Person(daemon)
    id_ = person.says(PERHAPS)
    assert daemon.call("rules/source", id=id_)["memory"]["text"] == PERHAPS
    daemon.configure(f"projects: {{{person.project}: {{enabled: false}}}}").call("settings/reload")
    assert daemon.call("rules/counts")["total"] == 0 and daemon.call("rules/source", id=id_)["memory"] is None
