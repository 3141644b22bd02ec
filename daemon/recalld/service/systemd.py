"""A systemd user service, and on request the nightly timer."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import recalld
from recalld.config.loading import load_settings
from recalld.harnesses.install.edits import FileEdit, own_file
from recalld.harnesses.install.target import program
from recalld.paths import expanded
from recalld.service.environment import service_variables
from recalld.service.manager import Command, Manager, failure_of

_SERVICE = "recalld.service"
_TIMER = "recalld-nightly.timer"
_SYSTEMCTL = ("systemctl", "--user")


class Systemd(Manager):
    """The installer for systemd."""

    name = "systemd"
    afterwards = "To keep recalld running while you are logged out, run `loginctl enable-linger`."
    unreachable = "No systemd user manager answers: log in as this user, or under WSL switch systemd on."
    log = "`journalctl --user -u recalld`"
    probe = (*_SYSTEMCTL, "show-environment")
    daemon_probe = (*_SYSTEMCTL, "is-active", "--quiet", _SERVICE)

    def __init__(self, *, timer: bool = False) -> None:
        self._timer = timer

    @property
    def file(self) -> Path:
        return _folder() / _SERVICE

    def variables_in(self, text: str) -> Mapping[str, str]:
        words = (word for line in re.findall(r"(?m)^Environment=(.*)", text) for word in shlex.split(line))
        return dict(word.replace("%%", "%").partition("=")[::2] for word in words)

    def program_in(self, text: str) -> str:
        words = shlex.split(" ".join(re.findall(r"(?m)^ExecStart=(.*)", text)))
        return "".join(words[:1]).replace("%%", "%")

    def present(self) -> bool:
        return shutil.which("systemctl") is not None

    def edits(self, *, installing: bool = False) -> list[FileEdit]:
        nightly = ["recalld-nightly.service", _TIMER] if _TIMER in self._enabled() else []
        return [own_file(_folder() / unit, partial(_filled_in, unit)) for unit in (_SERVICE, *nightly)]

    def enabling(self, *, changed: bool) -> list[Command]:
        units = self._enabled()
        steps = [["daemon-reload"], ["enable", *units], ["restart" if changed else "start", *units]]
        return [(*_SYSTEMCTL, *step) for step in steps]

    def disabling(self) -> list[Command]:
        return [(*_SYSTEMCTL, "disable", "--now", *self._enabled())]

    def starting(self) -> list[Command]:
        return [(*_SYSTEMCTL, "start", *self._enabled())]

    def stopping(self) -> list[Command]:
        """The timer too, which would start the daemon again at night."""
        return [(*_SYSTEMCTL, "stop", *self._enabled())]

    def tidy(self) -> None:
        failure_of((*_SYSTEMCTL, "daemon-reload"))

    def _enabled(self) -> list[str]:
        """A timer that was once asked for stays."""
        return [_SERVICE, _TIMER] if self._timer or (_folder() / _TIMER).exists() else [_SERVICE]


def _folder() -> Path:
    return expanded(os.environ.get("XDG_CONFIG_HOME") or "~/.config").absolute() / "systemd" / "user"


def _filled_in(unit: str) -> str:
    package = Path(recalld.__file__).parent
    shipped = package / "units" if (package / "units").is_dir() else package.parents[1] / "systemd"  # A checkout.
    text = (shipped / unit).read_text()
    if unit == _TIMER:
        nightly_at = load_settings().settings.upkeep.nightly_at
        return re.sub(r"(?m)^OnCalendar=.*", f"OnCalendar=*-*-* {nightly_at}", text)
    variables = "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in service_variables().items())
    start = f"{variables}ExecStart={_quoted(program('recalld'))}"
    return re.sub(r"(?m)^ExecStart=/usr/bin/env recalld", lambda _: start, text)


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:-]+", word):
        return word
    return '"' + word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"})) + '"'
