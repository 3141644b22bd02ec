"""A service manager that can run the daemon."""

import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from recalld import textfile
from recalld.client import layout
from recalld.errors import SetupError, cause_of
from recalld.harnesses.install.target import InstallTarget
from recalld.health import Finding
from recalld.paths import expanded
from recalld.service import environment, on_demand

Command = Sequence[str]
_COMMAND_SECONDS = 330  # A little more than the unit may take to start.
_PROBE_SECONDS = 10


class Manager(InstallTarget):
    """systemd or launchd."""

    unreachable: str
    """What to do if it does not answer."""
    log: str
    """Where to read the daemon's log."""
    caveat = ""
    """What the user should know, and recalld cannot check."""
    probe: Command
    """Succeeds if the user's service manager is running."""
    daemon_probe: Command
    """Succeeds if the service is running."""

    @property
    def file(self) -> Path:
        """The one that describes the service."""
        raise NotImplementedError

    @property
    def log_file(self) -> Path | None:
        return None

    def variables_in(self, text: str) -> Mapping[str, str]:
        raise NotImplementedError

    def program_in(self, text: str) -> str:
        raise NotImplementedError

    def enabling(self, *, changed: bool) -> list[Command]:
        raise NotImplementedError

    def disabling(self) -> list[Command]:
        raise NotImplementedError

    def starting(self) -> list[Command]:
        raise NotImplementedError

    def stopping(self) -> list[Command]:
        raise NotImplementedError

    def answers(self) -> bool:
        return not failure_of(self.probe, _PROBE_SECONDS)

    def is_running(self) -> bool:
        return not failure_of(self.daemon_probe, _PROBE_SECONDS)

    def is_in_charge(self) -> bool:
        """A user has one service, and it may be for another home than this one."""
        if not self.file.is_file():
            return False
        variables = textfile.load(self.file, self.variables_in)
        data = variables.get("XDG_DATA_HOME") or expanded("~/.local/share")
        home = Path(variables.get("RECALLD_HOME") or Path(data, "recalld"))
        return home.resolve() == Path(layout.home()).resolve() and self.answers()

    def recorded_program(self) -> str:
        return textfile.load(self.file, self.program_in)

    def activate(self, *, changed: bool, dry_run: bool) -> Iterator[str]:
        if not dry_run and not self.answers():
            yield (
                f"recalld was not started. {self.unreachable} Then run `recalld install {self.name}` again. "
                "`recalld install on-demand` needs no service manager."
            )
            return
        yield from on_demand.hand_over(dry_run=dry_run)
        yield from self._run_all(self.enabling(changed=changed), dry_run)
        yield from filter(None, [self.caveat])

    def deactivate(self, *, dry_run: bool) -> Iterator[str]:
        if self.answers():
            yield from self._run_all(self.disabling(), dry_run)

    def concerns(self) -> list[Finding]:
        return environment.unseen_settings({})

    def run(self, command: Command) -> None:
        if failure := failure_of(command):
            raise SetupError(f"`{shlex.join(command)}` failed: {failure}\nSee {self.log}.")

    def _run_all(self, commands: list[Command], dry_run: bool) -> Iterator[str]:
        for command in commands:
            if not dry_run:
                self.run(command)
            yield f"{'Would run' if dry_run else 'Ran'} {shlex.join(command)}"


def failure_of(command: Command, seconds: float = _COMMAND_SECONDS) -> str | None:
    """None if the command succeeds."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=seconds)
    except (OSError, subprocess.TimeoutExpired) as error:
        return cause_of(error)
    return (done.stderr.strip() or f"status {done.returncode}") if done.returncode else None
