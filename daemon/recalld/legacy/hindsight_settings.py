"""Read how omp or dsh-hindsight-memory reaches Hindsight, as settings for recalld."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from recalld.errors import SetupError
from recalld.paths import expanded

OMP, PLUGIN = "omp", "dsh-hindsight-memory"

_CONNECTION = {
    "apiUrl": "hindsight.url",
    "apiToken": "hindsight.api_key",
    "bankId": "hindsight.bank_id",
    "bankIdPrefix": "hindsight.bank_id_prefix",
    "scoping": "hindsight.scoping",
}
_OMP_KEYS = _CONNECTION | {
    "recallTypes": "hindsight.types",
    "recallBudget": "hindsight.budget",
    "recallMaxTokens": "hindsight.max_tokens",
}
_OMP_VARIABLES = {
    "HINDSIGHT_API_URL": "apiUrl",
    "HINDSIGHT_API_TOKEN": "apiToken",
    "HINDSIGHT_BANK_ID": "bankId",
    "HINDSIGHT_SCOPING": "scoping",
    "HINDSIGHT_RECALL_BUDGET": "recallBudget",
    "HINDSIGHT_RECALL_MAX_TOKENS": "recallMaxTokens",
}
# recalld runs beside omp, but takes the plugin's place, and so its switches too.
_PLUGIN_KEYS = _CONNECTION | {
    "types": "hindsight.types",
    "budget": "hindsight.budget",
    "reflectBudget": "hindsight.reflect_budget",
    "maxTokens": "hindsight.max_tokens",
    "mentalModelPrefix": "hindsight.model_id_prefix",
    "writeEnabled": "write_enabled",
    "autoRecall": "auto_recall",
    "autoRetain": "auto_retain",
    "retainEveryNTurns": "retain.every_n_turns",
    "hygieneThreshold": "upkeep.prune_threshold",
    "maintenanceStaleDays": "upkeep.stale_days",
    "maintenanceStuckMinutes": "upkeep.stuck_minutes",
    "knowledgePages": "upkeep.pages_enabled",
    "hygieneProjectMission": "consolidation.project_mission",
    "hygieneProjectMaxObservations": "consolidation.project_cap",
    "hygieneGlobalMission": "consolidation.global_mission",
    "hygieneGlobalMaxObservations": "consolidation.global_cap",
}
_OMP_DEFAULTS = {
    "apiUrl": "http://localhost:8888",
    "bankId": "omp",
    "bankIdPrefix": "",
    "scoping": "per-project-tagged",
}
_PLUGIN_DEFAULTS = _OMP_DEFAULTS | {"apiUrl": "http://127.0.0.1:8888", "bankId": "shared"}
_PLUGIN_ROW = "hindsight-memory"
_PATCH = "cordis.patch.yml"


@dataclass(frozen=True)
class AdoptedSettings:
    client: str
    file: Path
    settings: dict[str, object]
    """By recalld's dotted keys."""
    left_behind: list[str]
    """The client's own keys that have no counterpart."""

    @property
    def banks(self) -> list[object]:
        """Equal for clients that share their memory."""
        url, _key, *bank = (self.settings.get(key) for key in _CONNECTION.values())
        return [str(url).replace("//localhost", "//127.0.0.1").rstrip("/"), *bank]


def of_omp(file: Path | None = None) -> list[AdoptedSettings]:
    file = file or expanded(os.environ.get("PI_CODING_AGENT_DIR") or "~/.omp/agent") / "config.yml"
    document = _read(file)
    if not isinstance(document, Mapping) or _section(document, "memory").get("backend") != "hindsight":
        return []
    overrides = {key: os.environ[name] for name, key in _OMP_VARIABLES.items() if os.environ.get(name, "").strip()}
    return [_found(OMP, file, _section(document, "hindsight") | overrides, _OMP_DEFAULTS, _OMP_KEYS)]


def of_plugin(file: Path | None = None) -> list[AdoptedSettings]:
    """One for each file that configures it. If none does, one for each profile that has it, with its defaults."""
    home = expanded(os.environ.get("DSH_HOME") or "~/.dsh")
    patches = [file] if file else [home / _PATCH, *sorted(home.glob(f"profiles/*/{_PATCH}"))]
    configs = {patch: config for patch in patches for config in _plugin_configs(_read(patch))}
    if not (configs or file):
        manifests = sorted(home.glob("profiles/*/package.json"))
        configs = {manifest: {} for manifest in manifests if f'"{PLUGIN}"'.encode() in manifest.read_bytes()}
    return [_found(PLUGIN, path, config, _PLUGIN_DEFAULTS, _PLUGIN_KEYS) for path, config in configs.items()]


def _found(
    client: str, file: Path, own: Mapping[str, Any], defaults: Mapping[str, str], keys: dict[str, str]
) -> AdoptedSettings:
    given = {key: _plain(value, file, key) for key, value in own.items() if key in keys}
    values = {**defaults, **{key: value for key, value in given.items() if value not in (None, "")}}
    settings: dict[str, object] = {keys[key]: value for key, value in values.items()}
    return AdoptedSettings(
        client, file, {"backend": "hindsight"} | settings, [str(key) for key in own if key not in keys]
    )


def _plain(value: object, file: Path, key: str) -> object:
    if isinstance(value, list):
        return [_plain(item, file, key) for item in value]
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return value.strip() if isinstance(value, str) else kind(value)
    if value is None:
        return None
    raise SetupError(f"{file}: `{key}` is not a plain value. Write it out, or set recalld's settings by hand.")


def _section(document: Mapping[Any, Any], name: str) -> dict[str, Any]:
    """omp takes dotted keys as well as nested ones."""
    dotted = {key.removeprefix(f"{name}."): document[key] for key in document if str(key).startswith(f"{name}.")}
    return dotted | dict(nested if isinstance(nested := document.get(name), Mapping) else {})


def _plugin_configs(rows: object) -> Iterator[Mapping[str, Any]]:
    """In order, since a later row's config replaces an earlier one's whole."""
    for row in rows if isinstance(rows, list) else []:
        if isinstance(row, Mapping):
            yield from _plugin_configs(row.get("insert"))
            named = PLUGIN in str(row.get("name"))
            if isinstance(row.get("config"), Mapping) and (named or row.get("id") == _PLUGIN_ROW):
                yield row["config"]
            elif named:
                yield {}


def _read(file: Path) -> object:
    try:
        return YAML().load(file.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    except YAMLError as error:  # Its text may quote a token.
        mark = getattr(error, "problem_mark", None)
        raise SetupError(f"{file}{f', line {mark.line + 1}' if mark else ''}: not valid YAML in UTF-8.") from None
