"""Read how omp or dsh-hindsight-memory reaches Hindsight, as settings for recalld."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recalld import edited_yaml, textfile
from recalld.errors import SetupError
from recalld.legacy import dsh_plugins, folders
from recalld.paths import chosen_folder

OMP, PLUGIN = "omp", "dsh-hindsight-memory"
API_KEY = "hindsight.api_key"

_CONNECTION = {
    "apiUrl": "hindsight.url",
    "apiToken": API_KEY,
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


@dataclass(frozen=True)
class AdoptedSettings:
    """Another Hindsight client's settings, as recalld would have them."""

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


def adoptable(client: str | None = None, file: Path | None = None) -> list[AdoptedSettings]:
    """The plugin comes first, since it has more settings to take over."""
    readers = {PLUGIN: _of_plugin, OMP: _of_omp}
    return [found for name, read in readers.items() if client in (None, name) for found in read(file)]


def chosen(client: str | None, file: Path | None) -> AdoptedSettings:
    if not (found := adoptable(client, file)):
        raise SetupError(
            "Found no omp that has `memory.backend: hindsight`, and no dsh-hindsight-memory. "
            "Name its settings with --file, or set `backend` and `hindsight` in config.yaml."
        )
    if any(other.banks != found[0].banks for other in found):
        listed = "; ".join(f"{one.client} in {one.file}" for one in found)
        raise SetupError(f"These use different banks: {listed}. Choose one by its name, or with --file.")
    # Where clients share a server, only one of them may have its key written down.
    if key := next((one.settings[API_KEY] for one in found if API_KEY in one.settings), None):
        found[0].settings.setdefault(API_KEY, key)
    return found[0]


def _of_omp(file: Path | None) -> list[AdoptedSettings]:
    document = _read(file := file or chosen_folder(*folders.OMP) / "config.yml")
    if not isinstance(document, dict) or _section(document, "memory").get("backend") != "hindsight":
        return []
    overrides = {key: os.environ[name] for name, key in _OMP_VARIABLES.items() if os.environ.get(name, "").strip()}
    return [_found(OMP, file, _section(document, "hindsight") | overrides, _OMP_DEFAULTS, _OMP_KEYS)]


def _of_plugin(file: Path | None) -> list[AdoptedSettings]:
    """One for each file that configures it. If none does, one for each profile that has it, with its defaults."""
    configs = {patch: config for patch in ([file] if file else dsh_plugins.patch_files()) for config in _configs(patch)}
    if not (configs or file):
        configs = {manifest: {} for manifest, text in dsh_plugins.manifests().items() if f'"{PLUGIN}"' in text}
    return [_found(PLUGIN, path, config, _PLUGIN_DEFAULTS, _PLUGIN_KEYS) for path, config in configs.items()]


def _found(
    client: str, file: Path, own: Mapping[str, Any], defaults: Mapping[str, str], keys: dict[str, str]
) -> AdoptedSettings:
    given = {key: _plain(value, file, key) for key, value in own.items() if key in keys}
    values = {**defaults, **{key: value for key, value in given.items() if value not in (None, "")}}
    settings: dict[str, object] = {keys[key]: value for key, value in values.items()}
    return AdoptedSettings(client, file, {"backend": "hindsight"} | settings, [key for key in own if key not in keys])


def _plain(value: object, file: Path, key: str) -> object:
    if isinstance(value, list):
        return [_plain(item, file, key) for item in value]
    if isinstance(value, dict | edited_yaml.Tagged):
        raise SetupError(f"{file}: `{key}` is not a plain value. Write it out, or set recalld's settings by hand.")
    return value.strip() if isinstance(value, str) else value


def _section(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    """omp takes dotted keys as well as nested ones."""
    dotted = {key.removeprefix(f"{name}."): document[key] for key in document if key.startswith(f"{name}.")}
    return dotted | dict(nested if isinstance(nested := document.get(name), Mapping) else {})


def _configs(patch: Path) -> Iterator[Mapping[str, Any]]:
    """The plugin's, in order, since a later row's config replaces an earlier one's whole."""
    for _, row in dsh_plugins.rows(_read(patch)):
        named = PLUGIN in str(row.get("name"))
        if isinstance(row.get("config"), dict) and (named or row.get("id") == _PLUGIN_ROW):
            yield row["config"]
        elif named:
            yield {}


def _read(file: Path) -> object:
    return textfile.load(file, lambda text: edited_yaml.parsed(text, edited_yaml.unique_keys))
