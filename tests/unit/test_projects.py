"""Which project a folder means, with real repositories."""

import shutil

import pytest

from recalld.config.settings import LiveSettings, Settings
from recalld.memory.checkout import normalise_origin
from recalld.memory.projects import Projects
from tests.support.git import folder, git, repository


@pytest.fixture
def of(db):
    """Resolves as a daemon would that has just started."""

    def resolve(path=None, label=None, **settings):
        return Projects(db, LiveSettings(Settings(**settings))).resolve(path and str(path), label)

    return resolve


async def test_subfolders_worktrees_and_links_share_the_main_checkouts_label(root, of):
    main = repository(root / "My Shop")
    git(main, "worktree", "add", root / "feature")
    (root / "link").symlink_to(main)
    found = {await of(path) for path in (folder(root / "feature/src"), folder(main / "a/b"), root / "link", main)}
    assert [project.label for project in found] == ["my shop"]


async def test_outside_git_the_path_decides(root, of):
    one, inner, namesake = [await of(folder(root / path)) for path in ("Notes", "Notes/inner", "other/notes")]
    assert (one.label, inner.label) == ("notes", "inner")
    assert namesake.label.startswith("notes-")


async def test_a_nested_repository_is_its_own_project(root, of):
    assert await of(repository(root / "shop")) != await of(repository(root / "shop/vendor"))


async def test_checkouts_of_one_origin_are_one_project(root, of):
    ssh = repository(root / "shop", "git@example.invalid:Acme/shop.git")
    https = repository(root / "copy", "https://me:hunter2@example.invalid/acme/shop/")
    assert await of(ssh) == await of(https)
    assert not [file for file in root.glob("recalld.db*") if b"hunter2" in file.read_bytes()]


@pytest.mark.parametrize(
    "url", ["ssh://git@host:2222/a/b.git", "git://HOST/a/b", "host:a/b", "http://host:80/a/b.git/"]
)
def test_an_origin_has_one_spelling(url):
    assert normalise_origin(url) == "host/a/b"


async def test_a_project_outlasts_git_init_a_new_origin_and_a_move(root, of):
    project = await of(folder(root / "shop"))
    assert await of(repository(root / "shop")) == project
    git(root / "shop", "remote", "add", "origin", "https://example.invalid/acme/shop")
    assert await of(root / "shop") == project
    assert await of((root / "shop").rename(root / "store")) == project


async def test_another_repository_at_the_same_path_is_another_project(root, of):
    first = await of(repository(root / "app", "https://example.invalid/one"))
    shutil.rmtree(root / "app")
    assert await of(repository(root / "app", "https://example.invalid/two")) != first


async def test_a_namesake_gets_a_hashed_label_and_status_says_so(root, of, db):
    first, second = await of(repository(root / "a/api")), await of(repository(root / "b/api"))
    assert (first.label, second.label[:4], await of(root / "b/api")) == ("api", "api-", second)
    (finding,) = await Projects(db, LiveSettings(Settings())).findings()
    assert second.label in finding.message and not finding.problem


async def test_a_bare_layout_is_not_called_dot_bare(root, of):
    git(root, "clone", "--bare", repository(root / "source"), root / "shop/.bare")
    for branch in ("one", "two"):
        git(root / "shop/.bare", "worktree", "add", root / "shop" / branch)
    project = await of(root / "shop/one")
    assert project.label.startswith("shop-") and project == await of(root / "shop/two")


async def test_a_label_overrides_the_folder_and_is_claimed_by_the_first_folder_of_that_name(root, of):
    labelled = await of(repository(root / "blog"), "shop")
    assert labelled == await of(repository(root / "a/shop")) != await of(repository(root / "b/shop"))


@pytest.mark.parametrize("mapped", [False, True])
async def test_a_vanished_folder_keeps_its_project(root, of, mapped):
    git(repository(root / "shop"), "worktree", "add", root / "feature")
    labels = {root / "shop": "store"} if mapped else {}
    project = await of(root / "feature", labels=labels)
    shutil.rmtree(root / "feature")
    assert await of(root / "feature", labels=labels) == project == await of(root / "shop/never/seen", labels=labels)


async def test_settings_map_a_folder_and_the_nearest_mapping_wins(root, of):
    labels = {repository(root / "mono"): "All", folder(root / "mono/web"): "web"}
    (root / "link").symlink_to(root / "mono/web")
    found = [await of(folder(root / path), labels=labels) for path in ("mono/api", "mono/web/src", "link")]
    assert [project.label for project in found] == ["all", "web", "web"]


async def test_an_odd_folder_still_gets_a_project(root, of):
    (root / "loop").symlink_to(root / "loop")
    (folder(root / "broken") / ".git").write_text(f"gitdir: {root / 'loop'}")
    found = [await of(path) for path in (root / "loop", root / "broken", root / ("x" * 300), "/")]
    assert [project.label[:7] for project in found] == ["loop", "broken", "xxxxxxx", "unknown"]


async def test_every_label_that_is_made_is_valid(root, of):
    found = [await of(folder(root / path)) for path in (" ", "a/" + "x" * 255, "b/" + "x" * 255)]
    assert [len(project.label) for project in found] == [len("unknown"), 255, 255]
