"""Name the lines of the ignore list that may not do what their author meant."""

import re
from collections.abc import Sequence
from pathlib import Path

from recalld.client.exclusions import Exclusions
from recalld.client.ignore_list import UNDECODED, IgnoreLine, folded, spellings
from recalld.config.near_names import near_folders
from recalld.health import Finding

_MISSING_ON_PURPOSE = re.compile(r"\s#\s*missing\b")
_FILES_AT_ANY_DEPTH = re.compile(r"/\*\*/(?:.*/)?\*\.[^/]*$")
_SHOWN_CHARS = 300
_CORRECT = "Correct the line. If the folder is gone or yet to come, end the line with ` # missing`."


def findings(exclusions: Exclusions, worked_in: Sequence[str] = ()) -> list[Finding]:
    """Blocks. `worked_in` has the folders of known sessions, any of which a line may have meant."""
    return [finding for line in exclusions.lines if (finding := _finding(line, exclusions, worked_in))]


def _finding(line: IgnoreLine, exclusions: Exclusions, worked_in: Sequence[str]) -> Finding | None:
    cited = f"{exclusions.file}, line {line.number}: `{_printable(line.text[:_SHOWN_CHARS])}`"
    if UNDECODED in line.text:
        message = f"{cited} is not UTF-8 text. Until it is, every folder that it could mean is ignored."
        return Finding("ignore_list", message, "Save the file as UTF-8.")
    if not (line.is_anchored and line.folder):
        meanwhile = f" Until it does, {line.folder} is ignored." if line.folder else ""
        message = f"{cited} does not say where on this machine the folder is.{meanwhile}"
        return Finding("ignore_list", message, "Start the line with / or ~/.")
    if _MISSING_ON_PURPOSE.search(line.text):
        return None
    if _seems_to_mean_files(line, worked_in):
        message = f"{cited} seems to be a pattern for files, and fits no folder that is known."
        return Finding("ignore_list", message, f"Only folders can be ignored. {_CORRECT}")
    if line.found():
        return None
    if re.search(r"[$%]|/~|\s[/~]", line.folder):
        message = f"{cited} names no folder. It seems to hold a variable, or a second path."
        return Finding("ignore_list", message, _CORRECT)
    if Path(line.folder).is_file():
        return Finding("ignore_list", f"{cited} names a file.", "Only folders can be ignored. Name its folder.")
    guesses = (*near_folders(line.folder), *_namesakes(line.folder, worked_in))
    if meant := next((guess for guess in guesses if not exclusions.ignores(guess)), None):
        message = f"{cited} names no folder, and {_printable(meant)} is not ignored."
        return Finding("ignore_list", message, _CORRECT)
    if line.has_wildcards or line.folder.endswith("..."):  # No near name can show what a pattern was meant for.
        return Finding("ignore_list", f"{cited} is a pattern that fits no folder.", _CORRECT)
    return Finding("ignored_folder_missing", f"{cited} names no folder at present.", _CORRECT, problem=False)


def _seems_to_mean_files(line: IgnoreLine, worked_in: Sequence[str]) -> bool:
    """Such as `acme/**/*.py`. The disk is not searched below a `**`, so only the sessions' folders can tell."""
    if not (line.has_wildcards and _FILES_AT_ANY_DEPTH.search(line.folder or "")):
        return False
    return not any(line.covers(spelling) for folder in worked_in for spelling in spellings(folder))


def _namesakes(missing: str, worked_in: Sequence[str]) -> list[str]:
    """Folders elsewhere with the same name, as when a part of the path was left out."""
    name = folded(Path(missing).name)
    paths = [Path(folder) for folder in worked_in if name in folded(folder)]
    elsewhere = dict.fromkeys(folder for path in paths for folder in (path, *path.parents))
    return [str(folder) for folder in elsewhere if folded(folder.name) == name and folder.is_dir()]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
