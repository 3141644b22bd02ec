"""Which checkouts are one project, with real repositories and a resolver that is never restarted."""

import asyncio
import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from recalld.config.settings import LiveSettings, Settings
from recalld.memory import checkout_records, projects, stamps
from recalld.store.database import Database
from recalld.store.migrate import MIGRATIONS
from recalld.upkeep import relabelling
from tests.support.git import clone, commit, folder, git, point, repository

TEMPLATE, ACME, GLOBEX = (f"example.invalid:{name}/app" for name in ("starters", "acme", "globex"))


class Store:
    def __init__(self, file):
        self.file = file
        self.db = None

    async def restart(self, **settings):
        if self.db is None:
            self.db = Database(self.file)
            await self.db.open()
        self.projects = projects.Projects(self.db, LiveSettings(Settings(**settings)))

    async def __call__(self, path):
        if self.db is None:
            await self.restart()
        return (await self.projects.resolve(str(path), None)).label

    async def offers(self):
        remedies = [one.remedy for one in await self.projects.findings() if one.code == "projects_kept_apart"]
        return {tuple(shlex.split(remedy.split("`")[1])[3:]) for remedy in remedies}

    async def merge(self, *labels):
        await self.db.write(lambda db: relabelling.merge(db, *(projects.existing(db, label) for label in labels)))
        await self.restart()

    def made_by_the_first_release(self, label, checkouts, folders=(), former_labels=()):
        """One project, with each checkout as it is now."""
        with closing(sqlite3.connect(self.file)) as db, db:
            for number in range(1, 10):
                db.executescript(MIGRATIONS[number].read_text())
            db.execute("PRAGMA user_version = 9")
            db.execute("INSERT INTO projects VALUES (1, ?, 1, NULL)", (label,))
            for place in checkouts:
                origin = git(place, "remote") and git(place, "remote", "get-url", "origin").replace(":", "/")
                root = git(place, "rev-list", "--max-parents=0", "HEAD")
                db.execute("INSERT INTO checkouts VALUES (?, 1, ?, ?)", (str(place), origin or None, root))
            db.executemany("INSERT INTO folders VALUES (?, 1)", [(str(path),) for path in (*checkouts, *folders)])
            db.executemany("INSERT INTO former_labels VALUES (?, 1)", [(label,) for label in former_labels])


@pytest.fixture
async def of(root):
    yield (store := Store(root / "recalld.db"))
    await background_work()
    store.db.close()


async def background_work():
    await asyncio.gather(*(task for task in asyncio.all_tasks() if task.get_name().startswith("projects.")))


def emptied(path):
    shutil.rmtree(path)
    return path


NEXT_IN_THE_FOLDER = {
    "empty": lambda path: git(folder(path), "init"),
    "no origin": repository,
    "another origin": lambda path: repository(path, GLOBEX),
    "local clone": lambda path: clone(repository(path.with_name("other")), path),
    "plain": folder,
}


@pytest.mark.parametrize("origin", [ACME, None])
@pytest.mark.parametrize("make", NEXT_IN_THE_FOLDER.values(), ids=NEXT_IN_THE_FOLDER)
async def test_a_reused_folder_is_another_project_at_once(root, of, make, origin):
    app = repository(root / "app", origin)
    assert await of(app) == await of(folder(app / "src")) == "app"
    make(emptied(app))
    assert "app" not in (await of(app), await of(folder(app / "src")))


async def test_each_repository_in_one_folder_gets_its_own_label_even_if_it_is_empty(root, of):
    labels = set()
    for _ in range(4):
        git(folder(root / "app"), "init")
        labels.add(await of(root / "app"))
        emptied(root / "app")
    assert len(labels) == 4


async def test_a_repository_finds_its_project_after_its_folder_was_reused(root, of):
    shop = repository(root / "shop")
    await of(clone(shop, root / "review", ACME))
    await of(repository(emptied(root / "review"), GLOBEX))
    assert await of(clone(shop, root / "again", ACME)) == "review" and await of.offers() == set()


async def test_a_clone_does_not_join_what_took_the_place_of_its_origin(root, of):
    await of(clone(repository(root / "source"), root / "old"))
    git(folder(emptied(root / "source")), "init")
    assert await of(root / "source") == "source"
    assert await of(clone(commit(root / "source"), root / "new")) == "source"


async def test_git_init_keeps_a_plain_folders_project_and_a_clone_does_not(root, of):
    await of(folder(root / "idea")), await of(folder(root / "scratch"))
    assert await of(repository(root / "idea", ACME)) == "idea"
    label = await of(clone(repository(root / "other"), root / "scratch", GLOBEX))
    assert await of.offers() == {(label, "scratch")}


async def test_a_plain_folder_is_known_by_its_creation_time(root, of):
    assert stamps.of_folder(root), "these tests need a file system that keeps creation times"
    await of(folder(root / "diary")), await of(folder(root / "idea"))
    assert await of((root / "diary").rename(root / "journal")) == "diary" != await of(folder(root / "diary"))
    assert await of(repository(emptied(root / "idea"))) != "idea"


async def test_a_plain_subfolder_joins_the_repository_that_grows_around_it(root, of):
    await of(folder(root / "app/docs"))
    repository(root / "app")
    assert await of(root / "app/docs") == "app" and await of.offers() == {("docs", "app")}


def copy(source, path, _origin):
    subprocess.run(["cp", "-r", source, path], check=True)
    return path


@pytest.mark.parametrize("origins", [(ACME, GLOBEX), (None, None), (ACME, TEMPLATE), (TEMPLATE, None)])
@pytest.mark.parametrize("seen_before", [False, True])
@pytest.mark.parametrize("make", [clone, copy])
async def test_two_apps_from_one_template_part(root, of, make, seen_before, origins):
    template = repository(root / "template", TEMPLATE)
    apps = [make(template, root / name, TEMPLATE) for name in ("acme", "globex")]
    if seen_before:
        assert [await of(app) for app in apps] == ["acme", "acme"]
    labels = [await of(point(app, origin)) for app, origin in zip(apps, origins, strict=True)]
    assert labels[0] != labels[1] and await of.offers()
    own = {label for label, origin in zip(labels, origins, strict=True) if origin != TEMPLATE}
    assert await of(template) not in own
    if seen_before:  # Both have written to it.
        assert "acme" not in own


@pytest.mark.parametrize("name", ["acme", "globex"])
async def test_an_exact_copy_of_a_template_is_not_the_app_that_was_deleted(root, of, name):
    template = repository(root / "template")
    await of(point(shutil.copytree(template, root / "acme"), ACME))
    emptied(root / "acme")
    assert await of(point(shutil.copytree(template, root / name), GLOBEX)) != "acme"


async def test_an_app_keeps_its_memory_from_the_next_clone_of_its_template(root, of):
    template = repository(root / "template")
    await of(clone(template, root / "acme", TEMPLATE))
    point(root / "acme", ACME)
    assert await of(clone(template, root / "globex", TEMPLATE)) == "globex"
    assert await of(root / "acme") == "acme"


@pytest.mark.parametrize("flags", [(), ("--depth", "1")])
@pytest.mark.parametrize("clone_first", [False, True])
async def test_a_local_clone_is_its_sources_project_until_it_leaves(root, of, flags, clone_first):
    source = commit(repository(root / "source"))
    app = clone(source, root / "app", None, *flags)
    (label,) = {await of(path) for path in ((app, source) if clone_first else (source, app))}
    assert await of(point(source, TEMPLATE)) == label != await of(point(app, None))


async def test_copies_and_forks_stay_apart_until_they_are_merged(root, of):
    await of(shop := repository(root / "shop"))
    others = [shutil.copytree(shop, root / "my copy"), clone(shop, root / "-fork", ACME)]
    assert [await of(path) for path in others] == ["my copy", "-fork"]
    assert await of.offers() == {("my copy", "shop"), ("--", "-fork", "shop")}
    await of.merge("shop", "my copy")
    assert await of.offers() == {("--", "-fork", "my copy")}
    await of.merge("-fork", "my copy")
    point(others[1], GLOBEX)
    assert {await of(path) for path in (shop, *others)} == {"my copy"} and await of.offers() == set()


async def test_a_switch_that_no_longer_covers_a_folder_is_a_problem(root, of):
    await of(shop := repository(root / "shop", ACME)), await of(app := clone(shop, root / "app", ACME))
    await of(point(app, GLOBEX))
    off = {"shop": {"enabled": False}}
    for switches, problem in (({}, False), (off, True), (off | {"app": {"enabled": True}}, False)):
        await of.restart(projects=switches)
        assert [finding.problem for finding in await of.projects.findings()] == [problem]


async def test_an_offer_to_merge_lapses(root, of):
    await of(shop := repository(root / "shop")), await of(clone(shop, root / "fork", ACME))
    await of.db.write(lambda db: db.execute("UPDATE doubts SET time = time - 31 * 86400").rowcount)
    assert await of.offers() == set()


async def test_clones_follow_an_origin_that_was_transferred(root, of):
    one = repository(root / "one", ACME)
    two = clone(one, root / "two", ACME)
    await of(one), await of(two)
    point(one, GLOBEX), point(two, GLOBEX)
    assert {await of(path) for path in (clone(one, root / "three", GLOBEX), two, one)} == {"one"}
    assert await of.offers() == set()


async def test_a_clone_that_followed_first_can_be_merged_back_for_good(root, of):
    one = repository(root / "one", ACME)
    two = clone(one, root / "two", ACME)
    await of(one), await of(two), await of(point(two, GLOBEX))
    assert await of.offers() == {("two", "one")}
    await of.merge("two", "one")
    assert await of(two) == await of(one) == await of(point(one, GLOBEX)) == "one" and await of.offers() == set()


async def test_a_shallow_clone_keeps_its_project_when_deepened_and_repointed(root, of):
    upstream = commit(repository(root / "upstream"))
    await of(app := clone(upstream, root / "app", ACME, "--depth", "1"))
    git(app, "fetch", "--unshallow", f"file://{upstream}")
    assert await of(point(app, GLOBEX)) == await of(clone(upstream, root / "full", GLOBEX)) == "app"


@pytest.mark.parametrize("template", [[], ["--template="]])
async def test_a_repository_without_an_origin_outlasts_rewritten_history_and_renames(root, of, template):
    git(folder(root / "app"), "init", *template)
    await of(root / "app")
    app = (root / "app").rename(root / "shop")
    assert await of(app) == "app"
    commit(commit(app), "--amend")
    git(app, "checkout", "--orphan", "pages")
    git(commit(app), "gc", "--prune=now")
    app = app.rename(root / "store")
    assert await of(app) == await of(clone(app, root / "second")) == "app"


async def test_a_move_to_another_disk_keeps_the_project(root, of):
    await of(repository(root / "app"))
    shutil.copytree(root / "app", root / "disk/shop")
    emptied(root / "app")
    assert await of(root / "disk/shop") == "app"


async def test_a_submodule_and_its_worktree_are_a_project_of_their_own(root, of):
    shop = repository(root / "shop")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", repository(root / "upstream"), "lib")
    git(shop / "lib", "worktree", "add", root / "fix")
    assert [await of(path) for path in (shop, shop / "lib", root / "fix")] == ["shop", "lib", "lib"]


async def test_a_worktree_keeps_its_project_while_its_repository_is_away(root, of):
    git(repository(root / "shop"), "worktree", "add", root / "fix")
    await of(root / "fix")
    (root / "shop").rename(root / "store")
    assert await of(root / "fix") == await of(root / "store") == "shop"


async def test_the_folders_of_a_vanished_repository_lead_to_it(root, of):
    await of(folder(repository(root / "shop") / "src"))
    assert await of(emptied(root / "shop")) == await of(root / "shop/never/seen") == "shop"


@pytest.mark.parametrize("top", ["people/ann", "people"])
@pytest.mark.parametrize("home", ["people/ann", "link"])
async def test_a_repository_around_the_home_covers_only_what_it_has_committed(root, of, monkeypatch, home, top):
    (folder(root / "people/ann/.config/vim") / "rc").touch()
    (root / "link").symlink_to(root / "people/ann")
    monkeypatch.setenv("HOME", str(home := root / home))
    git(repository(root / top, ACME), "add", ".")
    dotfiles = await of(commit(root / top))
    assert await of(home) == await of(home / ".config/vim") == dotfiles
    paths = (folder(home / "x"), folder(home / "y"), home / "gone", folder(repository(home / "shop") / "src"))
    assert [await of(path) for path in paths] == ["x", "y", "gone", "shop"] and await of.offers() == set()


async def test_a_dotfile_in_a_folder_of_work_does_not_make_it_part_of_the_dotfiles(root, of, monkeypatch):
    monkeypatch.setenv("HOME", str(home := repository(root / "ann")))
    for file in ("work/.gitconfig", "私人/.vscode/settings.json", "code/app/.envrc", "bin/sync", ".vim/.netrwhist"):
        (folder((home / file).parent) / (home / file).name).touch()
    git(home, "add", ".")
    assert await of(commit(home)) == await of(home / "bin") == await of(home / ".vim")
    assert [await of(home / name) for name in ("work", "私人", "code", "code/app")] == ["work", "私人", "code", "app"]


@pytest.fixture
def git_calls(root, monkeypatch):
    """Puts a git first on the path that notes its arguments and then runs `root/fault`."""
    (log := root / "calls").touch(), (root / "fault").touch()
    program = folder(root / "bin") / "git"
    program.write_text(f'#!/bin/sh\necho "$@" >> {log}\n. {root}/fault\nexec {shutil.which("git")} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return log


async def test_history_is_walked_once_even_if_that_fails(root, of, git_calls):
    (root / "fault").write_text('case "$*" in *rev-list*) kill -9 $$;; esac')
    await of(shop := repository(root / "shop", ACME))
    await of.restart()
    assert await of(shop) == await of(folder(shop / "src")) == "shop"
    await background_work()
    assert git_calls.read_text().count("rev-list") == 1


async def test_the_first_commit_of_a_repository_that_was_empty_is_learnt_later(root, of):
    git(folder(root / "shop"), "init")
    await of(root / "shop")
    await of(folder(commit(root / "shop") / "src"))
    await background_work()
    known = await of.db.read(checkout_records.at, str(root / "shop"))
    assert known.root_commit == git(root / "shop", "rev-parse", "HEAD")


async def test_a_git_that_fails_does_not_part_clones(root, of, git_calls):
    await of(one := repository(root / "one", ACME)), await of(clone(one, root / "two", ACME))
    git(one, "config", "user.name", "Ann")
    (root / "fault").write_text("exit 128")
    assert await of(one) == "one"


@pytest.mark.parametrize("origins", [(ACME, GLOBEX), (None, None)])
@pytest.mark.parametrize("merged", [False, True])
async def test_an_upgrade_parts_apps_from_one_template_unless_the_user_merged_them(root, of, origins, merged):
    template = repository(root / "template")
    names = zip(("globex", "acme"), origins, strict=True)
    globex, acme = (point(clone(template, root / name), to) for name, to in names)
    of.made_by_the_first_release("globex", [acme, globex], former_labels=["acme"] if merged else [])
    assert (await of(acme), await of(globex)) == ("globex" if merged else "acme", "globex")
    assert await of.offers() == (set() if merged else {("acme", "globex")})


async def test_an_upgrade_keeps_clones_and_moved_folders_together_without_a_walk(root, of, git_calls):
    one = repository(root / "one", ACME)
    checkouts = [one, clone(one, root / "two", ACME), clone(one, root / "three", ACME)]
    of.made_by_the_first_release("renamed", checkouts)
    git_calls.write_text("")
    assert {await of(path) for path in checkouts[:2]} == {"renamed"} and "rev-list" not in git_calls.read_text()
    assert await of(checkouts[2].rename(root / "four")) == "renamed"


async def test_an_upgrade_notices_a_folder_that_was_reused_or_renamed_meanwhile(root, of):
    of.made_by_the_first_release("app", [repository(root / "app")])
    (root / "app").rename(root / "shop")
    assert await of(repository(root / "app")) != "app" == await of(root / "shop")


async def test_an_upgrade_offers_to_merge_a_project_that_an_import_put_over_a_former_label(root, of):
    of.made_by_the_first_release("store", [repository(root / "shop")], former_labels=["shop"])
    with closing(sqlite3.connect(of.file)) as db, db:
        db.execute("INSERT INTO projects VALUES (2, 'shop', 0, NULL)")
    assert await of(root / "shop") == "store" and await of.offers() == {("shop", "store")}
    await of.merge("shop", "store")
    assert await of.offers() == set()


async def test_an_upgrade_parts_the_plain_folders_of_a_dotfiles_home(root, of, monkeypatch):
    monkeypatch.setenv("HOME", str(home := repository(root / "ann")))
    of.made_by_the_first_release("ann", [home], [folder(home / "x")])
    assert [await of(home / "x"), await of(home)] == ["x", "ann"] and await of.offers() == {("x", "ann")}
