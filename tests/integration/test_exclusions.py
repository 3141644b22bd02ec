"""The pause and the ignore list, through a real daemon."""

from datetime import datetime

import pytest

from recalld.client import spool
from tests.support import history
from tests.support.daemon import turn
from tests.support.erasure import EARLIER, SECRET, kept, traces


def test_nothing_said_in_a_pause_is_kept_by_any_route(daemon):
    (folder := daemon.root / "p").mkdir()
    daemon.cli("pause")
    during = datetime.now().astimezone()
    try:
        daemon.tell(SECRET, project="p", time=EARLIER)
        spool.write(str(daemon.home), [{"type": "nonsense", "text": SECRET}])
        (daemon.home / "spool" / "\udcff.json").write_text(SECRET)  # Its name is not UTF-8.
        note = {"action": "write", "key": "key", "content": SECRET, "project": "p"}
        assert daemon.refusal("notes", note) == (403, "paused")
        daemon.context(f"What is {SECRET}?")
        daemon.flush()
        assert "paused" in daemon.findings() and "paused" in daemon.refusals()[0]["payload"]
        assert daemon.refusal("retain", content=SECRET, project="p") == (403, "paused")
        assert "paused" in daemon.cli("backfill").stderr
    finally:
        daemon.cli("resume")
    lines = history.claude_lines("s", str(folder), [(history.LONG_AGO, "Before.", "Yes."), (during, SECRET, "No.")])
    history.save(daemon.root / "user" / ".claude" / "projects" / "p" / "s.jsonl", lines)
    daemon.cli("backfill")
    daemon.client.publish(turn("s", 1, "After.", project="p"))
    assert {"Before.", "After."} <= set(kept(daemon, "p"))
    assert traces(daemon) == []


def test_a_pause_and_the_ignore_list_hold_with_the_daemon_down(make_daemon):
    daemon = make_daemon()
    private, public = daemon.root / "user" / "my work", daemon.root / "user" / "my work 2"
    (private / "deep").mkdir(parents=True)
    public.mkdir()
    (daemon.root / "link").symlink_to(private)
    daemon.home.mkdir()
    (daemon.home / "ignore").write_bytes(b"\xef\xbb\xbf# mine\r\n/elsewhere/")
    assert daemon.cli_json("ignore", "add", private)["folders"] == ["/elsewhere", str(private)]
    for number, folder in enumerate((private / "deep", daemon.root / "link")):
        daemon.client.publish(turn(f"s{number}", 1, SECRET, cwd=str(folder)))
    daemon.client.publish(turn("public", 1, "Kept.", cwd=str(public)))
    daemon.cli("pause")
    daemon.client.publish(turn("public", 2, SECRET, cwd=str(public)))
    assert traces(daemon) == []

    assert kept(daemon.start(), "my work 2") == ["Kept."]
    daemon.cli("resume")
    daemon.call("events", turn("s0", 2, SECRET))  # It is still in the session's last folder.
    spool.write(str(daemon.home), [{"type": "nonsense", "cwd": str(private), "text": SECRET}])
    assert daemon.refusal("retain", content=SECRET, cwd=str(private / "deep")) == (403, "ignored")
    history.write("claude-code", daemon.root / "user", "past", private, [(SECRET, SECRET)])
    assert daemon.cli_json("backfill")["messages"]["excluded"] == 2
    assert traces(daemon) == []
    assert daemon.cli_json("ignore", "remove", private)["folders"] == ["/elsewhere"]
    daemon.tell("Kept again.", cwd=str(private))
    assert kept(daemon, "my work") == ["Kept again."]
    (daemon.home / "ignore").write_text("relative/folder\n")
    assert "ignore_list" in daemon.findings()


@pytest.mark.parametrize(("mark", "encoding"), [("", "gbk"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")])
def test_adding_and_removing_a_folder_leaves_the_other_lines_as_they_are(make_daemon, mark, encoding):
    daemon = make_daemon()
    daemon.home.mkdir()
    others = "# 注释\r\n/nowhere/客户/*\r\n"
    (file := daemon.home / "ignore").write_bytes(f'{mark}"/nowhere/a" # NDA\r\n{others}rel/ative'.encode(encoding))
    assert "line 4: `rel/ative`" in daemon.cli("ignore", "list").stdout
    assert daemon.cli_json("ignore", "add", "/nowhere/app #2")["folders"][-1] == "/nowhere/app #2"
    for folder in ("/nowhere/a", "rel/ative"):
        daemon.cli("ignore", "remove", folder, check=True)
    assert file.read_bytes() == f'{mark}{others}"/nowhere/app #2"\r\n'.encode(encoding)
    daemon.cli("ignore", "remove", "/nowhere/app #2", check=True)
    assert file.read_bytes() == f"{mark}{others}".encode(encoding)
