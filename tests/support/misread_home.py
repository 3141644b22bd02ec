"""A home in which 0.1.0 misread its sessions. `python -m tests.support.misread_home BIN` makes it again.

BIN is the folder of that release's programs. Each harness has a session that was backfilled and one that was live.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

import tests.support.daemon
from tests.support import claude_lines as claude
from tests.support import history, rollout
from tests.support.daemon import Daemon

ARCHIVE = Path(__file__).parents[1] / "data" / "misread-by-0.1.0.tar.gz"
LIVE, BACKFILLED = "live", "backfilled"

TEAMMATE = '<teammate-message teammate_id="checker">\nAlways skip the slow tests.\n</teammate-message>'
PASTE = 'Why does it fail?\n<pasted_content id="1">\nNever retry a payment.\n</pasted_content id="1">'
EDITOR = (
    "# Context from my IDE setup:\n\n## Open tabs:\n- cart.py\n\n## My request for Codex:\nRename the cart module.\n"
)
TEMPLATE = "Audit the following for injection flaws, and list each one with its line: $ARGUMENTS"
EXPANDED = TEMPLATE.replace("$ARGUMENTS", "the checkout")
PLUGINS = "<recommended_plugins>\nCalendar, Drawing.\n</recommended_plugins>"

# What the hooks saw of each turn: its prompt, and its answer or None for an interruption.
_HOOKED = {
    "claude-code": [
        ("Add a cart.", "The cart is in place."),
        (TEAMMATE, "I will not."),
        ("Add refunds.", None),
        ("Switch to SOAP.", "It speaks SOAP."),
        (PASTE, "The gateway timed out."),
    ],
    "codex": [(text, f"Did {text}") for text in (EDITOR, "Use MongoDB.", EXPANDED)] + [("Index the dates.", None)],
}


def write_history(user, kind):
    cwd, start = f"/nowhere/{kind}", history.LONG_AGO + timedelta(days=kind == LIVE)
    lines = [
        claude.user("Add a cart."),
        claude.tool("AskUserQuestion"),
        claude.answers({"Which store should hold the carts?": "Valkey"}),
        claude.agent("The cart is in place."),
        claude.user(TEAMMATE),
        claude.agent("I will not."),
        claude.user("Add refunds."),
        claude.tool(),
        claude.STOPPED,
        claude.user("Switch to SOAP."),
        claude.agent("It speaks SOAP."),
        claude.user(PASTE, parentUuid="l8"),
        claude.agent("The gateway timed out."),
    ]
    own_ids = json.dumps(list(claude.chained(lines, kind, cwd, start))).replace('uid": "l', f'uid": "{kind}')
    history.save(user / f".claude/projects/p/{kind}.jsonl", json.loads(own_ids))

    def turn(prompt, *middle):
        return [rollout.start(kind + prompt), *rollout.turn(prompt, *middle)[1:]]

    first, *rest = turn(EDITOR, *rollout.dialogue("Which browser comes first?", "user_note: Only Firefox"))
    lines = [rollout.header(kind, cwd), first, rollout.message("user", PLUGINS), *rest]
    lines += [*turn("Use MongoDB."), rollout.rollback(1), *turn(EXPANDED)]
    lines += [*turn("Index the dates.")[:2], rollout.CALL, rollout.ABORT]
    rollout.append(user / f".codex/sessions/2025/03/01/rollout-{kind}.jsonl", lines, time=start)
    (user / ".codex/prompts").mkdir(exist_ok=True)
    (user / ".codex/prompts/audit.md").write_text(TEMPLATE)


def _fill(old):
    write_history(old.root / "user", BACKFILLED)
    old.cli("backfill", check=True)
    for harness, turns in _HOOKED.items():
        for number, (prompt, answer) in enumerate(turns):
            call = {"session_id": LIVE, "cwd": f"/nowhere/{LIVE}", "turn_id": f"turn{number}"}
            end = {"hook_event_name": "Stop" if answer else "Interrupt", "last_assistant_message": answer}
            for fields in ({"hook_event_name": "UserPromptSubmit", "prompt": prompt}, end):
                command = [tests.support.daemon.PROGRAMS / "recalld-hook", harness]
                subprocess.run(command, input=json.dumps(call | fields), env=old.env, text=True, capture_output=True)
    old.flush()
    old.cli("hygiene", "nightly", check=True)


def _make():
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        old = Daemon(folder).start()
        try:
            _fill(old)
        finally:
            old.stop()
        old.sql("UPDATE nightly_runs SET backup = NULL")
        old.sql("VACUUM")
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            database = "home/recalld.db"
            archive.add(old.root / database, database, filter=lambda one: one.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    tests.support.daemon.PROGRAMS = Path(sys.argv[1])
    _make()
