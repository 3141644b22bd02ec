"""Seeded sequences of everything that moves or erases memory, against a model of what must and must not be recalled.

Set SEQUENCES to try more seeds than the usual three.
"""

import os
import random
import shutil
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import product

import pytest

from tests.support.daemon import turn

FOLDERS = ("ash", "birch", "cedar", "elm")
LABELS = (*FOLDERS, "shop", "商店")
BIRDS = ("gannet", "heron", "puffin", "plover", "curlew")
# The first two are pruned in each other's favour, and the third never is.
WORDINGS = ("The {} worker listens on port 7001.", "the {} worker listens on port 7001", "Restart {} before a deploy.")
STEPS = 45


@dataclass(frozen=True)
class Item:
    """A message, or else a note."""

    number: int
    bird: str
    wording: int
    folder: str
    session: str | None = None

    @property
    def text(self):
        return WORDINGS[self.wording].format(self.bird)

    @property
    def meaning(self):
        return self.bird, self.wording == 2


@dataclass(frozen=True)
class Store:
    """What a home, a backup or an export holds. A project is known by the folder that it began with."""

    projects: dict = field(default_factory=lambda: {folder: folder for folder in FOLDERS})
    """For each folder."""
    items: frozenset = frozenset()
    """Pairs of an item and the folder of the project that it is filed under."""
    perhaps: frozenset = frozenset()
    """The same, for notes that may be there."""

    def of(self, folder, pairs=None):
        return {item for item, filed in self.filed(pairs) if filed == self.projects[folder]}

    def filed(self, pairs=None):
        return frozenset((item, self.projects[folder]) for item, folder in (self.items if pairs is None else pairs))


class World:
    def __init__(self, daemon, seed):
        self.daemon, self.random = daemon, random.Random(seed)
        self.store, self.backups, self.exports = Store(), [], []
        self.said, self.erased, self.unsure = [], set(), set()
        for folder in FOLDERS:
            (daemon.root / folder).mkdir()
        self.check()

    def where(self, folder):
        return {"cwd": str(self.daemon.root / folder)}

    def label(self, folder):
        projects = self.daemon.client.call("projects")["projects"]
        (label,) = [one["label"] for one in projects if self.where(folder)["cwd"] in one["folders"]]
        return label

    def new_item(self, session=None):
        choice = self.random.choice
        item = Item(len(self.said), choice(BIRDS), choice((0, 1, 2)), choice(FOLDERS))
        item = replace(item, session=session and f"{item.folder}-{session}")
        self.said.append(item)
        self.store = replace(self.store, items=self.store.items | {(item, self.store.projects[item.folder])})
        return item

    def say(self):
        item = self.new_item(self.random.choice("xyz"))
        time = datetime.now().astimezone() + timedelta(hours=self.random.choice((0, 0, 8 + item.number)))
        events = turn(item.session, item.number, item.text, time=time.isoformat(), **self.where(item.folder))
        self.daemon.call("events", events)
        self.daemon.flush()
        return item

    def note(self):
        item = self.new_item()
        self.daemon.call("notes", action="write", key=f"n{item.number}", content=item.text, **self.where(item.folder))
        return item

    def prune(self):
        self.daemon.call("hygiene/nightly")

    def erase(self, target, is_named):
        """What only a backup or an export holds at the time may or may not be reached."""
        self.daemon.call("forget", target | {"confirm": True})
        present = self.present()
        self.erased |= set(filter(is_named, present))
        self.unsure |= set(self.said) - present - self.erased
        return target

    def forget_text(self):
        bird = self.random.choice(BIRDS)
        return self.erase({"containing": bird.upper()}, lambda item: item.bird == bird)

    def forget_session(self):
        if sessions := sorted({item.session for item in self.certain(self.present()) if item.session}):
            session = self.random.choice(sessions)
            return self.erase({"session": session}, lambda item: item.session == session)
        return None

    def forget_project(self):
        folder = self.random.choice(FOLDERS)
        return self.erase({"project": self.label(folder)}, self.store.of(folder).__contains__)

    def forget_id(self):
        folder, text = self.random.choice(FOLDERS), WORDINGS[2].format(self.random.choice(BIRDS))
        if ids := [memory["id"] for memory in self.listed(folder) if memory["text"] == text and not memory.get("note")]:
            return self.erase({"ids": ids[:1]}, lambda item: item.text == text and item in self.store.of(folder))
        return None

    def rename(self):
        taken = {self.label(folder) for folder in FOLDERS}
        names = {"project": self.label(self.random.choice(FOLDERS))}
        names["label"] = self.random.choice([label for label in LABELS if label not in taken])
        self.daemon.call("projects/rename", names)
        return names

    def merge(self):
        source, target = (self.store.projects[folder] for folder in self.random.sample(FOLDERS, 2))
        if source != target:
            self.daemon.call("projects/merge", project=self.label(source), into=self.label(target), confirm=True)
            projects = {folder: target if one == source else one for folder, one in self.store.projects.items()}
            self.store = replace(self.store, projects=projects)
        return source, target

    def export(self):
        self.daemon.cli("export", file := self.daemon.root / f"export-{len(self.exports)}", check=True)
        self.exports.append((file, self.store))

    def import_(self, chosen=None):
        if not self.exports:
            return self.export()
        file, exported = chosen or self.random.choice(self.exports)
        self.daemon.cli("import", file, check=True)
        present = self.present()
        if exported.projects != self.store.projects:
            self.unsure |= {item for item, folder in exported.filed() if self.is_misfiled(item, folder)}
        added = {(item, folder) for item, folder in exported.filed() if item not in present or not item.session}
        perhaps = self.store.perhaps | exported.filed(exported.perhaps)
        self.store = replace(self.store, items=self.store.items | added, perhaps=perhaps)
        return file.name

    def is_misfiled(self, item, folder):
        """A merged project comes into a store that has its parts apart."""
        return self.store.projects[item.folder] != self.store.projects[folder]

    def backup(self):
        copy = self.daemon.root / f"backup-{len(self.backups)}"
        self.backups.append((shutil.copytree(self.daemon.call("backup", {})["path"], copy), self.store))

    def restore(self, *options):
        if not self.backups:
            return self.backup()
        copy, restored = self.random.choice(self.backups)
        self.daemon.kill()
        self.daemon.cli("backup", "restore", copy, "--yes", *options, check=True)
        self.daemon.start()
        self.store = restored
        return copy.name

    def restore_keeping_notes(self):
        """A project that has since been merged away gets its own notes back, if a backup still has them."""
        before = self.store
        outcome = self.restore("--keep-notes")
        notes = {(item, folder) for item, folder in before.filed() if not item.session}
        messages = {(item, folder) for item, folder in self.store.items if item.session}
        parted = [folder for folder in FOLDERS if before.projects[folder] != self.store.projects[folder]]
        perhaps = before.filed(before.perhaps) | set(product((one for one in self.said if not one.session), parted))
        self.store = replace(self.store, items=frozenset(notes | messages), perhaps=perhaps)
        return outcome

    def restart(self):
        self.daemon.restart()

    def move_house(self):
        self.export()
        self.daemon.kill()
        old = self.daemon.home.rename(self.daemon.root / f"home-{len(self.exports)}")
        self.daemon.configure("")
        for file in old.glob("tombstones.json"):
            shutil.copy(file, self.daemon.home)
        self.daemon.start()
        self.import_(self.exports[-1])

    def listed(self, folder):
        query = " ".join(BIRDS)
        return self.daemon.recall(query, limit=100, budget="low", scope="project_only", **self.where(folder))

    def present(self):
        return {item for item, _folder in self.store.items}

    def certain(self, items):
        return items - self.erased - self.unsure

    def check(self):
        self.daemon.flush()
        meanings = {WORDINGS[at].format(bird): (bird, at == 2) for at in range(3) for bird in BIRDS}
        for folder in FOLDERS:
            allowed = self.store.of(folder, self.store.items | self.store.perhaps) - self.erased
            needed = self.certain(self.store.of(folder))
            listed = self.listed(folder)
            recalled = {meanings[memory["text"]] for memory in listed if not memory.get("note")}
            assert {one.meaning for one in needed if one.session} <= recalled, f"{folder} lost a memory"
            assert recalled <= {one.meaning for one in allowed if one.session}, f"{folder} has a memory too many"
            notes = self.daemon.call("notes", action="read", tier="project", **self.where(folder))["notes"]
            noted = {int(note["key"][1:]) for note in notes}
            assert {one.number for one in needed if not one.session} <= noted, f"{folder} lost a note"
            noted |= {int(memory["note"]["key"][1:]) for memory in listed if memory.get("note")}
            assert noted <= {one.number for one in allowed}, f"{folder} has a note too many"


WEIGHTS = {
    World.say: 10,
    World.note: 5,
    World.prune: 2,
    World.forget_text: 1,
    World.forget_session: 2,
    World.forget_project: 1,
    World.forget_id: 2,
    World.rename: 3,
    World.merge: 2,
    World.export: 2,
    World.import_: 2,
    World.backup: 2,
    World.restore: 1,
    World.restore_keeping_notes: 2,
    World.restart: 1,
    World.move_house: 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEQUENCES", "3"))))
def test_nothing_is_lost_and_nothing_comes_back(daemon, seed):
    world = World(daemon, seed)
    for step in world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step.__name__, step(world))  # A failure shows the sequence that led to it.
        world.check()
    assert daemon.status()["healthy"] and daemon.sql("PRAGMA foreign_key_check") == []
