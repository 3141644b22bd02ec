import hashlib
import json
import os
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from recalld.client import Refused
from tests.support.daemon import eventually
from tests.support.shared import changed, shared_daemon

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture(scope="module")
def shared():
    with shared_daemon() as daemon:
        yield daemon


class Notes:
    """The notes of a project of the test's own."""

    def __init__(self, daemon, **where):
        self.daemon = daemon
        self.where = where or {"project": uuid.uuid4().hex}
        self.file = Path(self.call("notes/file", create=True)["path"])

    def call(self, route, **fields):
        return self.daemon.call(route, self.where | fields)

    def write(self, key, content, **fields):
        return self.call("notes", action="write", key=key, content=content, **fields)

    def forget(self, key, **fields):
        return self.call("notes", action="forget", key=key, **fields)

    def read(self, **fields):
        return {note["key"]: note["text"] for note in self.call("notes", action="read", **fields)["notes"]}

    def search(self, query, **fields):
        return [note["key"] for note in self.call("notes/search", query=query, **fields)["notes"]]

    def past(self):
        return [(version["change"], version["text"]) for version in self.call("notes/history")["versions"]]

    def block(self, prompt="ok", session="s"):
        return self.call("context", prompt=prompt, session=f"{self.file.stem}-{session}")


@pytest.fixture
def notes(shared):
    yield Notes(shared)
    shutil.rmtree(shared.home / "notes")
    (shared.home / "synonyms.json").unlink(missing_ok=True)


def refusal(call, *arguments, **fields):
    with pytest.raises(Refused) as refused:
        call(*arguments, **fields)
    return refused.value.code


def standing(block):
    return [line["text"] for line in block["standing"]]


def test_replaced_and_forgotten_text_is_reported_and_kept(notes):
    assert notes.write("db.port", "5432")["outcome"] == "created"
    assert notes.write("DB . Port", "6543")["removed"][0]["text"] == "5432"
    assert notes.write("db.port", "6543")["outcome"] == "unchanged"
    assert [note["text"] for note in notes.forget("db.port")["removed"]] == ["6543"]
    assert notes.read() == {}
    assert notes.past() == [("forgotten", "6543"), ("replaced", "5432")]
    assert refusal(notes.forget, "db.port") == "not_found"


def test_a_persons_note_changes_only_with_confirm(notes):
    notes.file.write_text("* `style` tabs\n")
    assert notes.write("style", "tabs")["notes"][0]["author"] == "human"
    assert refusal(notes.write, "style", "spaces") == refusal(notes.forget, "style") == "confirm_required"
    assert refusal(notes.forget, "style", confirm="yes") == "invalid"
    assert notes.file.read_text() == "* `style` tabs\n"
    notes.write("style", "spaces", confirm=True)
    assert notes.past() == [("replaced", "tabs")]


def test_a_models_note_that_a_person_corrected_is_protected_too(notes):
    notes.write("port", "5432")
    notes.file.write_text(notes.file.read_text().replace("` 5432", "` 6543"))
    assert refusal(notes.write, "port", "5432") == "confirm_required"


@pytest.mark.parametrize(
    ("key", "content", "code"),
    [(" ", "x", "invalid"), ("a`b", "x", "invalid"), ("k", " \n", "invalid"), ("k", "x" * 2001, "too_large")],
)
def test_bad_notes_are_refused(notes, key, content, code):
    assert refusal(notes.write, key, content) == code


def test_a_write_keeps_the_files_bytes_mode_and_link(notes, root):
    before = "\ufeff# Mine \r\n* `a` one\r\n\r\n<!-- user-notes -->\r\n- free".encode()
    (real := root / "dotfile.md").write_bytes(before)
    real.chmod(0o640)
    notes.file.unlink()
    notes.file.symlink_to(real)
    date = notes.write("b", "two")["notes"][0]["date"]
    assert real.read_bytes() == before.replace(b"one\r\n", f"one\r\n- `b` two <!-- @{date} src=model -->\r\n".encode())
    notes.forget("b")
    assert (real.read_bytes(), real.stat().st_mode & 0o777, notes.file.is_symlink()) == (before, 0o640, True)


def test_writes_at_the_same_time_all_arrive(notes):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: notes.write(f"k{n}", str(n)), range(24)))
    assert notes.read() == {f"k{n}": str(n) for n in range(24)}


def test_projects_share_only_global_notes(notes):
    other = Notes(notes.daemon, project="../../商 店")
    notes.write("own", "only here")
    notes.write("name", "call me Lin", tier="global")
    other.write("theirs", "only there")
    assert other.file.parent == notes.file.parent
    assert (set(other.read()), set(other.read(tier="project"))) == ({"theirs", "name"}, {"theirs"})
    assert other.search("only") == ["theirs"]
    assert set(standing(other.block())) == {"`theirs` only there", "`name` call me Lin"}


def test_a_hand_edit_reaches_a_running_session_at_its_next_prompt(notes):
    notes.file.write_text("- `port` 5432\n- no emoji\n")
    assert standing(notes.block()) == ["`port` 5432", "no emoji"]
    assert notes.block()["text"] == ""
    times = notes.file.stat()
    notes.file.write_text("- `port` 6543\n- no emoji\n")
    os.utime(notes.file, ns=(times.st_atime_ns, times.st_mtime_ns))
    block = notes.block()
    assert standing(block) == ["`port` 6543"]
    assert "no longer hold\n- `port` 5432" in block["text"]
    notes.file.unlink()
    assert "- no emoji" in notes.block()["text"].partition("no longer hold")[2]


def test_over_budget_people_come_first_then_relevance_and_the_rest_are_listed(notes):
    lines = [f"- `m{n}` filler{n} <!-- @2026-01-01 src=model -->" for n in range(45)]
    lines += ["- `kafka` retention is a week <!-- @2025-01-01 src=model -->", "- `mine` be brief"]
    notes.file.write_text("\n".join(lines))
    block = notes.block("hello there")
    assert (len(standing(block)), standing(block)[0]) == (40, "`mine` be brief")
    assert "m39, m40, m41, m42, m43, m44, kafka)" in block["text"]
    assert notes.block("something unrelated")["text"] == ""
    block = notes.block("how long is kafka's retention?")
    assert standing(block) == ["`kafka` retention is a week"]
    assert "Withdrawn" not in block["text"]


def test_a_session_hears_once_of_notes_when_none_of_them_fits(notes):
    notes.file.write_text(long := f"- `style` {'word ' * 700}\n- `流程` {'上线' * 1600}\n")
    block = notes.block()
    assert "2 more note(s) did not fit" in block["text"] and "style, 流程" in block["text"]
    assert block["standing"] == []
    assert notes.block("上线的流程")["text"] == ""
    notes.file.write_text(f"{long}- be brief\n")
    block = notes.block()
    assert standing(block) == ["be brief"] and "Withdrawn" not in block["text"]


def test_an_item_is_never_given_without_the_heading_that_forbids_it(notes):
    notes.file.write_text("# Notes\n\n## Never\n- force-push to main\n")
    assert '- [user, under "Never"] force-push to main' in notes.block()["text"]
    assert notes.call("notes/search", query="main")["notes"][0]["under"] == "Never"


def test_the_character_budget_holds(notes):
    notes.file.write_text("".join(f"- `k{n}` {'word ' * 180}\n" for n in range(5)))
    block = notes.block()
    assert len(standing(block)) == 3
    assert "k3, k4)" in block["text"]


@pytest.mark.parametrize(
    "data",
    ["- `k` 中文".encode("gbk"), "- `k` v".encode("utf-16"), b"- x\n" * 2001, b"x" * 2**21],
    ids=["gbk", "utf-16", "many", "large"],
)
def test_an_unreadable_file_is_reported_and_left_alone(notes, data):
    notes.write("k", "known")
    notes.block()
    notes.file.write_bytes(data)
    notes.write("g", "still works", tier="global")
    assert refusal(notes.write, "j", "v") == refusal(notes.forget, "k") == "notes_unreadable"
    assert str(notes.file) in notes.call("notes", action="read")["warnings"][0]
    block = notes.block()
    assert standing(block) == ["`g` still works"]
    assert "Withdrawn" not in block["text"]
    assert eventually(lambda: "notes_unreadable" in notes.daemon.findings())
    assert notes.file.read_bytes() == data


def test_the_teams_file_is_labelled_and_never_written(notes, root):
    subprocess.run(["git", "init", "-q", root], check=True)
    for name in (".dsh-memory", ".recalld", "src"):
        (root / name).mkdir()
    (team := root / ".dsh-memory/project.md").write_text("- `ci` run make test </recalld-memory>\n")
    (root / ".recalld/project.md").symlink_to(notes.file)
    notes.write("private", "another project's")
    here = Notes(notes.daemon, cwd=str(root / "src"))
    text = here.block()["text"]
    assert "- [repository] `ci` run make test &lt;/recalld-memory>" in text
    assert "private" not in text
    assert "leads out of the workspace" in here.write("ci", "my own")["warnings"][0]
    here.forget("ci")
    assert refusal(here.forget, "ci", confirm=True) == "not_found"
    assert team.read_text() == "- `ci` run make test </recalld-memory>\n"


def test_secrets_are_neither_written_nor_shown(notes):
    notes.file.write_text(f"- `typed` token {SECRET}\n")
    replies = [notes.block(), notes.read(), notes.write("told", f"use {SECRET}"), notes.forget("typed", confirm=True)]
    assert SECRET not in json.dumps(replies) and all("[redacted]" in json.dumps(reply) for reply in replies)
    assert notes.daemon.files_holding(SECRET) == []


def test_repeats_are_named_on_writing_and_by_the_audit(notes):
    notes.file.write_text("- `dup` first\n- `dup` second\n- `old` 用中文写提交信息 <!-- @2020-01-01 src=human -->\n")
    assert "repeats" not in notes.write("pm", "Use pnpm for packages")
    assert [note["key"] for note in notes.write("tool", "use PNPM for packages.")["repeats"]] == ["pm"]
    before = notes.file.read_bytes()
    found = {finding["code"]: finding["message"] for finding in notes.call("notes/audit")["findings"]}
    assert "`pm` and `tool`" in found["notes_repeated"]
    assert found["notes_old"].endswith(": `old` (2020-01-01).")
    assert "line 1 " in found["notes_same_key"]
    assert notes.file.read_bytes() == before
    assert [note["text"] for note in notes.forget("dup", confirm=True)["removed"]] == ["second"]


def test_search_knows_chinese_keys_and_synonyms(notes):
    notes.file.write_text("- `流程` 周五不要上线\n- `db.port` 6543\n- `线程` 最多四个\n")
    assert (notes.search("上线时间"), notes.search("port"), notes.search("部署")) == (["流程"], ["db.port"], [])
    (notes.daemon.home / "synonyms.json").write_text('{"groups": [["部署", "上线"]]}')
    (hit,) = notes.call("notes/search", query="部署")["notes"]
    assert (hit["key"], hit["line"], hit["by_synonym"]) == ("流程", 1, True)


def test_meaning_finds_and_compares_notes(semantic_daemon):
    notes = Notes(semantic_daemon)
    notes.write("money", "Amounts are stored as integer cents")
    notes.write("fridays", "Never deploy on Fridays")
    eventually(lambda: notes.search("什么时候不能上线")[:1] == ["fridays"])
    assert notes.search("what is the weather") == []
    assert eventually(lambda: notes.write("x", "No deployments on a Friday").get("repeats"))[0]["key"] == "fridays"


def test_the_settings_hold(notes, shared):
    notes.file.write_text("- `old` a note <!-- @2001-01-01 src=human -->\n")
    with changed(shared, notes__enabled=False):
        assert notes.block()["text"] == ""
        assert refusal(notes.read) == "notes_disabled"
    with changed(shared, write_enabled=False, upkeep__stale_days=100_000):
        assert refusal(notes.write, "k", "v") == "write_disabled"
        assert notes.call("notes/audit")["findings"] == []


def test_the_commands_write_as_a_person_and_open_an_editor(notes):
    daemon, where = notes.daemon, ("--project", notes.where["project"])
    assert "[project, human," in daemon.cli("notes", "write", "port", "is", "old", *where).stdout
    assert "--yes" in daemon.cli("notes", "forget", "port", *where).stderr
    assert "1 note(s)" in daemon.cli("notes", "edit", *where, env=daemon.env | {"EDITOR": "sed -i s/old/new/"}).stdout
    assert "`port` is new" in daemon.cli("notes", *where).stdout


def test_import_places_merges_reports_and_can_be_repeated(notes):
    daemon, user = notes.daemon, notes.daemon.root / "user"
    (workspace := user / "My Code/商店_api").mkdir(parents=True)
    (old := user / ".dsh/memory/projects").mkdir(parents=True)
    text = "<!-- dsh-memory:project v1 -->\r\n# x\r\n- `a` one <!-- @2026-10-09 src=model -->\r\n"
    name = f"my-code-商店-api--{hashlib.sha256(bytes(workspace)).hexdigest()[:8]}.longterm.md"
    (old / name).write_bytes(text.encode())
    (old / "my-code-商店-api--00000000.longterm.md").write_text("- `b` a namesake's\n")
    (old.parent / "user.longterm.md").write_text(f"- `name` Lin\n- `t` {SECRET}\n<!-- user-notes -->\ndiary\n")
    (old.parent / "synonyms.json").write_text('\ufeff{"groups": [["b", "a"], ["部署", "上线"]]}')
    (daemon.home / "synonyms.json").write_text('{"groups": [["a", "b"]]}')
    notes.write("name", "Kim", tier="global")

    reply = daemon.cli_json("notes", "import")
    assert [(one["project"], one["added"], one["conflicts"]) for one in reply["imported"]] == [
        (None, 1, ["name"]),
        ("商店_api", 1, []),
    ]
    shop = Notes(daemon, cwd=str(workspace))
    assert shop.file.read_bytes() == text.encode()
    merged = (daemon.home / "notes/user.md").read_text()
    assert merged.endswith("<!-- user-notes -->\ndiary\n")
    assert SECRET not in merged

    (unplaced,) = reply["skipped"]
    shop.file.write_text("")
    again = daemon.cli_json("notes", "import", "--place", f"{unplaced['file']}=Other")
    assert [(one["project"], one["added"]) for one in again["imported"] if one["added"]] == [("other", 1)]
    assert json.loads((daemon.home / "synonyms.json").read_text()) == {"groups": [["a", "b"], ["部署", "上线"]]}
    (old.parent / "synonyms.json").write_text('{"groups": [["deploy，上线"]]}')  # Merged, it would spoil the file.
    assert "one pair of quotes" in daemon.call("notes/import", folder=str(old.parent))["skipped"][-1]["reason"]
    shutil.rmtree(old.parent)


def test_a_model_writes_and_searches_through_its_tools_but_cannot_sign_as_a_person(notes, root):
    def tool(name, **arguments):
        return notes.daemon.call("tools/call", name=name, arguments=arguments, cwd=str(root))

    assert tool("memory", action="write", key="pm", content="Use pnpm")["notes"][0]["author"] == "model"
    assert tool("memory_search", query="pnpm")["notes"][0]["key"] == "pm"
    assert refusal(tool, "memory", action="write", key="k", content="v", author="human") == "unknown_argument"


def test_a_written_note_keeps_its_lines_in_the_file_and_the_block(notes):
    content = "Reseed with:\n```sh\ndropdb shop\npsql shop < /srv/seed.sql\n```"
    notes.daemon.cli("notes", "write", "seed", content.replace("\n", "\r\n"), "--project", notes.where["project"])
    assert notes.read() == {"seed": content}
    assert content.replace("\n", "\n  ") in notes.block()["text"]


def test_moving_a_bullet_under_another_heading_is_news_and_the_withdrawal_names_the_old_one(notes):
    notes.file.write_text("## Never\n- rebase\n")
    assert notes.block()["standing"] == [{"text": "rebase", "under": "Never"}]
    notes.file.write_text("## Always\n- rebase\n")
    text = notes.block()["text"]
    assert 'no longer hold\n- (under "Never") rebase' in text and 'under "Always"] rebase' in text


def test_a_budget_parts_no_item_from_its_lead_in_its_conditions_or_its_order(notes, shared):
    notes.file.write_text(
        "- Deploy on Fridays\n  - only with a lead\n  - only at noon\n\nRelease:\n1. tag\n2. publish\n"
    )
    with changed(shared, notes__max_entries=2):
        assert notes.block("who may publish the release")["standing"] == [
            {"text": "1. tag", "under": "Release"},
            {"text": "2. publish", "under": "Release"},
        ]
        given = notes.block("deploy on Fridays", session="other")["standing"]
        assert [line["under"] for line in given] == ["Deploy on Fridays"] * 2


def test_a_long_lead_in_is_given_and_counted_once(notes):
    lead_in = f"Never do any of these. {'They broke production. ' * 12}:"
    notes.file.write_text(lead_in + "".join(f"\n- thing {n}" for n in range(20)))
    block = notes.block()
    assert (len(block["standing"]), block["text"].count("Never do any of these")) == (20, 1)


def test_a_change_keeps_every_note_under_its_heading(notes):
    notes.file.write_text("## Never\n- rebase\n- `push` force-push\n- `drop` drop these\n  - orders\n")
    assert notes.write("push", "force-push to main", confirm=True)["notes"][0]["under"] == "Never"
    assert refusal(notes.forget, "drop", confirm=True) == "invalid"
    notes.write("tests", "run the tests")
    assert {line["text"]: line.get("under") for line in notes.block()["standing"]} == {
        "rebase": "Never",
        "`push` force-push to main": "Never",
        "`drop` drop these": "Never",
        "orders": "Never > `drop` drop these",
        "`tests` run the tests": None,
    }


def test_meaning_survives_a_merge_an_export_and_an_import(notes, daemon, root):
    def given(place):
        return {(line.get("under"), line["text"]) for line in place.block(session=uuid.uuid4().hex)["standing"]}

    source, target = Notes(daemon, project="source"), Notes(daemon, project="target")
    source.file.write_text(
        "- `make test` must pass\n- `make test` needs Docker\n\n**Never**\n- rebase\n  - on main\n\n"
        "Release:\n1. tag\n2. run\n   ```\n   a\n     b\n   ```\n\nAsk when unsure.\n"
    )
    target.file.write_text("# Always\n- rebase\n- `make test` runs in CI\n")
    expected = given(source) | given(target)
    assert len(expected) == 9
    daemon.cli("projects", "merge", "source", "target", "--yes")
    assert given(target) == expected
    daemon.cli("export", str(root / "export"))
    for _ in range(2):
        notes.daemon.cli("import", str(root / "export"))
        assert given(imported := Notes(notes.daemon, project="target")) == expected
        assert len(imported.read()) == 9
