"""What users stored with a release opens whole."""

import json
import tarfile
from datetime import datetime

import pytest

from recalld.store.migrate import FORMAT_VERSION
from tests.promises.sample_home import FORGOTTEN, HOMES, KEPT_TURN, SAID_ON
from tests.support.moving import imported


@pytest.fixture(params=sorted(HOMES.glob("*.tar.gz")), ids=lambda archive: archive.name)
def old(request, make_daemon):
    daemon = make_daemon()
    daemon.env["TZ"] = "UTC"  # Some recorded answers give times in the daemon's zone.
    with tarfile.open(request.param) as archive:
        archive.extractall(daemon.root, filter="data")
    return daemon


def holds(present, recorded):
    """A later release may add fields and items."""
    if isinstance(recorded, dict):
        return all(key in present and holds(present[key], value) for key, value in recorded.items())
    if isinstance(recorded, list):
        return all(any(holds(item, wanted) for item in present) for wanted in recorded)
    return present == recorded


def answers_of(old):
    return json.loads((old.root / "answers.json").read_bytes())


def assert_has_facts_and_rules(daemon, old):
    facts, *others = answers_of(old)
    for answer in (facts, *(one for one in others if one["route"] in ("rules", "sessions/show"))):
        assert holds(daemon.call(answer["route"], answer["body"]), answer["reply"]), answer["route"]
    assert_lists_its_sessions(daemon)


def assert_lists_its_sessions(daemon):
    kept = daemon.call("sessions/show", session="kept")["session"]
    assert (kept["title"], kept["began"]) == ("The heron queue drains hourly.", kept["ended"])
    assert datetime.fromisoformat(kept["began"]) == datetime.fromisoformat(SAID_ON)


def test_the_present_format_has_a_sample():
    assert (HOMES / f"format-{FORMAT_VERSION}.tar.gz").exists(), "Run `python -m tests.promises.sample_home`."


def test_a_home_answers_as_it_did_and_finishes_what_waited(old):
    old.start().flush()
    for answer in answers_of(old):
        assert holds(old.call(answer["route"], answer["body"]), answer["reply"]), answer["route"]
    assert sorted(old.texts("otter puffin")) == [
        "The otter turn waits in the journal.",
        "The puffin turn waits in the spool.",
    ]
    assert_lists_its_sessions(old)
    assert old.texts("egret") == ["The heron queue drains hourly."]
    assert old.texts("读写分离", project="支付 系统") == ["数据库必须使用读写分离。"]

    stored = old.stored()
    old.call("events", KEPT_TURN)
    old.tell(FORGOTTEN, time=SAID_ON)
    old.tell("Switched off by the settings.", project="quiet")
    old.tell("Said in an ignored folder.", cwd="/nowhere/private")
    assert old.stored() == stored


def test_its_backup_can_be_restored(old):
    old.cli("backup", "restore", "--yes", check=True)
    assert_has_facts_and_rules(old.start(), old)


def test_its_export_can_be_imported(old, daemon):
    imported(daemon, old.root / "export.jsonl")
    assert_has_facts_and_rules(daemon, old)
