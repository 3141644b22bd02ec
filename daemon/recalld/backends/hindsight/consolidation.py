"""Have the server distil observations, and tell it how if the user asks for that."""

from fnmatch import fnmatchcase

from recalld.backends.hindsight import operations
from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import Json, ServerClient
from recalld.config.hindsight import PROJECT_TAG
from recalld.config.settings import ConsolidationSettings
from recalld.errors import NotFound
from recalld.memory.summaries import Strategy

_MISSION, _CAP, _STRATEGIES = "observations_mission", "max_observations_per_scope", "consolidation_strategies"
_EVERY_PROJECT = f"{PROJECT_TAG}*"


async def consolidate(client: ServerClient, location: BankLocation) -> None:
    try:
        body = {"observation_scopes": [location.tags]} if location.tags else {}
        queued = await client.call("POST", location.route("consolidate"), body)
    except NotFound:  # Nothing has been written to the bank.
        return
    await operations.follow(client, location.bank, queued["operation_id"])


async def strategy(client: ServerClient, location: BankLocation) -> Strategy:
    config = (await client.find(location.route("config"))).get("config", {})
    tags = [*location.tags, *client.settings.tags] if location.tier == "project" else []
    claiming = (one for one in config.get(_STRATEGIES) or [] if any(_claims(scope, tags) for scope in one["scopes"]))
    own: Json = next(claiming, {})
    mission, cap = (config.get(key) if own.get(key) is None else own[key] for key in (_MISSION, _CAP))
    return Strategy(mission or "", None if cap is None or cap < 0 else cap)


async def apply_missions(client: ServerClient, location: BankLocation, ours: ConsolidationSettings) -> None:
    """The bank's strategies for single projects stay, and go first."""
    if not (config := (await client.find(location.route("config"))).get("config")):
        return
    updates: Json = {_MISSION: ours.project_mission, _CAP: ours.project_cap}
    if location.tier == "global":
        updates = {_MISSION: ours.global_mission, _CAP: ours.global_cap}
    elif location.part == "tagged":
        strategies = config.get(_STRATEGIES) or []
        kept = [one for one in strategies if [scope["tags"] for scope in one["scopes"]] != [[_EVERY_PROJECT]]]
        updates = {_STRATEGIES: [*kept, {"scopes": [{"tags": [_EVERY_PROJECT], "tags_match": "all"}]} | updates]}
    if any(config.get(key) != value for key, value in updates.items()):
        await client.call("PATCH", location.route("config"), {"updates": updates})


def _claims(scope: Json, tags: list[str]) -> bool:
    found = all(any(fnmatchcase(tag, pattern) for tag in tags) for pattern in scope["tags"])
    no_others = all(any(fnmatchcase(tag, pattern) for pattern in scope["tags"]) for tag in tags)
    return bool(tags) and found and (no_others or scope.get("tags_match") != "exact")
