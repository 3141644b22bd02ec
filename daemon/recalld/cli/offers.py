"""What `recalld setup` offers on this machine. Each offer is a command that can also be run by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from recalld import installation
from recalld.app.targets import harness_targets
from recalld.cli import output
from recalld.config.loading import load_settings
from recalld.errors import SetupError
from recalld.harnesses.install.target import HarnessTarget
from recalld.legacy import dsh_notes
from recalld.legacy.hindsight_settings import adoptable
from recalld.search import cache
from recalld.search.models import ENCODERS
from recalld.service import control, process


@dataclass(frozen=True)
class Offer:
    """A step that setup proposes, as a question and a command."""

    question: str
    command: tuple[str, ...]
    usual: bool = True
    """The answer that Enter and --yes give."""
    needs_daemon: bool = False


def offers() -> Iterator[Offer]:
    """Settings are read as late as they can be, since an earlier offer may change them."""
    if not load_settings().settings.uses_server and (client := _hindsight_client()):
        yield Offer(f"Keep memories on the Hindsight server of {client}?", ("hindsight", "adopt"), usual=False)
    semantic = load_settings().settings.semantic
    if semantic.enabled and not cache.is_whole(model := ENCODERS[semantic.model]):
        yield Offer(f"Download the search model, {model.repository}?", ("model", "install"))
    yield from _to_run()
    harnesses = [target for target in harness_targets() if target.present()]
    for harness in harnesses:
        instead = f", in place of {other}" if (other := _displaced_in(harness)) else ""
        yield Offer(f"Give {harness.name} memory{instead}?", ("install", harness.name), usual=not other)
    if (old_notes := dsh_notes.usual_folder()).is_dir():
        yield Offer(f"Import the notes in {old_notes}?", ("notes", "import"), needs_daemon=True)
    if names := " and ".join(target.name for target in harnesses if any(target.harness.memory_files())):
        yield Offer(f"Suggest notes from the memory files of {names}?", ("rules", "import"), needs_daemon=True)
    if harnesses:
        yield Offer("Remember the conversations that you have had already?", ("backfill",), needs_daemon=True)


def _to_run() -> Iterator[Offer]:
    if not (manager := control.manager_here()):
        yield Offer("No service manager answers. Let your harnesses start recalld?", ("install", "on-demand"))
    else:
        yield Offer(f"Run recalld as a {manager.name} service?", ("install", manager.name))
        if manager.name == "systemd":
            yield Offer("Add a systemd timer for the nightly upkeep?", ("install", "systemd", "--timer"), usual=False)
    if not (status := process.status()) or installation.outdated_in(status):
        yield Offer("Start recalld now?", ("start",))


def _displaced_in(harness: HarnessTarget) -> str | None:
    try:
        return harness.displaces()
    except SetupError:  # Installing names the broken file and changes nothing, and the later steps still run.
        return None


def _hindsight_client() -> str | None:
    try:
        return " and ".join(dict.fromkeys(found.client for found in adoptable())) or None
    except SetupError as error:  # Another program's broken file should not keep recalld from being set up.
        output.failure(error)
        return None
