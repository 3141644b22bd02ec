import errno
import os
import subprocess
import time

import pytest

from recalld.config.settings import LiveSettings, Settings
from recalld.errors import TooLarge, TryLater
from recalld.kb import walk, workspace
from recalld.kb.walk import Walker
from recalld.kb.workspaces import IDLE_SECONDS, MOST_OPEN, Workspaces
from recalld.search.keywords import KeywordIndex
from recalld.search.semantic import Semantic
from tests.support.git import repository
from tests.support.workspace import write


@pytest.fixture
async def workspaces(root):
    settings = Settings.model_validate({"semantic": {"enabled": False}})
    opened = Workspaces(root / "home", LiveSettings(settings), Semantic(settings.semantic))
    yield opened
    await opened.close()


def test_ignore_rules_agree_with_git(root):
    names = "a.log keep.log top.txt sub/top.txt sub/b.log sub/c.tmp sub/deep/c.tmp logs/keep.log gen/x.md sub/gen"
    write(root, dict.fromkeys([*names.split(), "sub/local.md", "sub/中文.md", "only/a.md", "only/b.py"], "text"))
    rules = "\ufeff*.log\r\n!keep.log\r\n# note\r\n/top.txt\r\nlogs/\r\ngen/\r\n!\r\nbad\\\r\n中文.md\r\n[z-a]"
    write(root, {".gitignore": rules, "sub/.gitignore": "!b.log\n/c.tmp", "only/.gitignore": "*\n!*.py"})
    git = {"env": {"PATH": os.environ["PATH"], "HOME": str(root)}, "check": True, "capture_output": True, "text": True}
    subprocess.run(["git", "init", root], **git)
    write(root, {".git/info/exclude": "local.md"})
    for folder in (root, root / "sub"):
        listed = subprocess.run(["git", "ls-files", "-oz", "--exclude-standard"], cwd=folder, **git).stdout
        assert set(Walker(folder, []).walk().files) == set(listed.split("\0")[:-1])
    assert set(Walker(root / "gen", []).walk().files) == {"x.md"}


def test_a_workspace_past_the_limit_is_refused(root):
    for number in range(walk.MOST_BYTES // walk.FILE_BYTES + 1):
        with (root / f"{number}.txt").open("wb") as file:
            file.truncate(walk.FILE_BYTES)
    with pytest.raises(TooLarge, match="64 MB"):
        Walker(root, []).walk()


async def test_a_search_short_of_time_indexes_the_likeliest_file_and_says_so(workspaces, root, monkeypatch):
    monkeypatch.setattr(workspace, "_SEARCH_SECONDS", 0)
    folder = write(root / "w", {f"{n}.md": f"Routine entry {n}." for n in range(30)} | {"17.md": "Webhook retries."})
    answer = await workspaces.search(str(folder), "webhook retry", None)
    assert [passage.path for passage in answer.passages] == ["17.md"]
    assert answer.stale.count == 29
    assert "still being indexed" in answer.notices[0]
    assert (await workspaces.index(str(folder), rebuild=False, wait=True)).files == 30


async def test_idle_and_surplus_workspaces_leave_memory_and_keep_their_index(workspaces, root):
    folders = [write(root / str(number), {"a.md": "walrus"}) for number in range(MOST_OPEN + 1)]
    for folder in folders:
        await workspaces.search(str(folder), "walrus", None)
    assert await workspaces.close_idle(time.monotonic()) == folders[:1]
    assert set(await workspaces.close_idle(time.monotonic() + IDLE_SECONDS + 1)) == set(folders[1:])
    answer = await workspaces.search(str(folders[0]), "walrus", None)
    assert (answer.found, answer.reindexed.count) == (True, 0)


async def test_a_full_disk_is_reported_and_costs_no_index(workspaces, root, monkeypatch):
    def full(*_arguments, **_options):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = write(root / "w", {"a.md": "walrus"})
    await workspaces.search(str(folder), "walrus", None)
    write(folder, {"b.md": "narwhal"})
    with monkeypatch.context() as patch, pytest.raises(TryLater, match="No space"):
        patch.setattr(KeywordIndex, "update", full)
        await workspaces.search(str(folder), "narwhal", None)
    answer = await workspaces.search(str(folder), "narwhal", None)
    assert answer.found and "a.md" not in answer.reindexed.paths


def test_the_ignore_rules_of_a_dotfiles_home_do_not_reach_a_plain_folder(root, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(root)))
    write(root, {".gitignore": "*.md", "thesis/plan.md": "text"})
    assert set(Walker(root / "thesis", []).walk().files) == {"plan.md"}
