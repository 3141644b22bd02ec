"""A project's facts stay its own, whatever observation scope the bank has by default."""

import shlex

import pytest

from tests.support.daemon import eventually
from tests.support.git import clone, repository
from tests.support.moving import imported


@pytest.fixture
def observed(server, bank):
    """Makes `shared` the bank's default, and gives the tags of its observations."""
    # The server applies the default only to facts that its LLM has extracted.
    server.configure(bank, default_observation_scopes="shared", retain_extraction_mode="concise")

    def tags():
        server.settle(bank)
        rows = server.call("GET", bank, "/memories/list", type="observation")["items"]
        return {tuple(row["tags"]) for row in rows}

    return tags


def test_no_write_makes_a_global_observation(server, bank, connect, make_daemon, observed):
    source = make_daemon().start()
    source.tell("The ferry leaves at noon.")
    source.cli("export", source.root / "export", check=True)
    daemon = connect()
    imported(daemon, source.root / "export")
    daemon.tell("The codename is pangolin.")
    daemon.call("retain", content="The staging port is 5433.", project="p")
    assert observed() == {("project:p",)}

    fact = server.facts(bank, q="5433")[0]
    correction = {"action": "correct", "id": fact["id"], "content": "The staging port is 6000.", "reason": "It moved."}
    daemon.call("hygiene", correction | {"project": "p", "confirm": True})
    assert observed() == {("project:p",)}
    daemon.call("projects/rename", project="p", label="q")
    assert observed() == {("project:q",)}


@pytest.mark.parametrize("cause", ["upgrade", "rename"])
def test_what_was_written_without_a_scope_is_taken_back(server, bank, connect, observed, cause):
    item = {"document_id": "old", "content": "The codename is pangolin.", "tags": ["project:p"]}
    daemon = connect()
    daemon.recall("codename")
    server.call("POST", bank, "/memories", {"items": [item]})
    assert observed() == {()}
    if cause == "rename":
        daemon.call("projects/rename", project="p", label="q")
    else:
        daemon.sql("INSERT INTO hindsight_documents (bank, document, project) VALUES (?, 'old', 1)", bank)
        daemon.restart()
        eventually(lambda: daemon.sql("SELECT 1 FROM hindsight_documents WHERE scoped"))
    assert observed() == {("project:q" if cause == "rename" else "project:p",)}


def test_a_project_in_doubt_has_its_own_tag_until_the_offered_merge(server, bank, connect, root):
    daemon, first = connect(), repository(root / "api", "example.invalid:acme/api")
    second = clone(first, root / "fork/api", "example.invalid:me/api")
    daemon.tell("The codename is pangolin.", cwd=str(first))
    daemon.tell("The codename is tapir.", cwd=str(second))
    assert daemon.texts("codename", cwd=str(second)) == ["The codename is tapir."]
    (remedy,) = [one["remedy"] for one in daemon.status()["findings"] if one["code"] == "projects_kept_apart"]
    daemon.cli(*shlex.split(remedy.split("`")[1])[1:], "--yes", check=True)
    assert [fact["tags"] for fact in server.facts(bank)] == [["project:api"]] * 2
