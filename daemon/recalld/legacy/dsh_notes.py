"""Read what dsh-memory-beta left in its folder. Every call blocks.

It names a project's file `<name>--<hash>.longterm.md`. The hash is of the workspace's path, and the name is made of
that path's parts below the user's home, or of its last two parts elsewhere.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from recalld.errors import Invalid, NotFound
from recalld.legacy import folders
from recalld.notes import files
from recalld.paths import chosen_folder
from recalld.search import synonyms
from recalld.search.synonyms import SYNONYMS_FILE

USER_FILE = "user.longterm.md"
_SUFFIX = ".longterm.md"
_NAME_CHARS = 40
_MOST_FOLDERS = 2000


def usual_folder() -> Path:
    return chosen_folder(*folders.DSH) / "memory"


def sources(folder: Path, labelled: Collection[str]) -> list[Path]:
    """`labelled` are the names of the files whose project the user has given."""
    patterns = (USER_FILE, f"projects/[!.]*{_SUFFIX}", SYNONYMS_FILE)
    if not (found := [file for pattern in patterns for file in sorted(folder.glob(pattern))]):
        raise NotFound(f"{folder} holds no notes of dsh-memory-beta. Set DSH_HOME, or name the folder with --from.")
    if unknown := set(labelled) - {file.name for file in found}:
        raise Invalid(f"{folder}/projects has no file {min(unknown)!r}. Give the file's whole name.")
    return found


def workspace_of(file: Path, known: Iterable[str], user_home: Path) -> str:
    """The folder that the file was written for. Only its hash decides: a namesake must not get another's notes."""
    name, _, digest = file.name.removesuffix(_SUFFIX).rpartition("--")
    for folder in chain(known, _spelled_like(name, user_home)):
        if hashlib.sha256(os.fsencode(folder)).hexdigest()[:8] == digest:
            return folder
    raise NotFound(
        "No known folder matches the hash in its name. Run `recalld notes import` in the project's folder, "
        f"or add `--place {file.name}=LABEL`."
    )


def _spelled_like(name: str, user_home: Path) -> Iterator[str]:
    """Folders below the home, entering only those that could lead to this name."""
    name = name.strip("-")
    folders = [user_home]
    for folder in islice(folders, _MOST_FOLDERS):  # The list grows meanwhile, so the nearest come first.
        yield str(folder)
        with suppress(OSError), os.scandir(folder) as children:
            for child in children:
                spelled = _spelled(os.path.relpath(child.path, user_home))
                if name.startswith(spelled) and child.is_dir():
                    folders.append(Path(child.path))


def _spelled(path: str) -> str:
    return "-".join(re.findall(r"[a-z0-9\u4e00-\u9fff]+", path.lower()))[:_NAME_CHARS].strip("-")


def merge_synonyms(source: Path, target: Path) -> int:
    """Add the groups that the target lacks, and say how many."""
    before = files.read_text(target)
    own = _synonyms(target, before)
    seen = {frozenset(group) for group in own["groups"]}
    offered = {frozenset(group): group for group in _synonyms(source, files.read_text(source))["groups"]}
    if new := [group for words, group in offered.items() if words not in seen]:
        text = json.dumps(own | {"groups": own["groups"] + new}, ensure_ascii=False, indent=2)
        if not files.replace(target, before, text + "\n"):
            return merge_synonyms(source, target)
    return len(new)


def _synonyms(path: Path, text: str | None) -> dict[str, Any]:
    try:
        return synonyms.parsed((text or "").removeprefix("\ufeff"))
    except ValueError as error:
        raise files.BadFile(path, str(error)) from None
