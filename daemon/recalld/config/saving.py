"""Change settings in config.yaml, and keep its comments and layout."""

import codecs
import io
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter
from ruamel.yaml.util import load_yaml_guess_indent

from recalld.config.document import ConfigFile, yaml_as_typed
from recalld.config.loading import key_of, merged, problem_of, variables
from recalld.config.settings import Settings
from recalld.durable import replacing
from recalld.errors import SetupError

Changes = Mapping[tuple[str, ...], object]
"""New values by path, such as `("hindsight", "url")`. None empties a setting, which gives it its default."""


class _SpellingNull(RoundTripRepresenter):
    """The library would turn every `key: null` into `key:`."""


_SpellingNull.add_representer(type(None), SafeRepresenter.represent_none)


def save_settings(file: Path, changes: Changes, *, dry_run: bool = False) -> bool:
    """All or nothing: the file is replaced only by one whose settings are valid. False if it already has them."""
    document = ConfigFile.read(file)
    document.values()  # It names a fault and its line.
    old = document.content
    try:
        text = old.decode("utf-8-sig").replace("\r\n", "\n")
        if (edited := _edited(text, changes)) is None:
            return False
    except (UnicodeDecodeError, YAMLError):
        raise SetupError(f"{file} cannot be edited safely. Save it as UTF-8, or make the change by hand.") from None
    _validate(ConfigFile(file, edited.encode()))
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    if not dry_run:
        _write(file, mark + edited.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode())
    return True


def _edited(text: str, changes: Changes) -> str | None:
    yaml = yaml_as_typed()
    if ": null" in text:
        yaml.Representer = _SpellingNull
    yaml.preserve_quotes, yaml.width = True, 2**20
    yaml.explicit_start = "---" in text.splitlines()
    document, kept = yaml.load(text), ""
    if document is None:  # The library has nowhere to hang the comments of a file without settings.
        document, kept, yaml.explicit_start = CommentedMap(), text.rstrip("\n") + "\n" * bool(text), False
    elif "\n---\n" in text and not text.partition("\n---\n")[0].lstrip().startswith("%"):  # Nor those above `---`.
        kept = text.partition("\n---\n")[0] + "\n"
    if not [path for path, value in changes.items() if _put(document, path, value)]:
        return None
    _, indent, dash_offset = load_yaml_guess_indent(text, yaml=yaml_as_typed())
    step = min((len(line) - len(line.lstrip()) for line in text.splitlines() if _is_nested_key(line)), default=2)
    yaml.indent(mapping=step, sequence=indent if dash_offset else 2, offset=dash_offset or 0)
    yaml.dump(document, written := io.StringIO())
    return kept + written.getvalue()


def _is_nested_key(line: str) -> bool:
    return line.startswith(" ") and ":" in line and not line.lstrip().startswith(("#", "-"))


def _put(section: CommentedMap, path: tuple[str, ...], value: object) -> bool:
    key, old = path[0], section.get(path[0])
    if len(path) > 1:
        if old is None and value is not None:
            section[key] = old = CommentedMap()
        if not isinstance(old, CommentedMap | None):
            raise SetupError(f"`{key}` is not a section. Nothing was changed.")
        return old is not None and _put(old, path[1:], value)
    if old == value:
        return False
    if isinstance(old, CommentedSeq):
        _lift_comments(section, key)
    if isinstance(value, list):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    section[key] = value
    return True


def _lift_comments(section: CommentedMap, key: str) -> None:
    """The comments in and below a list hang on its items, and would go with them."""
    slots = section.ca.items.setdefault(key, [None] * 4)
    on_items = [comments[0] for comments in section[key].ca.items.values()]
    if tokens := list(filter(None, [slots[2], *(slots[3] or ()), *on_items])):
        tokens[0].value = "".join(token.value for token in tokens)
        slots[2], slots[3] = tokens[0], None


def _validate(document: ConfigFile) -> None:
    """Variables may complete the file, as with a token for its port, but must not hide a bad value in it."""
    try:
        Settings.model_validate(merged(variables(), document.values()))
    except ValidationError as error:
        faults = (f"{key_of(fault)}: {problem_of(fault)}" for fault in error.errors())
        raise SetupError("\n".join([*faults, "Nothing was changed."])) from None


def _write(file: Path, content: bytes) -> None:
    """Only its owner may read the new file, since it may hold a key. A link to it stays a link."""
    file = file.resolve()
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(file) as stream:
            stream.write(content)
    except OSError as error:
        raise SetupError(f"{file} cannot be written: {error.strerror}.") from None
