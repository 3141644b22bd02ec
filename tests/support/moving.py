"""A store with one of everything, and ways to look at an export."""

import copy
import json

from hypothesis import strategies as st

from tests.support.daemon import turn

SAID = "2026-01-05T10:00:00Z"
LONG = " ".join(f"Step {number} of the release is checked by the gatekeeper." for number in range(40))
HISTORY = {
    "harness": "codex",
    "session": "past",
    "key": "1",
    "cwd": "/nowhere/old",
    "messages": [
        {"id": "m1", "role": "user", "text": "The old build used Bazel.", "time": "2025-01-02T10:00:00+08:00"}
    ],
}


def curate(daemon, action, query, **fields):
    (memory, *_) = daemon.recall(query)
    daemon.call("hygiene", action=action, id=memory["id"], project="p", confirm=True, reason="It was wrong.", **fields)
    return memory["id"]


def fill(daemon):
    daemon.call("events", turn("s", 1, "We decided to always deploy with Nomad.", "Understood.", project="p"))
    daemon.tell("Describe the release.", LONG)
    daemon.tell("数据库必须使用读写分离。", project="支付 系统", time="2026-03-01T09:30:00+08:00")
    daemon.tell("The staging port is 8123.")
    daemon.tell("The mascot is a walrus.")
    daemon.call("retain", content="I prefer terse answers.", tier="global")
    daemon.call("backfill", turns=[HISTORY])
    daemon.flush()
    retracted = curate(daemon, "retract", "mascot walrus")
    corrected = curate(daemon, "correct", "staging port", content="The staging port is 9456.")
    daemon.call("notes", action="write", project="p", key="owner", content="Mira owns billing.")
    daemon.call("notes", action="write", project="p", key="owner", content="Tomas owns billing.")
    daemon.call("mental-models", action="ensure", project="p", id="deploys", source_query="How do we deploy?")
    daemon.call("initiative", action="capture", project="p", name="Nomad", content="Move every job to Nomad.")
    daemon.call("hygiene", action="consolidate", project="p")
    daemon.flush()
    return {"retracted": retracted, "corrected": corrected}


def exported(daemon, file):
    done = daemon.cli("export", file)
    assert done.returncode == 0, done.stderr
    return file


def imported(daemon, file, *options, **run):
    report = daemon.cli_json("import", file, *options, **run)
    assert report["ok"], report
    return report


def lines_of(file, *kinds):
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    return [line for line in lines if line["kind"] in kinds]


def memories_of(file):
    return [memory for document in lines_of(file, "document") for memory in document["memories"]]


def write(file, *lines):
    whole = [{"kind": "recalld-export", "version": 1}, *lines, {"kind": "end"}]
    file.write_text("".join(f"{json.dumps(line)}\n" for line in whole))
    return file


def document(name, text, project="by-hand", **memory):
    memories = [{"id": f"{name}-0", "text": text, "type": "world", "time": SAID} | memory]
    return {"kind": "document", "project": project, "id": name, "memories": memories}


_MISSING = object()
_ODD_TEXTS = ["", " ", "\0", "a\0b", "\ud83d", "a\nb", "a/b", "..", "中" * 300, "0001-01-01T00:00:00+23:59", "0" * 32]
_ODD_VALUES = st.sampled_from([*_ODD_TEXTS, _MISSING, None, True, -1, 0.5, 10**30, [], {}, [[]], [None]]) | st.text()


def _places(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key)
        yield from _places(inner, (*path, key))


@st.composite
def miswritten(draw, lines):
    """One of the lines, with one of its values left out or replaced."""
    line = copy.deepcopy(draw(st.sampled_from(lines)))
    *path, last = draw(st.sampled_from(list(_places(line))))
    parent = line
    for key in path:
        parent = parent[key]
    parent[last] = draw(_ODD_VALUES)
    if parent[last] is _MISSING:
        del parent[last]
    return line
