import errno
import os
import shutil

import pytest
from inotify_simple import INotify

from recalld.kb import watching
from recalld.kb.walk import Walker
from recalld.kb.watching import Watcher
from tests.support.git import repository
from tests.support.workspace import write


@pytest.fixture
def space(root):
    return write(repository(root / "top") / "in/w", {"a.md": "one", "docs/b.md": "two", "docs/deep/c.md": "three"})


@pytest.fixture
def walk(space):
    walker, watcher = Walker(space, []), Watcher(space)
    yield lambda: walker.walk(watcher)
    watcher.close()


def replace_folder(folder, files):
    folder.rename(folder.with_name("aside"))
    write(folder, files)


CHANGES = {
    "edit": lambda space: write(space, {"docs/deep/c.md": "longer text"}),
    "new file": lambda space: write(space, {"docs/new.md": "new"}),
    "new folders": lambda space: write(space, {"x/y/new.md": "new"}),
    "deletion": lambda space: (space / "docs/b.md").unlink(),
    "folder deleted": lambda space: shutil.rmtree(space / "docs"),
    "move": lambda space: (space / "a.md").rename(space / "docs/deep/a.md"),
    "folder replaced": lambda space: replace_folder(space / "docs", {"deep/c.md": "other text"}),
    "parent replaced": lambda space: replace_folder(space.parent, {"w/docs/deep/c.md": "other text"}),
    "ignore rule": lambda space: write(space, {".gitignore": "c.md"}),
    "ignore rule above": lambda space: write(space.parent, {".gitignore": "c.md"}),
    "environment": lambda space: write(space, {"docs/pyvenv.cfg": ""}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_watched_walk_sees_what_a_full_one_does(space, walk, change):
    before = walk()
    assert walk() is before
    CHANGES[change](space)
    assert before != walk() == Walker(space, []).walk()
    write(space, {"docs/deep/c.md": "and once more"})
    assert walk() == Walker(space, []).walk()


def test_a_write_through_a_hard_link_is_seen(space, walk, root):
    os.link(space / "a.md", root / "other")
    walk()
    (root / "other").write_text("longer text")
    assert walk().files["a.md"][0] == 11


def test_a_change_that_raises_no_event_is_seen_once_trust_has_run_out(space, walk, root, monkeypatch):
    walk()
    os.link(space / "a.md", root / "other")
    (root / "other").write_text("longer text")
    later = watching.time.monotonic() + watching.TRUSTED_SECONDS + 1
    monkeypatch.setattr(watching.time, "monotonic", lambda: later)
    assert walk().files["a.md"][0] == 11


@pytest.mark.parametrize("mounts", ["x / ext4 rw\nx {} nfs4 rw", "x / ext4 rw\nx {}/my\\040docs ext4 rw"])
def test_a_network_folder_or_one_with_a_mount_inside_is_walked_each_time(space, walk, root, monkeypatch, mounts):
    monkeypatch.setattr(watching, "MOUNTS", write(root, {"mounts": mounts.format(space)}) / "mounts")
    assert walk() is not walk()


def test_without_watches_to_spare_changes_are_still_seen(space, walk, monkeypatch):
    def refuse(*_arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(INotify, "add_watch", refuse)
    walk()
    write(space, {"docs/b.md": "longer text"})
    assert walk().files["docs/b.md"][0] == 11
