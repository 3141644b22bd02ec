"""Change settings in config.yaml, and keep its comments and layout."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from recalld import edited_yaml, textfile, yaml_edits
from recalld.config.document import ConfigFile
from recalld.config.loading import key_of, merged, problem_of, variables
from recalld.config.settings import Settings
from recalld.durable import replacing
from recalld.errors import SetupError

Changes = Mapping[tuple[str, ...], object]
"""New values by path, such as `("hindsight", "url")`. None empties a setting, which gives it its default."""


def save_settings(file: Path, changes: Changes, *, dry_run: bool = False) -> bool:
    """All or nothing: the file is replaced only by one whose settings are valid. False if it already has them."""
    ConfigFile.read(file).values()  # It names a fault and its line.
    with textfile.reading(file):
        old = textfile.content_of(file) or b""
        if (new := textfile.edited(old, partial(_changed, changes))) == old:
            return False
    _validate(ConfigFile(file, textfile.decoded(new)))
    if not dry_run:
        _write(file, new)
    return True


def _changed(changes: Changes, text: str) -> str:
    for path, value in changes.items():
        if value != edited_yaml.value_at(text, path):
            text = yaml_edits.put(text, path, value)
    return text


def _validate(document: ConfigFile) -> None:
    """Variables may complete the file, as with a token for its port, but must not hide a bad value in it."""
    try:
        Settings.model_validate(merged(variables(), document.values()))
    except ValidationError as error:
        faults = (f"{key_of(fault)}: {problem_of(fault)}" for fault in error.errors())
        raise SetupError("\n".join([*faults, "Nothing was changed."])) from None


def _write(file: Path, content: bytes) -> None:
    """Only its owner may read the new file, since it may hold a key."""
    try:
        file.resolve().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(file) as stream:
            stream.write(content)
    except OSError as error:
        raise SetupError(f"{file} cannot be written: {error.strerror}.") from None
