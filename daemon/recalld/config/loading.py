"""Read the settings: defaults, then config.yaml, then RECALLD_* variables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from recalld.client import layout
from recalld.config.document import ConfigFile
from recalld.config.section import Section
from recalld.config.settings import Settings
from recalld.errors import SetupError
from recalld.paths import expanded

SettingOrigin = Literal["default", "file", "environment"]
MAPPINGS = ("projects", "labels")
_PREFIX = "RECALLD_"
_NESTING = "__"
_MOST_FAULTS = 20
_PLAIN_PROBLEMS = {
    **dict.fromkeys(("model_type", "dict_type"), "needs indented `key: value` lines below it"),
    "tuple_type": "must be a list, such as [a, b]",
    "string_type": "must be text; put it in quotes",
    "int_parsing": "must be a whole number, in plain digits",
    "float_parsing": "must be a number, such as 0.5 or 60",
    "bool_parsing": "must be true or false",
}


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter=_NESTING, env_ignore_empty=True)


@dataclass(frozen=True)
class Loaded:
    """The settings, with the file and the variables that they came from."""

    settings: Settings
    document: ConfigFile
    from_file: Mapping[str, Any]
    from_environment: Mapping[str, Any]

    @property
    def file(self) -> Path:
        return self.document.file

    def origin(self, key: Sequence[Any]) -> SettingOrigin:
        if _depth(self.from_environment, key) == len(key):
            return "environment"
        if _depth(self.from_file, key) < len(key):
            return "default"
        return "default" if reduce(getitem, key, self.from_file) is None else "file"

    def source_of_project(self, label: str) -> str:
        """The line or the variable that has a project's switches, and the label as it is typed there."""
        for name in self.from_file.get("projects") or ():
            if plain_name("projects", name) == label:
                return f"{self.document.at(['projects', name])}: `{_without_login(name)}`"
        return f"{_PREFIX}PROJECTS: `{_without_login(label)}`"

    def values(self) -> Iterator[tuple[str, Any, SettingOrigin]]:
        """Each setting's dotted key, value and origin. Secrets are masked."""
        shown = self.settings.model_dump(mode="json")
        for path in setting_paths():
            yield ".".join(path), reduce(getitem, path, shown), self.origin(path)


def load_settings(file: Path | None = None) -> Loaded:
    """From the usual config.yaml, unless another is given."""
    document = ConfigFile.read(file or Path(layout.config_file()))
    from_file, from_environment = document.values(), variables()
    try:
        settings = Settings.model_validate(merged(from_file, from_environment))
    except ValidationError as error:
        faults = (_describe(fault, document, from_file, from_environment) for fault in error.errors()[:_MOST_FAULTS])
        raise SetupError("\n".join(faults)) from None
    _refuse_second_spellings(document, from_file)
    return Loaded(settings, document, from_file, from_environment)


def setting_paths() -> Iterator[tuple[str, ...]]:
    """`projects` and `labels` each count as one setting."""
    for name, value in Settings():
        yield from ((name, inner) for inner, _ in value) if isinstance(value, Section) else [(name,)]


def variables() -> Mapping[str, Any]:
    try:
        return EnvSettingsSource(_Variables)()
    except SettingsError as error:
        raise SetupError(f"A {_PREFIX}* variable that sets a whole section must hold JSON: {error}") from None


def plain_name(section: str, name: str) -> str:
    """What a key under `projects` or `labels` stands for: `Shop` is `shop`, and `~/api` is a full path."""
    return name.strip().lower() if section == "projects" else str(expanded(name))


def _without_login(name: str) -> str:
    """A repository's address can hold a token."""
    return re.sub("(?<=://)[^/]*@", "", name)


def _refuse_second_spellings(document: ConfigFile, from_file: Mapping[str, Any]) -> None:
    """The later entry would quietly replace the earlier, which may be the one that switches a project off."""
    for section in MAPPINGS:
        seen: dict[str, str] = {}
        for name in from_file.get(section) or ():
            if (first := seen.setdefault(plain_name(section, name), name)) != name:
                line = document.at([section, name])
                raise SetupError(f"{line}: {section}.{name}: the same as `{first}` above; keep one of them")


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    whole = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            whole[key] = merged(base[key], value)
        elif value is not None or key not in base:
            whole[key] = value
    return whole


def _depth(values: Any, key: Sequence[object]) -> int:
    """How many leading parts of the key are present."""
    for depth, part in enumerate(key):
        if not isinstance(values, Mapping) or part not in values:
            return depth
        values = values[part]
    return len(key)


def key_of(fault: ErrorDetails) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    # Without a space after its colon, a key runs on into its value.
    return re.sub("[:：=].*", "", key) if fault["type"] == "extra_forbidden" else key


def problem_of(fault: ErrorDetails) -> str:
    if fault["type"] == "extra_forbidden":
        return _no_such_setting(key_of(fault))
    return _PLAIN_PROBLEMS.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")


def _no_such_setting(key: str) -> str:
    known = [*map(".".join, setting_paths()), *Settings.model_fields]
    misplaced = [name for name in known if name.endswith(f".{key}")]
    if not (near := misplaced or get_close_matches(key.lower()[:100], known, 1, 0.8)):
        return "no such setting"
    section, _, name = near[0].rpartition(".")
    return f"no such setting; did you mean `{name}`{f', indented under `{section}:`' if section else ''}?"


def _describe(fault: ErrorDetails, document: ConfigFile, from_file: Any, from_environment: Any) -> str:
    key, named, problem = [part for part in fault["loc"] if part != "[key]"], key_of(fault), problem_of(fault)
    if not key:  # Several settings disagree, and the message names them.
        return f"{document.file}: {problem}"
    if _depth(from_environment, key) >= _depth(from_file, key):
        return f"{_PREFIX}{_NESTING.join(map(str, key)).upper()}: {named}: {problem}"
    return document.explained(key, f"{named}: {problem}")
