"""Settings by dotted key, as a form shows them and as people type them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from recalld.config.loading import MAPPINGS, Loaded, SettingOrigin, load_settings, plain_name
from recalld.config.saving import save_settings
from recalld.config.settings import READ_AT_START, Settings, Switches
from recalld.errors import Invalid, SetupError, TooLarge

SettingKind = Literal["boolean", "integer", "number", "string", "array", "secret"]
SettingPath = tuple[Any, ...]
_PARSERS: dict[SettingKind, type] = {"boolean": bool, "integer": int, "number": float}
_MOST_CHANGE_CHARS = 64 * 1024


class Setting(BaseModel):
    """One setting, as a form shows it."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    key: str
    description: str
    kind: SettingKind
    choices: list[str]
    value: Any
    """What the file, the environment or the default says. For a secret, only whether there is one."""
    default: Any
    origin: SettingOrigin
    needs_restart: bool
    """A change takes effect only when the daemon starts."""
    in_force: bool
    """The daemon is running with this value."""


def described(loaded: Loaded, running: Settings) -> Iterator[Setting]:
    shown, defaults = loaded.settings.model_dump(mode="json"), Settings().model_dump(mode="json")
    wanted, actual = loaded.settings.model_dump(), running.model_dump()
    for path, schema in _schemas().items():
        kind, value = _kind(schema), reduce(getitem, path, shown)
        yield Setting(
            key=".".join(path),
            description=" ".join(schema.get("description", "").split()),
            kind=kind,
            choices=schema.get("enum", []),
            value=value is not None if kind == "secret" else value,
            default=reduce(getitem, path, defaults),
            origin=loaded.origin(path),
            needs_restart=path[0] in READ_AT_START,
            in_force=reduce(getitem, path, wanted) == reduce(getitem, path, actual),
        )
    for path, entry, applied in _entries(loaded.settings, running):
        yield Setting(
            key=".".join(path),
            description="",
            kind="boolean" if path[0] == "projects" else "string",
            choices=[],
            value=entry,
            default=None,
            origin="environment" if loaded.origin(path) == "environment" else "file",
            needs_restart=False,
            in_force=applied,
        )


def change_settings(file: Path, changes: Mapping[str, object]) -> None:
    """All or nothing. Text is read as the setting's type, and None or no text restores the default."""
    if len(json.dumps(changes, ensure_ascii=False)) > _MOST_CHANGE_CHARS:
        raise TooLarge(f"One save can hold at most {_MOST_CHANGE_CHARS:,} characters. Nothing was changed.")
    from_file: Mapping[str, Any] = {}
    with suppress(SetupError):  # The change may be the repair.
        from_file = load_settings(file).from_file
    spellings = {(part, plain_name(part, name)): name for part in MAPPINGS for name in from_file.get(part) or ()}
    typed = {}
    for key, value in changes.items():
        path, kind = _setting_at(key)
        if (section := path[0]) in MAPPINGS:  # A project or folder that the file already has keeps its spelling there.
            path = section, spellings.setdefault((section, plain_name(section, path[1])), path[1]), *path[2:]
        typed[path] = _typed(value, kind)
    try:
        save_settings(file, typed)
    except SetupError as error:
        faults = (line.partition(": ") for line in str(error).splitlines())
        fields = {key: problem for key, _, problem in faults if key.partition(".")[0] in Settings.model_fields}
        raise Invalid(str(error), code="invalid_setting", fields=fields) from None


@cache
def _schemas() -> dict[SettingPath, dict[str, Any]]:
    """The JSON schema of each fixed setting."""
    whole = Settings.model_json_schema()
    found: dict[SettingPath, dict[str, Any]] = {}
    for name, schema in whole["properties"].items():
        if section := schema.get("$ref"):
            fields = whole["$defs"][section.rpartition("/")[2]]["properties"]
            found |= {(name, inner): field for inner, field in fields.items()}
        elif name not in MAPPINGS:
            found[name,] = schema
    return {path: schema.get("anyOf", [{}])[0] | schema for path, schema in found.items()}


def _kind(schema: Mapping[str, Any]) -> SettingKind:
    kind: SettingKind = "secret" if schema.get("writeOnly") else schema.get("type", "string")
    return kind


def _entries(wanted: Settings, running: Settings) -> Iterator[tuple[SettingPath, object, bool]]:
    for label, switches in wanted.projects.items():
        for name, value in switches.model_dump(exclude_unset=True).items():
            yield ("projects", label, name), value, getattr(running.switches(label), name) == value
    for folder, label in wanted.labels.items():
        yield ("labels", str(folder)), label, running.labels.get(folder) == label


def _setting_at(key: str) -> tuple[SettingPath, SettingKind]:
    """A label or a folder can hold dots of its own."""
    section, _, rest = key.partition(".")
    label, _, switch = rest.rpartition(".")
    if section == "labels" and rest:
        return (section, rest), "string"
    if section == "projects" and label and switch in Switches.model_fields:
        return (section, label, switch), "boolean"
    if schema := _schemas().get(path := tuple(key.split("."))):
        return path, _kind(schema)
    message = f"{key}: no such setting. `recalld config` lists them. Nothing was changed."
    raise Invalid(message, code="invalid_setting", fields={key: "no such setting"})


def _typed(value: object, kind: SettingKind) -> object:
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    if kind == "array":
        items = (item.strip().strip("\"'") for item in value.strip(" []").replace("，", ",").split(","))
        return [item for item in items if item]
    if kind in _PARSERS:
        with suppress(ValidationError):  # Saving then names the setting and its fault.
            return TypeAdapter(_PARSERS[kind]).validate_python(value.strip())
    return value
