"""Put changed settings in force while the daemon runs."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import structlog

from recalld.config.editing import change_settings
from recalld.config.loading import Loaded, load_settings
from recalld.config.settings import READ_AT_START, LiveSettings, Settings
from recalld.errors import Invalid, SetupError
from recalld.health import Finding

log = structlog.get_logger()

_CORRECT = "The earlier settings stay in force. Correct the file, then run `recalld config reload`."


class Reloader:
    """The keeper of the settings in force, which reads them again on request."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        """The last reading that was valid."""
        self.live = LiveSettings(loaded.settings)
        self.after_change: list[Callable[[], None]] = []
        self._fault: str | None = None
        self._busy = asyncio.Lock()
        self.asked = asyncio.Event()
        """A signal's handler sets it, to have the file read."""

    @property
    def awaiting_restart(self) -> list[str]:
        return _differences(self.live.now, self.loaded.settings)

    async def reload(self, changes: Mapping[str, object] | None = None) -> list[str]:
        """Save the changes, if any, and read the file. Gives the keys whose new values are now in force."""
        async with self._busy:
            if changes:
                await asyncio.to_thread(change_settings, self.loaded.file, changes)
            try:
                self.loaded = await asyncio.to_thread(load_settings, self.loaded.file)
            except SetupError as error:
                self._fault = str(error)
                log.warning("settings_invalid")
                raise Invalid(f"{error}\nThe earlier settings stay in force.", code="invalid_settings") from None
            self._fault, before = None, self.live.now
            kept = {name: value for name, value in before if name in READ_AT_START}
            self.live.now = self.loaded.settings.model_copy(update=kept)
            for react in self.after_change:
                react()
            applied = _differences(before, self.live.now)
            log.info("settings_reloaded", applied=len(applied), awaiting_restart=len(self.awaiting_restart))
            return applied

    async def run(self) -> None:
        while True:
            await self.asked.wait()
            self.asked.clear()
            with suppress(Invalid):  # Status tells of it.
                await self.reload()

    async def findings(self) -> list[Finding]:
        found = []
        if self._fault:
            found.append(Finding("invalid_settings", self._fault, _CORRECT))
        if keys := self.awaiting_restart:
            message = f"These settings have changed, but are read only at the start: {', '.join(keys)}."
            found.append(Finding("restart_needed", message, "Run `recalld restart`.", problem=False))
        return found if self._fault else found + await self._unread_switches()

    async def _unread_switches(self) -> list[Finding]:
        """Someone who has switched a project off in the file believes that it is off."""
        if self._busy.locked():
            return []
        in_force = self.loaded
        try:
            saved = await asyncio.to_thread(load_settings, in_force.file)
        except SetupError as error:
            return [Finding("invalid_settings", str(error), _CORRECT)]
        old, new = in_force.settings, saved.settings
        sources = [saved.source_of_project(label) for label in new.projects if not _same_switches(old, new, label)]
        if old.labels != new.labels or not all(_same_switches(old, new, label) for label in ["", *old.projects]):
            sources = sources or [f"{saved.file}: a switch or a label"]
        if self._busy.locked() or self.loaded is not in_force:
            return []
        remedy = "Run `recalld config reload`."
        return [Finding("reload_needed", f"{source} has changed, but is not in force.", remedy) for source in sources]


def _same_switches(old: Settings, new: Settings, label: str) -> bool:
    return old.switches(label).agree_with(new.switches(label))


def _differences(old: Settings, new: Settings) -> list[str]:
    before, after = (dict(_flat(settings)) for settings in (old, new))
    return [key for key in before | after if before.get(key) != after.get(key)]


def _flat(settings: Settings) -> Iterator[tuple[str, object]]:
    def walk(prefix: str, values: Mapping[Any, Any]) -> Iterator[tuple[str, object]]:
        for name, value in values.items():
            yield from walk(f"{prefix}{name}.", value) if isinstance(value, dict) else [(f"{prefix}{name}", value)]

    yield from walk("", settings.model_dump(exclude={"projects"}))
    yield from walk("", settings.model_dump(include={"projects"}, exclude_unset=True))
