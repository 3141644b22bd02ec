"""Put a backup in the database's place."""

import shutil
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from recalld.app import kept_notes
from recalld.app.home import locked_home
from recalld.app.integrity import STAGING, fault_of, format_of
from recalld.client import layout
from recalld.durable import sync
from recalld.erasure.leftovers import remove, remove_memory_indexes
from recalld.errors import NotFound, SetupError
from recalld.notes.owners import OWNERS_FILE
from recalld.paths import expanded
from recalld.store.database import DATABASE_FILE
from recalld.store.migrate import FORMAT_VERSION
from recalld.upkeep import backups
from recalld.upkeep.backups import BACKUP_FOLDER

_SET_ASIDE = "replaced-%Y%m%dT%H%M%S.%fZ"
_ADDED_NOTES = "added-notes"


def chosen(home: Path, name: str | None) -> Path:
    """A backup by its name or its path. Without either, the newest."""
    newest_first = backups.existing(home)[::-1]
    candidates = [home / BACKUP_FOLDER / name, expanded(name)] if name else newest_first
    if found := next((folder for folder in candidates if (folder / DATABASE_FILE).is_file()), None):
        return found.absolute()
    missing = f"There is no backup {name!r}" if name else f"{home / BACKUP_FOLDER} holds no backup"
    raise NotFound(f"{missing}. `recalld backup list` shows them; a path to a copy of one works too.")


def restore(home: Path, backup: Path, *, with_notes: bool) -> Path | None:
    """Gives where the state that it replaced has gone. The next start erases again what was forgotten since."""
    with locked_home(home):
        try:
            staging = _stage(home, backup, with_notes)
            previous = _set_aside(home)
            _swap(home, staging)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"The restore stopped: {error}. Mend that, and restore {backup} again.") from None
    return previous


def _stage(home: Path, backup: Path, with_notes: bool) -> Path:
    """It is the copy that is checked."""
    staging = home / BACKUP_FOLDER / STAGING
    remove(staging)
    staging.mkdir(mode=0o700, parents=True)
    file = Path(shutil.copyfile(backup / DATABASE_FILE, staging / DATABASE_FILE))
    fault = fault_of(file)
    if not fault and format_of(file) > FORMAT_VERSION:
        fault = f"a newer recalld wrote it, in format {format_of(file)}"
    if fault:
        remove(staging)
        raise SetupError(f"{backup} cannot be restored: {fault}. Choose another. Nothing was changed.")
    if with_notes and (backup / layout.NOTES).is_dir():
        shutil.copytree(backup / layout.NOTES, staging / layout.NOTES)
    elif with_notes:
        (staging / layout.NOTES).mkdir()
    else:
        kept_notes.fit(home, file, staging / _ADDED_NOTES)
    for path in staging.rglob("*"):
        sync(path)
    return staging


def _set_aside(home: Path) -> Path | None:
    """A sound database becomes a backup like any other. What is left of a damaged one is kept as it is."""
    file = home / DATABASE_FILE
    if file.exists() and not fault_of(file):
        return backups.create(home, rotate=False)  # The oldest may be the one that is being restored.
    remains = list(home.glob(f"{DATABASE_FILE}*"))
    if not remains and not (home / layout.NOTES).is_dir():
        return None
    folder = home / BACKUP_FOLDER / datetime.now(UTC).strftime(_SET_ASIDE)
    folder.mkdir(mode=0o700)
    if (home / layout.NOTES).is_dir():
        shutil.copytree(home / layout.NOTES, folder / layout.NOTES, ignore_dangling_symlinks=True)
    for path in remains:
        path.rename(folder / path.name)
    return folder


def _swap(home: Path, staging: Path) -> None:
    """The database goes first and comes last, so that no daemon starts on half a restore."""
    for path in sorted(home.glob(f"{DATABASE_FILE}*")):
        remove(path)
    remove_memory_indexes(home)
    notes, restored = home / layout.NOTES, staging / layout.NOTES
    if restored.is_dir():
        for file in (*notes.rglob("[!.]*.md"), *notes.glob(OWNERS_FILE)):
            if not (restored / file.relative_to(notes)).exists():
                file.unlink()
        shutil.copytree(restored, notes, dirs_exist_ok=True)  # A link into someone's dotfiles stays a link.
    elif (staging / _ADDED_NOTES).is_dir():
        shutil.copytree(staging / _ADDED_NOTES, notes, dirs_exist_ok=True)
    (staging / DATABASE_FILE).chmod(0o600)
    (staging / DATABASE_FILE).rename(home / DATABASE_FILE)
    sync(home)
    remove(staging)
