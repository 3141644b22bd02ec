"""Files, commands and branches are masked, bounded, withheld, moved and erased as text is."""

import pytest

from tests.support import git
from tests.support.moving import exported, imported
from tests.support.shared import changed
from tests.support.work import ago, ran, turns_of, work, work_of, worked_turn

RELEASE = "Cut the release for the storefront.", "The storefront release is out, and tagged."
TOKEN = "ghp_" + "a1B2c3" * 6
SCRIPT = "./release.sh --codename wombat-merger"
WORK = {"files": ["wombat-merger.md", "VERSION"], "commands": ran(SCRIPT, "make dist"), "branch": "wombat-merger"}


def history(session="past", **fields):
    messages = [
        {"id": f"m{at}", "role": role, "text": text, "time": "2026-03-01T10:00:00Z"}
        for at, (role, text) in enumerate(zip(("user", "assistant"), RELEASE, strict=True))
    ]
    return {"harness": "test", "session": session, "key": "1", "messages": messages} | fields


def test_only_commands_that_do_something_and_hold_no_contents_are_kept(project):
    useless = [
        "ls -la",
        "git status && git diff | head",
        "cat > a.py <<EOF\nx = 1\nEOF",
        "echo x=1 >> a.py",
        "make " + "x" * 600,
    ]
    session = project.work(*RELEASE, commands=ran(*useless, "make dist"))
    assert work_of(project.daemon, session) == ([], ["make dist"])


def test_a_turn_keeps_its_last_files_and_commands(project):
    files, commands = [f"src/{n}.py" for n in range(300)], [f"make part-{n}" for n in range(300)]
    session = project.work(*RELEASE, files=files, commands=ran(*commands, *["ls"] * 50))
    assert work_of(project.daemon, session) == (files[-50:], commands[-20:])


@pytest.mark.parametrize("value", ["a.py", 7, {"a": 1}, [7, None, [], {"command": 7, "ok": True}, {"command": "make"}]])
def test_a_value_of_another_shape_is_ignored(project, value):
    events = worked_turn(*RELEASE, **project.where)
    events[2] |= {"files": value, "commands": value, "branch": [value]}
    project.daemon.call("events", events)
    (kept,) = turns_of(project.daemon, events[0]["session"])
    assert (kept["answer"], kept["files"], kept["commands"], kept["branch"]) == (RELEASE[1], [], [], None)


def test_paths_are_made_relative_to_the_checkout_and_others_are_dropped(project_at, root):
    folder = git.repository(root / "shop")
    (root / "link").symlink_to(folder)
    files = [
        folder / "web/a.ts",
        root / "link/b.ts",
        "./c/../d.ts",
        root / "elsewhere.txt",
        "../up.txt",
        "~/.ssh/config",
    ]
    shop = project_at(git.folder(folder / "web"))
    assert work_of(shop.daemon, shop.work(*RELEASE, files=map(str, files))) == (["web/a.ts", "b.ts", "d.ts"], [])


def test_secrets_are_masked_over_the_socket_and_in_the_spool(daemon):
    fields = {"files": [f"{TOKEN}.txt"], "commands": ran(f"GITHUB_TOKEN={TOKEN} make dist"), "branch": TOKEN}
    live = work(daemon, *RELEASE, **fields)
    daemon.kill()
    daemon.client.publish(worked_turn(*RELEASE, session="spooled", project="p", **fields))
    assert daemon.files_holding(TOKEN) == []
    daemon.start().flush()
    assert work_of(daemon, "spooled") == work_of(daemon, live) and work_of(daemon, live)[1][0].endswith(" make dist")


def test_nothing_is_kept_of_a_turn_that_a_pause_touched(daemon):
    events = worked_turn(*RELEASE, session="spanning", project="p", **WORK | {"branch": None})
    daemon.call("events", events[:2])
    daemon.cli("pause", check=True)
    work(daemon, *RELEASE, **WORK)
    daemon.kill()
    daemon.client.publish(worked_turn(*RELEASE, project="p", **WORK))
    assert daemon.files_holding("wombat") == []
    daemon.start().cli("resume", check=True)
    daemon.call("events", events[2:])
    daemon.flush()
    assert [one["answer"] for one in turns_of(daemon, "spanning")] == [RELEASE[1]]
    assert daemon.files_holding("wombat") == []


def test_files_in_an_ignored_folder_of_the_checkout_are_not_kept(daemon, root):
    folder = git.repository(root / "shop")
    daemon.cli("ignore", "add", git.folder(folder / "private"), check=True)
    session = work(daemon, *RELEASE, cwd=str(folder), files=["private/wombat.md", "VERSION"])
    assert work_of(daemon, session) == (["VERSION"], [])


def test_commands_can_be_switched_off(project):
    project.work(*RELEASE, commands=ran("make release"))
    with changed(project.daemon, keep_commands=False):
        session = project.work(*RELEASE, files=["VERSION"], commands=ran("make dist"))
        assert "make" not in project.context("continue")["text"]
    assert work_of(project.daemon, session) == (["VERSION"], [])


def test_forgetting_a_phrase_takes_the_work_that_holds_it_for_good_and_nothing_else(daemon, root):
    past = history(cwd=str(git.folder(root / "shop")), **WORK)
    daemon.call("backfill", turns=[past])
    daemon.context("continue", cwd=past["cwd"])
    before = exported(daemon, root / "before.jsonl")
    daemon.cli("backup", "create", check=True)
    preview = daemon.call("forget", containing="Wombat-Merger")
    assert {item["text"] for item in preview["work"]["items"]} == {SCRIPT, "wombat-merger.md", "wombat-merger"}
    assert preview["backups"] and preview["memories"]["count"] == 0
    daemon.call("forget", containing="Wombat-Merger", confirm=True)
    daemon.call("backfill", turns=[past])
    imported(daemon, before)
    assert daemon.files_holding("wombat-merger") == []
    assert (
        work_of(daemon, "past") == (["VERSION"], ["make dist"]) and turns_of(daemon, "past")[0]["answer"] == RELEASE[1]
    )


@pytest.mark.parametrize("target", ["answer", "session", "project"])
def test_work_is_forgotten_with_its_answer_session_or_project_and_stays_gone(daemon, root, target):
    past = history(cwd=str(git.folder(root / "shop")), **WORK | {"branch": None})
    daemon.call("backfill", turns=[past])
    other = work(daemon, "Publish the blog.", "The blog is published.", commands=ran("make site"))
    answer = next(one["id"] for one in daemon.recall("storefront tagged", project="shop") if one["author"] == "agent")
    named = {"answer": {"ids": [answer]}, "session": {"session": "past"}, "project": {"project": "shop"}}[target]
    daemon.call("forget", confirm=True, **named)
    daemon.call("backfill", turns=[past])
    daemon.flush()
    assert daemon.files_holding("wombat") == [] and work_of(daemon, other) == ([], ["make site"])
    listed = [one["session"] for one in daemon.call("sessions")["sessions"]]
    assert listed == ([other, "past"] if target == "answer" else [other])


def test_a_new_home_with_the_same_erasures_does_not_import_forgotten_work(make_daemon, root):
    first, second = make_daemon().start(), make_daemon()
    session = work(first, *RELEASE, **WORK | {"branch": None})
    before = exported(first, root / "before.jsonl")
    answer = next(one["id"] for one in first.recall("storefront tagged") if one["author"] == "agent")
    first.call("forget", ids=[answer], confirm=True)
    (second.configure("").home / "tombstones.json").write_bytes((first.home / "tombstones.json").read_bytes())
    imported(second.start(), before)
    assert second.files_holding("wombat") == [] and turns_of(second, session)[0]["prompt"] == RELEASE[0]


def test_an_export_carries_work_to_another_home(make_daemon, root):
    first, second = make_daemon().start(), make_daemon().start()
    session = work(first, *RELEASE, time=ago(3), **WORK | {"commands": ran(SCRIPT, failed=["make dist"])})
    imported(second, exported(first, root / "export.jsonl"))
    assert second.call("sessions/show", session=session) == first.call("sessions/show", session=session)
    assert SCRIPT in second.context("continue")["text"]


def test_a_backfill_adds_work_to_turns_that_are_stored_already(project_at, root):
    shop = project_at(git.folder(root / "shop"))
    bare = history("upgraded", **shop.where)
    shop.daemon.call("backfill", turns=[bare])
    for _ in range(2):
        assert shop.daemon.call("backfill", turns=[bare | WORK])["messages"] == {"known": 2}
    assert work_of(shop.daemon, "upgraded") == (WORK["files"], [SCRIPT, "make dist"])


def test_sessions_are_listed_newest_first_by_their_first_request(project):
    project.work("hi", "Hello!", session="listed-old", time=ago(3.1))
    project.work(*RELEASE, session="listed-old", time=ago(3), branch="main")
    project.work("Publish the blog.", "The blog is published.", session="listed-new", time=ago(1))
    project.work("Read the theme's files.", "The theme has two layouts.", session="listed-child", parent="listed-new")
    listed = [
        (one["session"], one["turns"], one["title"], one["branch"]) for one in project.call("sessions")["sessions"]
    ]
    assert listed == [("listed-new", 1, "Publish the blog.", None), ("listed-old", 2, RELEASE[0], "main")]
    assert project.call("sessions", limit=1)["more"] and not project.call("sessions", limit=1, offset=1)["more"]
    assert [one["session"] for one in project.call("sessions/show", session="listed-n")["subagents"]] == [
        "listed-child"
    ]
    assert project.daemon.refusal("sessions/show", session="listed-") == (422, "ambiguous")
    with changed(project.daemon, enabled=False):
        assert project.daemon.refusal("sessions/show", session="listed-new") == (403, "disabled")
        assert project.daemon.refusal("sessions", project.where) == (403, "disabled")
    assert project.daemon.refusal("sessions/show", session="unheard-of") == (404, "not_found")
