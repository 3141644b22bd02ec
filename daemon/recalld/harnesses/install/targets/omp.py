"""omp: its own Hindsight client, pointed at a port that recalld opens for it."""

import contextlib
import os
import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path

from recalld.client import Client, ClientError, places
from recalld.config.compat import HOST, CompatSettings
from recalld.config.loading import load_settings
from recalld.config.saving import save_settings
from recalld.harnesses.install import yaml_text
from recalld.harnesses.install.edits import FileEdit, backups, reading, text_of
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


class Omp(HarnessTarget):
    name = program = "omp"
    folder_variable = "PI_CODING_AGENT_DIR"
    default_folder = "~/.omp/agent"
    afterwards = "Restart omp."

    @property
    def _file(self) -> Path:
        """omp reads config.yaml where it has no config.yml."""
        usual, other = self.folder / "config.yml", self.folder / "config.yaml"
        return other if other.exists() and not usual.exists() else usual

    def prepare(self, *, dry_run: bool) -> Iterator[str]:
        """Opens the port that the edits name."""
        compat, changes = _compat(), dict[tuple[str, ...], object]()
        with reading(self._file):
            text = text_of(self._file)
            self._connect(text)  # A file that cannot be edited stops it before anything has changed.
            prefix, bank = ((_value(text, f"hindsight.{key}") or "").strip() for key in ("bankIdPrefix", "bankId"))
        if not compat.port:
            changes["compat", "port"] = next(filter(_is_free, _PORTS))
        if not compat.token:
            changes["compat", "token"] = _TOKEN_PREFIX + secrets.token_hex(24)
        if (base := "-".join(filter(None, (prefix, bank or "omp")))) != compat.bank_id:
            changes["compat", "bank_id"] = base
        if changes and save_settings(Path(places.config_file()), changes, dry_run=dry_run):
            yield f"{'Would set' if dry_run else 'Set'} {', '.join(map('.'.join, changes))} in {places.config_file()}"
        if not (dry_run or _reload()):
            yield "recalld opens the port when it next starts."

    def finish(self) -> None:
        """The token is all that keeps this machine's other users out."""
        self._file.chmod(0o600)

    def edits(self) -> list[FileEdit]:
        return [FileEdit(self._file, self._connect, self._disconnect)]

    def displaces(self) -> str | None:
        with reading(self._file):
            text = text_of(self._file)
            if (backend := _value(text, _BACKEND)) in (None, "off") or _is_connected(text):
                return None
        return "omp's Hindsight server" if backend == "hindsight" else f"omp's memory back end {backend}"

    def concerns(self) -> list[Finding]:
        names = ", ".join(name for name in _OVERRIDES if os.environ.get(name, "").strip())
        message = f"This shell has {names}, which omp takes instead of its settings."
        return [Finding("omp_overridden", message, "Unset that before you start omp.", problem=False)] if names else []

    def tidy(self) -> None:
        if (token := _compat().token) and token.get_secret_value().startswith(_TOKEN_PREFIX):
            save_settings(Path(places.config_file()), {("compat", "port"): None, ("compat", "token"): None})
            _reload()

    def _connect(self, text: str) -> str:
        compat = _compat()
        token = compat.token.get_secret_value() if compat.token else "[new]"
        wanted = {_BACKEND: "hindsight", _URL: f"http://{HOST}:{compat.port or '[new]'}", _TOKEN: token}
        # omp does not retain when it exits, so at its own 3 a short session is lost.
        return _with(text, wanted | {_EVERY: _value(text, _EVERY) or "1"})

    def _disconnect(self, text: str) -> str:
        if not _is_connected(text):
            return text
        earlier = next((old for old in map(text_of, backups(self._file)) if not _is_connected(old)), "")
        settings = [_BACKEND, _URL, _TOKEN, *([_EVERY] if _value(text, _EVERY) == "1" else [])]
        return _with(text, {setting: _value(earlier, setting) for setting in settings})


def _compat() -> CompatSettings:
    return load_settings(Path(places.config_file())).settings.compat


def _reload() -> bool:
    with contextlib.suppress(ClientError):
        return bool(Client(timeout=_RELOAD_SECONDS).call("settings/reload", {}))
    return False


def _is_free(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


def _is_connected(text: str) -> bool:
    token, own = _value(text, _TOKEN) or "", _compat().token
    return token.startswith(_TOKEN_PREFIX) or bool(own and token == own.get_secret_value())


def _keys(text: str, setting: str) -> list[str]:
    """omp takes dotted keys as well as nested ones."""
    return [setting] if setting in (yaml_text.parsed(text) or ()) else setting.split(".")


def _value(text: str, setting: str) -> str | None:
    found = yaml_text.parsed(text)
    for key in _keys(text, setting):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, str) else None


def _with(text: str, values: Mapping[str, str | None]) -> str:
    for setting, value in values.items():
        if value != _value(text, setting):
            keys = _keys(text, setting)
            text = yaml_text.remove(text, keys) if value is None else yaml_text.put(text, keys, value)
    return re.sub(r'(retainEveryNTurns"?: )"(\d+)"', r"\1\2", text)  # Values are written as strings.


TARGET = Omp()
