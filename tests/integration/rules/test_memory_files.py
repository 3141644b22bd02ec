"""`recalld rules import`: Claude Code's own memory files become suggestions."""

import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from recalld.client import kept_out
from tests.support import git
from tests.support.claude_memory import ClaudeFolder, topic
from tests.support.erasure import SECRET, forget, traces
from tests.support.moving import exported, imported
from tests.support.secrets import RANDOM
from tests.support.shared import shared_daemon

FACT = "Always run the tests against a real database.\n\n**Why:** mocks hid a broken migration."
OTHER = "The dashboards are in Grafana, under Checkout."


@pytest.fixture
def claude(shared, root):
    return ClaudeFolder(shared, root / "claude")


@pytest.fixture
def shop(claude, root):
    claude.session_in(folder := root / f"shop{uuid.uuid4().hex[:8]}")
    return folder


@pytest.fixture(scope="module")
def daemon():
    """For what reaches the whole home."""
    with shared_daemon() as own:
        yield own


def take(claude, *options):
    done = claude.run("rules", "import", "--json", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def reasons(report):
    return {Path(one["file"]).name: one["reason"] for one in report["passed_over"]}


def rules(claude, folder):
    return {rule["text"]: rule for rule in claude.daemon.call("rules", action="list", cwd=str(folder))["rules"]}


def decide(claude, folder, action, text):
    claude.daemon.call("rules", action=action, id=rules(claude, folder)[text]["id"], cwd=str(folder))


def test_a_memory_is_the_agents_suggestion_until_it_is_accepted(claude, shop):
    file = claude.remember(shop, "real-database.md", topic(FACT))
    claude.remember(shop, "MEMORY.md", "# Memory index\n\n- [Real database](real-database.md) — no mocks\n")
    before = claude.files()
    assert "(recalld rules import)" in claude.run("setup", "--dry-run").stdout
    assert f"Would suggest 1 for {shop.name}" in claude.run("rules", "import", "--dry-run").stdout
    assert not claude.daemon.sql("SELECT 1 FROM projects WHERE label = ?", shop.name)

    assert "Always run the tests" in claude.run("rules", "import").stdout
    assert [(text, rule["state"]) for text, rule in rules(claude, shop).items()] == [(FACT, "suggested")]
    assert f"agent, from {file}" in claude.run("rules", "--cwd", shop).stdout
    assert claude.daemon.context("How do we run the tests against a database?", cwd=str(shop))["text"] == ""

    decide(claude, shop, "accept", FACT)
    assert "mocks hid a broken migration" in claude.daemon.context("ok", cwd=str(shop))["text"]
    assert claude.files() == before


def test_with_no_memory_files_nothing_is_offered(claude, shop):
    assert "rules import" not in claude.run("setup", "--dry-run").stdout
    assert "No harness here has memory files" in claude.run("rules", "import").stdout


def test_a_second_run_follows_the_files_and_undoes_no_decision(claude, shop):
    claude.remember(shop, "dismissed.md", topic(FACT))
    claude.remember(shop, "same.md", topic(OTHER))
    claude.remember(shop, "port.md", topic("Staging listens on 6543."))
    take(claude)
    decide(claude, shop, "dismiss", FACT)
    claude.remember(shop, "port.md", topic("Staging listens on 7000."))
    claude.remember(shop, "renamed.md", topic(FACT))
    again = take(claude)
    assert [one["text"] for one in again["suggested"]] == ["Staging listens on 7000."]
    assert "dismissed" in reasons(again)["renamed.md"] and "already" in reasons(again)["same.md"]
    states = {text: rule["state"] for text, rule in rules(claude, shop).items()}
    assert states == {FACT: "dismissed", OTHER: "suggested", "Staging listens on 7000.": "suggested"}


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + topic(FACT).replace("\n", "\r\n").encode(),
        f"---\nname: Tests\ndescription: Tests: no mocks\ntype: feedback\n---\n{FACT}",
        FACT,
    ],
    ids=["bom and crlf", "front matter that is not yaml", "no front matter"],
)
def test_a_file_gives_the_same_however_it_was_saved(claude, shop, content):
    claude.remember(shop, "tests.md", content)
    assert [one["text"] for one in take(claude)["suggested"]] == [FACT]


def test_an_index_that_holds_facts_gives_each_with_its_heading_and_conditions(claude, shop):
    index = (
        "## Never\n- force-push\n  - except to your own branch\n\n## 约定\n* 提交信息用中文\n"
        f"<private>\n- {SECRET}\n- more\n</private>\n\n## Staging\n- DB_PASSWORD={RANDOM}\n"
    )
    claude.remember(shop, "MEMORY.md", index)
    claude.remember(shop, "key.md", topic(f"Log in to the admin site with password={RANDOM}"))
    report = take(claude)
    texts = [one["text"] for one in report["suggested"]]
    assert texts[0] == "Never: force-push\n  - except to your own branch" and texts[1].startswith(
        "约定: 提交信息用中文"
    )
    assert len(texts) == 4 and RANDOM not in str(report) and SECRET not in str(report)
    assert traces(claude.daemon, RANDOM) == []


def test_a_file_that_cannot_be_taken_is_named_and_stops_no_other(claude, shop):
    claude.remember(shop, "huge.md", "word " * 300_000)
    claude.remember(shop, "long.md", topic("Check the release. " * 150))
    claude.remember(shop, "gbk.md", "提交信息用中文".encode("gbk"))
    claude.remember(shop, "wide.md", FACT.encode("utf-16"))
    fine = claude.remember(shop, "fine.md", topic(OTHER))
    fine.with_name("lost.md").symlink_to("nowhere.md")
    report = take(claude)
    assert [one["text"] for one in report["suggested"]] == [OTHER]
    causes = {"huge.md": "1 MiB", "long.md": "2,000", "gbk.md": "UTF-8", "wide.md": "UTF-16", "lost.md": "link"}
    assert {name: cause for name, cause in causes.items() if cause in reasons(report)[name]} == causes


def test_a_memory_goes_to_its_own_project_or_to_none(claude, root):
    main, tree = git.repository(root / "main"), root / "tree"
    git.git(main, "worktree", "add", tree)
    claude.session_in(tree)
    claude.remember(main, "tree.md", topic("Written in a worktree."))
    store, blog = root / "商店", root / "博客"  # Their memory folders have one name.
    claude.session_in(store)
    claude.remember(blog, "blog.md", topic("Written in the blog.", claude.session_in(blog)))
    claude.remember(blog, "either.md", topic("Written in one of the two."))
    claude.remember(root / "unheard-of", "unknown.md", topic("Written nowhere."))
    (listed := root / "listed").mkdir()
    claude.write(".claude.json", json.dumps({"projects": {str(listed): {}}}))
    claude.remember(listed, "listed.md", topic("Its transcripts have expired."))
    assert sorted(reasons(take(claude))) == ["either.md", "unknown.md"]
    assert [list(rules(claude, folder)) for folder in (main, store, blog, listed)] == [
        ["Written in a worktree."],
        [],
        ["Written in the blog."],
        ["Its transcripts have expired."],
    ]


def test_a_moved_memory_folder_is_followed(claude, shop, root):
    claude.write("settings.json", json.dumps({"autoMemoryDirectory": str(root / "all")}))
    claude.write(root / "all/placed.md", topic(FACT, claude.session_in(shop)))
    claude.write(root / "all/anyones.md", topic("It could be about any project."))
    claude.write(shop / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(root / "own")}))
    claude.write(root / "own/MEMORY.md", f"- {OTHER}")
    assert list(reasons(take(claude))) == ["anyones.md"]
    assert set(rules(claude, shop)) == {FACT, OTHER}


def test_what_is_kept_out_of_memory_is_not_imported(daemon, root, monkeypatch):
    claude, shop, private = ClaudeFolder(daemon, root / "claude"), root / "shop", root / "private"
    claude.session_in(private)
    claude.remember(private, "ignored.md", topic(f"Ignored {SECRET}"))
    claude.remember(shop, "off.md", topic(f"Off {SECRET}", session := claude.session_in(shop)))
    with monkeypatch.context() as patched:
        patched.setenv(kept_out.VARIABLE, "false")
        kept_out.applies(str(daemon.home), "claude-code", session)
    daemon.cli("ignore", "add", private)
    daemon.cli("pause")
    os.utime(claude.remember(shop, "paused.md", topic(f"Paused {SECRET}")), (time.time(), time.time()))
    assert "paused" in claude.run("rules", "import").stderr
    daemon.cli("resume")
    passed = reasons(take(claude))
    assert "ignore" in passed["ignored.md"] and "pause" in passed["paused.md"] and "ENABLED" in passed["off.md"]
    assert traces(daemon) == [] and not daemon.sql("SELECT 1 FROM projects WHERE label = 'private'")


def test_what_is_forgotten_stays_gone_and_the_rest_moves_with_an_export(daemon, make_daemon, root):
    claude, shop, blog = ClaudeFolder(daemon, root / "claude"), root / "shop", root / "blog"
    daemon.tell("Good morning.", session=(session := claude.session_in(shop)), cwd=str(shop))
    claude.session_in(blog)
    claude.write("CLAUDE.md", "@~/more.md\n\n- Answer tersely.\n")
    claude.remember(shop, "MEMORY.md", f"- The client is {SECRET}.\n- {OTHER}\n")
    claude.remember(shop, f"{SECRET}-deal.md", topic("The deal closes in May."))
    claude.remember(shop, "session.md", topic(FACT, session))
    claude.remember(blog, "posts.md", topic("Posts are written in Markdown."))
    assert len(take(claude)["suggested"]) == 6
    decide(claude, shop, "accept", f"The client is {SECRET}.")
    decide(claude, shop, "dismiss", OTHER)
    for target in ({"containing": SECRET}, {"session": session}, {"project": "blog"}):
        forget(daemon, **target)
    claude.remember(shop, "MEMORY.md", f"- The client is {SECRET}.\n- {OTHER}\n- Bill {SECRET} monthly.\n")
    assert take(claude)["suggested"] == [] and traces(daemon) == []

    left = rules(claude, shop)
    described = {text: (rule["state"], rule["tier"], rule["author"]) for text, rule in left.items()}
    assert described == {
        OTHER: ("dismissed", "project", "agent"),
        "Answer tersely.": ("suggested", "global", "unknown"),
    }
    imported(new := make_daemon().start(), exported(daemon, root / "export.jsonl"))
    assert rules(ClaudeFolder(new), shop) == left


def test_no_form_of_a_link_to_a_memory_is_a_suggestion_of_its_own(claude, shop):
    claude.remember(shop, "k.md", topic("Amounts are integer cents."))
    claude.remember(shop, "MEMORY.md", "- **[Money](k.md)** — cents\n- Money, see [k](k.md)\n- [k](k.md#top) cents\n")
    take(claude)
    assert list(rules(claude, shop)) == ["Amounts are integer cents."]


def test_a_memory_whose_session_is_unknown_stays_out_if_an_ignored_folder_shares_it(daemon, root):
    claude, shop = ClaudeFolder(daemon, root / "claude"), root / "shop"
    subprocess.run(["git", "init", "--quiet", shop], check=True)
    claude.session_in(shop), claude.session_in(shop / "private")
    claude.remember(shop, "old.md", topic("From a session whose transcript is gone.", str(uuid.uuid4())))
    daemon.cli("ignore", "add", shop / "private")
    assert "ignore" in reasons(take(claude))["old.md"]
