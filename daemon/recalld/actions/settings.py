"""Read, change and reload the settings. No agent may call these."""

import asyncio

from pydantic import JsonValue

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.config.editing import Setting, described
from recalld.config.loading import load_settings
from recalld.errors import SetupError


class SettingsList(Reply):
    """Every setting, with the file that they are read from."""

    file: str
    fault: str | None
    """Why the file cannot be used. The settings are then those of its last valid reading."""
    settings: list[Setting]


@action("settings", method="GET", internal=True)
async def list_settings(services: Services, _request: Request) -> SettingsList:
    """Each setting with its type, value and origin. A secret's value is never given."""
    loaded, fault = services.reloader.loaded, None
    try:
        loaded = await asyncio.to_thread(load_settings, loaded.file)
    except SetupError as error:
        fault = str(error)
    settings = await asyncio.to_thread(lambda: list(described(loaded, services.settings.now)))
    return SettingsList(file=str(loaded.file), fault=fault, settings=settings)


class ChangeRequest(Request):
    """A request to change settings."""

    changes: dict[str, JsonValue]
    """New values by dotted key. `null` restores the default."""


class Reloaded(Reply):
    """The effect of a change or a reload, by key."""

    applied: list[str]
    """The keys whose new values are now in force."""
    needs_restart: list[str]
    overridden: list[str]
    """The keys that were saved, but that a variable overrides."""


@action("settings/change")
async def change(services: Services, request: ChangeRequest) -> Reloaded:
    """Save settings in config.yaml, all or none, and put them in force. A refusal's `fields` names the faults."""
    reloader = services.reloader
    applied = await reloader.reload(request.changes)
    overridden = [key for key in request.changes if reloader.loaded.origin(key.split(".")) == "environment"]
    return Reloaded(applied=applied, needs_restart=reloader.awaiting_restart, overridden=overridden)


@action("settings/reload")
async def reload(services: Services, _request: Request) -> Reloaded:
    """Read config.yaml again, as SIGHUP does."""
    return await change(services, ChangeRequest(changes={}))
