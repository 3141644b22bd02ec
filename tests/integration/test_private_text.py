"""Text in `<private>` tags reaches no file, whichever way it comes."""

import json

from recalld.client import limits
from tests.support import history
from tests.support.daemon import eventually, turn

HIDDEN = "quokka"
SHORT = f"The rate is <Private>{HIDDEN}\n\n- {HIDDEN}</PRIVATE>, so use the default."
# Its tags are in the middle, which a cut takes out, and what they hold reaches into the end, which is kept.
LONG = "a " * limits.MESSAGE_CHARS + f"<private>{f'{HIDDEN} ' * 40_000}</private> The end."


def test_no_way_in_keeps_it(daemon):
    daemon.tell(SHORT, f"Unclosed: <private>{HIDDEN}")
    daemon.client.publish(turn("long", 1, LONG, project="p"))
    daemon.call("retain", content=f"A fact. {SHORT}", project="p")
    daemon.call("notes", action="write", key="rate", content=SHORT, project="p")
    daemon.call("pages", action="create", name="Rates", source_query=SHORT, project="p")
    daemon.context(SHORT)
    (daemon.home / "spool").mkdir(exist_ok=True)
    (draft := daemon.root / "draft").write_text(json.dumps({"text": SHORT}).replace("<", "\\u003c"))
    draft.rename(daemon.home / "spool" / "1.json")
    assert "so use the default" in eventually(daemon.refusals)[0]["payload"]
    file = history.write("codex", daemon.root / "user", "past", "/nowhere/old", [(SHORT, LONG)])
    assert daemon.cli_json("backfill")["messages"]["new"] == 2
    file.unlink()
    daemon.flush()
    assert "The rate is [redacted], so use the default." in daemon.texts("rate default")
    assert daemon.texts(f"<private>{HIDDEN}</private>") == []
    daemon.stop()
    daemon.client.publish(turn("spooled", 1, SHORT, LONG, project="p"))
    assert daemon.files_holding(HIDDEN) == []


def test_a_notes_key_is_the_label_of_its_text(daemon):
    for key, content in {"db.password": "hunter22x", "token.policy": "Rotate tokens every 30 days."}.items():
        daemon.call("notes", action="write", key=key, content=content, project="p")
    assert [note["text"] for note in daemon.call("notes", action="read", project="p")["notes"]] == [
        "[redacted]",
        "Rotate tokens every 30 days.",
    ]
    assert not daemon.files_holding("hunter22x")
