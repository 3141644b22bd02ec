"""Files in the home or in a backup that can hold a copy of forgotten text. Every call blocks."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from recalld.backends.embedded.local_store import INDEX_FOLDER
from recalld.capture import refusals
from recalld.client import layout
from recalld.kb.workspace import INDEXES
from recalld.notes.files import file_of, own_files
from recalld.notes.owners import OWNERS_FILE
from recalld.search.synonyms import SYNONYMS_FILE
from recalld.store import lineage
from recalld.store.database import Connection
from recalld.store.lineage import Lineage
from recalld.store.phrases import LONGEST_CHARS
from recalld.store.tombstones import Tombstone

_ABANDONED_SECONDS = 60
_CHARS_AT_ONCE = 2**20


def notes_reached(db: Connection, tombstone: Tombstone, folder: Path) -> tuple[list[Path], list[Path]]:
    """The notes files of the projects that go whole, and those in which whatever holds a phrase goes."""
    known = {file_of(folder, project.label): project for project in lineage.of_all(db).values()}
    taken, searched = [], []
    for file in own_files(folder):
        project = known.get(file) or Lineage(file.stem.lower())  # It was written before its project was first seen.
        if tombstone.takes_project(project):
            taken.append(file)
        elif tombstone.phrases and tombstone.searches(project):
            searched.append(file)
    return taken, searched


def remove_spool_drafts(home: Path, tombstone: Tombstone) -> None:
    """A client that is killed while it spools leaves a draft, which can end in the middle of a phrase."""
    for draft in (home / layout.SPOOL).glob(".*"):
        with suppress(FileNotFoundError):
            text = draft.read_text(errors="replace")
            abandoned = time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS
            if abandoned or refusals.is_forgotten(text, tombstone):
                draft.unlink()


def remove_workspace_indexes(home: Path) -> None:
    """One keeps traces of a file's earlier versions, which no search finds. It is made again when next used."""
    remove(home / INDEXES)


def remove_memory_indexes(home: Path) -> None:
    """Only while the embedded back end does not have them open."""
    for path in (home / INDEX_FOLDER).glob("*"):
        if path != home / INDEXES:
            remove(path)


def users_files_holding(home: Path, tombstone: Tombstone) -> list[Path]:
    """What a person or an editor has put in the home is not recalld's to change, but it can be pointed out."""
    notes = home / layout.NOTES
    edited = {*own_files(notes), notes / OWNERS_FILE}
    files = [*home.glob("*.yaml*"), *home.glob(f"{SYNONYMS_FILE}*"), *notes.rglob("*")]
    return sorted(file for file in files if file not in edited and file_holds(file, tombstone))


def file_holds(file: Path, tombstone: Tombstone) -> bool:
    """Whether a phrase is among the bytes of a file of any kind and size."""
    if not (tombstone.phrases and file.is_file()):
        return False
    with suppress(FileNotFoundError, PermissionError), file.open(encoding="utf-8", errors="replace") as stream:
        tail = ""
        while part := stream.read(_CHARS_AT_ONCE):
            if tombstone.holds(tail + part):
                return True
            tail = part[-2 * LONGEST_CHARS :]
    return False


def remove(path: Path) -> None:
    if not path.is_dir() or path.is_symlink():
        path.unlink(missing_ok=True)
        return
    while path.exists():  # An open index removes files too, and the first that is missed ends a pass.
        with suppress(FileNotFoundError):
            shutil.rmtree(path)
