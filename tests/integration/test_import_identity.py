"""An export finds its projects again, whatever was renamed or merged before or after it."""

import json

import pytest

from tests.support.erasure import write_notes
from tests.support.git import clone, point, repository
from tests.support.moving import imported

MOVES = {
    "rename": [("rename", "shop", "store")],
    "swap": [("rename", "shop", "store"), ("rename", "blog", "shop")],
    "merge": [("merge", "shop", "blog", "--yes")],
}


def state(daemon):
    """By label, former ones too: the memories and the notes that it leads to."""
    return {
        label: (
            sorted(daemon.texts("codename", project=label)),
            sorted(line["text"] for line in daemon.context("hello", project=label)["standing"]),
        )
        for project in daemon.cli_json("projects")["projects"]
        for label in (project["label"], *project["former_labels"])
    }


def export(daemon, name):
    daemon.cli("export", daemon.root / name, check=True)
    return daemon.root / name


def as_the_first_release_wrote_it(file):
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    older = [{key: line[key] for key in line.keys() - {"uids", "former_labels"}} for line in lines]
    (old := file.with_suffix(".old")).write_text("".join(f"{json.dumps(line)}\n" for line in older))
    return old


@pytest.mark.parametrize("move", MOVES)
def test_an_import_around_a_move_loses_doubles_and_hides_nothing(make_daemon, move):
    daemon = make_daemon().start()
    for label in ("shop", "blog"):
        daemon.tell(f"The codename is {label}fish.", project=label)
        write_notes(daemon, label, f"- `{label}` Only in the {label}.\n")
    before, earlier = state(daemon), export(daemon, "earlier")
    backup = daemon.call("backup")["path"]
    for words in MOVES[move]:
        daemon.cli("projects", *words, check=True)
    after, later = state(daemon), export(daemon, "later")

    for file in (earlier, later, *([] if move == "swap" else [as_the_first_release_wrote_it(earlier)])):
        assert imported(daemon, file)["new"] == {} and state(daemon) == after

    new = make_daemon().start()
    imported(new, later), imported(new, earlier)
    assert state(new) == after

    daemon.stop()
    daemon.cli("backup", "restore", backup, "--yes", check=True)
    assert "memories" not in imported(daemon.start(), later)["new"]
    if move == "merge":
        assert "recalld projects merge shop blog" in daemon.cli("status").stdout
        daemon.cli("projects", *MOVES[move][0], check=True)
        assert state(daemon) == after and "projects_kept_apart" not in daemon.findings()
    else:
        assert state(daemon) == before | {"store": before["shop"]}


@pytest.mark.parametrize("origins", [(None, None), ("example.invalid:a/app", "example.invalid:b/app")])
def test_what_an_export_kept_apart_stays_apart_on_another_machine(make_daemon, root, origins):
    old, new, template = make_daemon().start(), make_daemon().start(), repository(root / "template")
    for name, origin in zip(("acme", "globex"), origins, strict=True):
        old.tell(f"The codename is {name}.", cwd=str(point(clone(template, root / "here" / name), origin)))
    file = export(old, "export")
    (root / "here").rename(root / "there")
    imported(new, file)
    for name in ("globex", "acme"):
        assert new.texts("codename", cwd=str(root / "there" / name)) == [f"The codename is {name}."]


def test_an_old_export_does_not_lead_the_template_to_an_app(daemon, root):
    template = repository(root / "template", "example.invalid:starters/app")
    app = clone(template, root / "app", "example.invalid:starters/app")
    daemon.tell("Set it up.", cwd=str(app))
    file = export(daemon, "export")
    app = point(app, "example.invalid:acme/app").rename(root / "acme")
    daemon.tell("The codename is acme.", cwd=str(app))
    imported(daemon, file)
    assert daemon.texts("codename", cwd=str(template)) == [] != daemon.texts("codename", cwd=str(app))
