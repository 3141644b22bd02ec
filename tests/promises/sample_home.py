"""Write a small home with one of everything, and record what it answers. Run as a module after a change of format."""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from recalld.store.migrate import FORMAT_VERSION
from tests.support.daemon import Daemon, turn
from tests.support.moving import fill
from tests.support.work import ran, turns_of, work

HOMES = Path(__file__).with_name("homes")
SAID_ON = "2026-03-02T10:00:00+08:00"
KEPT_TURN = turn("kept", 1, "The heron queue drains hourly.", project="p", time=SAID_ON)
FORGOTTEN = "The vault code is zebra-crossing."

_DERIVED = ["index", "sketches", "daemon.lock", "api.sock", "bus.sock"]
_CHANGES_BY_ITSELF = {"is_stale", "last_refreshed_at", "content", "total", "path"}
_QUESTIONS = [
    ("memories/list", {"types": ["world", "experience"], "states": ["active", "retracted", "superseded", "pruned"]}),
    ("notes", {"action": "read", "project": "p"}),
    ("notes/history", {"project": "p"}),
    ("mental-models", {"action": "list", "project": "p"}),
    ("pages", {"action": "list", "project": "p"}),
    ("initiative", {"action": "list", "project": "p"}),
    ("hygiene/runs", {}),
    ("refusals", {}),
]


def _lasting(reply):
    if isinstance(reply, dict):
        return {key: _lasting(value) for key, value in reply.items() if key not in _CHANGES_BY_ITSELF}
    return [_lasting(item) for item in reply] if isinstance(reply, list) else reply


def _decide_about_rules(daemon):
    """Gives the answer for what was decided. Suggestions are left out, since a later release may judge otherwise."""
    decisions = {"squash": ("accept", {"text": "Squash each branch."}), "tabs": ("dismiss", {}), "pnpm": ("move", {})}
    for said in ("Always squash a branch before merging.", "Always indent with tabs.", "From now on, use pnpm."):
        daemon.tell(said)
    body, ids = {"action": "list", "project": "p"}, []
    for word, (action, fields) in decisions.items():
        (rule,) = (rule for rule in daemon.call("rules", body)["rules"] if word in rule["text"])
        ids.append(daemon.call("rules", body | fields | {"action": action, "id": rule["id"]})["id"])
    decided = [rule for rule in daemon.call("rules", body)["rules"] if rule["id"] in ids]
    return {"route": "rules", "body": body, "reply": {"rules": decided}}


def _live_in(daemon):
    curated = fill(daemon)
    rules = _decide_about_rules(daemon)
    daemon.call("events", KEPT_TURN)
    commands = ran("make crane-test", failed=["make test"])
    work(
        daemon,
        "Mend the crane report.",
        "It adds up.",
        session="worked",
        files=["crane.py"],
        commands=commands,
        branch="main",
    )
    daemon.tell("The vendor ships on Fridays.", pasted=True)
    daemon.call("retain", project="p", content="The ferry leaves at six.", author="agent")
    daemon.tell(FORGOTTEN, time=SAID_ON)
    daemon.cli("forget", "--containing", "zebra-crossing", "--yes", check=True)
    daemon.cli("ignore", "add", "/nowhere/private", check=True)
    daemon.refusal("events", {"type": "message"})
    daemon.context("How do we deploy?", "asker")
    daemon.call("hygiene/nightly")
    daemon.cli("export", "export.jsonl", check=True)
    questions = _QUESTIONS + [("memories/history", {"project": "p", "id": memory}) for memory in curated.values()]
    answers = [{"route": route, "body": body, "reply": _lasting(daemon.call(route, body))} for route, body in questions]
    answers.append(rules)
    kept = [
        {name: one[name] for name in ("prompt", "branch", "files", "commands")} for one in turns_of(daemon, "worked")
    ]
    answers.append({"route": "sessions/show", "body": {"session": "worked"}, "reply": {"threads": [{"turns": kept}]}})
    (daemon.root / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=1), encoding="utf-8")
    daemon.call("events", turn("waiting", 1, "The otter turn waits in the journal.", project="p"))
    daemon.kill()
    daemon.client.publish(turn("spooled", 1, "The puffin turn waits in the spool.", project="p"))


def _unless_derived(member):
    return None if Path(member.name).name in _DERIVED else member


def main():
    if (archive := HOMES / f"format-{FORMAT_VERSION}.tar.gz").exists():
        sys.exit(f"{archive.name} exists. The sample of a released format is never written again.")
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as root:
        daemon = Daemon(root).configure("# Mine\nprojects:\n  quiet:\n    auto_retain: false\n")
        (daemon.home / "synonyms.json").write_text('{"groups": [["heron", "egret"]]}')
        try:
            _live_in(daemon.start())
        finally:
            daemon.kill()
        with tarfile.open(archive, "w:gz") as packed:
            for name in ("home", "export.jsonl", "answers.json"):
                packed.add(daemon.root / name, name, filter=_unless_derived)


if __name__ == "__main__":
    main()
