"""Send the harnesses' own memory files to the daemon, and say what became of them."""

import shlex
from collections import Counter
from collections.abc import Sequence

from more_itertools import constrained_batches, map_reduce

from recalld.cli import output
from recalld.cli.options import JsonReply, call
from recalld.client import kept_out, layout
from recalld.client.limits import MIB, shorten
from recalld.harnesses.adapters import all_harnesses
from recalld.harnesses.memory_files import MemoryFile, PassedOver
from recalld.memory.checkout import printable
from recalld.notes.editor import MOST_NOTE_CHARS

_BATCH_SECONDS = 600
_SHOWN_CHARS = 100
_LISTED = 20
_REASONS = {
    "known": "It is here already.",
    "dismissed": "You dismissed it.",
    "forgotten": "It was forgotten.",
    "ignored": "Its folder is on the ignore list.",
    "paused": "It was written during a pause.",
    "switched_off": "Memory is switched off or read-only for its project.",
    "too_long": f"A note has at most {MOST_NOTE_CHARS:,} characters. `recalld rules add` keeps a part of it.",
    "no_note": "It is all private, or holds a comment that a note cannot have.",
}


def run(*, dry_run: bool) -> JsonReply:
    found = [_unless_kept_out(one, harness.name) for harness in all_harnesses() for one in harness.memory_files()]
    files = [one for one in found if isinstance(one, MemoryFile)]
    statements = []
    for batch in constrained_batches(files, MIB, get_len=lambda file: 1000 + sum(map(len, file.texts)), strict=False):
        request = {"files": [*map(_as_json, batch)], "dry_run": dry_run}
        statements += call("rules/import", request, _BATCH_SECONDS)["statements"]
    passed = Counter((printable(one.path), one.reason) for one in found if not isinstance(one, MemoryFile))
    passed.update((one["file"], _REASONS[one["outcome"]]) for one in statements if one["outcome"] != "suggested")
    return {
        "ok": True,
        "dry_run": dry_run,
        "files": len(found),
        "suggested": [
            {name: one[name] for name in ("id", "text", "project", "file")}
            for one in statements
            if one["outcome"] == "suggested"
        ],
        "passed_over": [{"file": file, "reason": reason, "count": count} for (file, reason), count in passed.items()],
    }


def show(report: JsonReply) -> None:
    for label, suggested in map_reduce(report["suggested"], lambda one: one["project"]).items():
        done = "Would suggest" if report["dry_run"] else "Suggested"
        command = "recalld rules" + (f" --project {shlex.quote(label)}" if label else "")
        lines = [f"{one['id']}  {shorten(one['text'], _SHOWN_CHARS)}" for one in suggested]
        _section(f"{done} {len(lines)} for {label or 'every project'} ({command}):", lines)
    for reason, passed in map_reduce(report["passed_over"], lambda one: one["reason"]).items():
        lines = [one["file"] + (f" ({one['count']} entries)" if one["count"] > 1 else "") for one in passed]
        _section(f"Passed over {sum(one['count'] for one in passed)}. {reason}", lines)
    if not report["suggested"]:
        output.say("Nothing new." if report["files"] else "No harness here has memory files of its own.")
    elif report["dry_run"]:
        output.say("Nothing was stored.")
    else:
        output.say("No session is given a suggestion until you accept it. The files were not changed.")


def _unless_kept_out(file: MemoryFile | PassedOver, harness: str) -> MemoryFile | PassedOver:
    if isinstance(file, MemoryFile) and file.session and kept_out.holds(layout.home(), harness, file.session):
        return PassedOver(file.path, f"Its session ran with {kept_out.VARIABLE}=false.")
    return file


def _as_json(file: MemoryFile) -> JsonReply:
    return vars(file) | {"path": printable(file.path), "time": file.time.isoformat()}


def _section(title: str, lines: Sequence[str]) -> None:
    output.say(title, "bold")
    output.lines(f"  {output.one_line(line)}" for line in lines[:_LISTED])
    if rest := lines[_LISTED:]:
        output.say(f"  and {len(rest)} more, which --json lists")
