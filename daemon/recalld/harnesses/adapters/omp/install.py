"""omp: its own Hindsight client, pointed at a port that recalld opens for it, and a small extension."""

import contextlib
import json
import os
import secrets
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path

from recalld import edited_yaml, textfile, yaml_edits
from recalld.client import Client, ClientError, layout
from recalld.config.loading import load_settings
from recalld.config.saving import save_settings
from recalld.config.settings import COMPAT_HOST, CompatSettings
from recalld.errors import SetupError
from recalld.harnesses.install.edits import FileEdit, backups, own_file
from recalld.harnesses.install.target import HarnessTarget
from recalld.health import Finding

# It marks a token, and so a port, as one that installing has made.
_TOKEN_PREFIX = "recalld-omp-"
# Below the ports that the system hands out, so that none of those has it after a reboot.
_PORTS = range(18888, 19888)
_BACKEND, _URL, _TOKEN = "memory.backend", "hindsight.apiUrl", "hindsight.apiToken"
_EVERY = "hindsight.retainEveryNTurns"
_OVERRIDES = ("HINDSIGHT_API_URL", "HINDSIGHT_API_TOKEN", "HINDSIGHT_BANK_ID")
_RELOAD_SECONDS = 30
_EXTENSION = Path(__file__).with_name("extension.mjs")
_LOADER = """\
// Written by `recalld install omp`.
import {{ extend }} from {extension};

export default (api) => extend(api, {home});
"""


class OmpInstaller(HarnessTarget):
    """The installer for omp."""

    afterwards = "Restart omp."

    @property
    def _loader(self) -> Path:
        return self.folder / "extensions" / "recalld.js"

    @property
    def _file(self) -> Path:
        """omp reads config.yaml where it has no config.yml."""
        usual, other = self.folder / "config.yml", self.folder / "config.yaml"
        return other if other.exists() and not usual.exists() else usual

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        """Opens the port that the edits name."""
        compat, changes = _compat(), dict[tuple[str, ...], object]()
        text = textfile.load(self._file, self._connect)  # If it cannot be edited, nothing has changed yet.
        prefix, bank = (str(_value(text, f"hindsight.{key}") or "").strip() for key in ("bankIdPrefix", "bankId"))
        if not compat.port:
            changes["compat", "port"] = next(filter(_is_free, _PORTS))
        if not compat.token:
            changes["compat", "token"] = _TOKEN_PREFIX + secrets.token_hex(24)
        if (base := "-".join(filter(None, (prefix, bank or "omp")))) != compat.bank_id:
            changes["compat", "bank_id"] = base
        if changes and save_settings(Path(layout.config_file()), changes, dry_run=dry_run):
            yield f"{'Would set' if dry_run else 'Set'} {', '.join(map('.'.join, changes))} in {layout.config_file()}"
        if not (dry_run or _reload()):
            yield "recalld opens the port when it next starts."

    def finish(self) -> None:
        """The token is all that keeps this machine's other users out."""
        self._file.chmod(0o600)

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        newer = [own_file(self._loader, _loader_text)] if installing or self._loader.exists() else []
        return [FileEdit(self._file, self._connect, self._disconnect, secret=_token), *newer]

    def displaces(self) -> str | None:
        backend = textfile.load(self._file, lambda text: not _is_connected(text) and _value(text, _BACKEND))
        if not backend or backend == "off":
            return None
        return "omp's Hindsight server" if backend == "hindsight" else f"omp's memory back end {backend}"

    def concerns(self) -> list[Finding]:
        findings = []
        if names := ", ".join(name for name in _OVERRIDES if os.environ.get(name, "").strip()):
            message = f"This shell has {names}, which omp takes instead of its settings."
            findings.append(Finding("omp_overridden", message, "Unset that before you start omp.", problem=False))
        if self._lacks_extension():
            message = "omp lacks recalld's extension, so it ignores RECALLD_ENABLED and starts no daemon on demand."
            findings.append(Finding("extension_missing", message, "Run `recalld install omp`.", problem=False))
        return findings

    def tidy(self) -> None:
        if _token().startswith(_TOKEN_PREFIX):
            save_settings(Path(layout.config_file()), {("compat", "port"): None, ("compat", "token"): None})
            _reload()

    def _lacks_extension(self) -> bool:
        with contextlib.suppress(SetupError):  # The edit names the fault.
            return not self._loader.exists() and textfile.load(self._file, _is_connected)
        return False

    def _connect(self, text: str) -> str:
        url = f"http://{COMPAT_HOST}:{_compat().port or '[new]'}"
        wanted = {_BACKEND: "hindsight", _URL: url, _TOKEN: _token() or "[new]"}
        # omp does not retain when it exits, so at its own 3 a short session is lost.
        return _with(text, wanted | {_EVERY: _value(text, _EVERY) or 1})

    def _disconnect(self, text: str) -> str:
        if not _is_connected(text):
            return text
        texts = (textfile.load(backup, str) for backup in backups(self._file))
        earlier = next((old for old in texts if not _is_connected(old)), "")
        settings = [_BACKEND, _URL, _TOKEN, *([_EVERY] if _value(text, _EVERY) == 1 else [])]
        return _with(text, {setting: _value(earlier, setting) for setting in settings})


def _loader_text() -> str:
    return _LOADER.format(extension=json.dumps(str(_EXTENSION)), home=json.dumps(layout.home()))


def _compat() -> CompatSettings:
    return load_settings().settings.compat


def _token() -> str:
    return token.get_secret_value() if (token := _compat().token) else ""


def _reload() -> bool:
    with contextlib.suppress(ClientError):
        return bool(Client(timeout=_RELOAD_SECONDS).call("settings/reload", {}))
    return False


def _is_free(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server((COMPAT_HOST, port)):
        return True
    return False


def _is_connected(text: str) -> bool:
    token = str(_value(text, _TOKEN) or "")
    return bool(token) and (token.startswith(_TOKEN_PREFIX) or token == _token())


def _keys(text: str, setting: str) -> list[str]:
    """omp takes dotted keys as well as nested ones."""
    return [setting] if edited_yaml.descend(text, [setting])[0] else setting.split(".")


def _value(text: str, setting: str) -> object:
    found = edited_yaml.value_at(text, _keys(text, setting))
    return found if isinstance(found, str | int | float) else None


def _with(text: str, values: Mapping[str, object]) -> str:
    for setting, value in values.items():
        if value != _value(text, setting):
            keys = _keys(text, setting)
            text = yaml_edits.remove(text, keys) if value is None else yaml_edits.put(text, keys, value)
    return text
