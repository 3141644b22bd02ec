"""Follow and remove the operations in which the server does its work."""

import asyncio
import contextlib
from datetime import UTC, datetime

from recalld.backends.hindsight.client import Conflict, Json, ServerClient, gave_up, route
from recalld.errors import Invalid, TryLater

ACTIVE = ("pending", "processing")
RETAINS = ("batch_retain", "retain")
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2


async def look_up(client: ServerClient, bank: str, operation: str, **query: object) -> Json:
    """Empty if the server does not know it."""
    try:
        found = await client.find(route(bank, "operations", operation), **query)
    except Invalid:  # It is no UUID.
        return {}
    return {} if found.get("status") == "not_found" else found


async def retains(client: ServerClient, bank: str, status: str | None = None) -> list[Json]:
    """The children, which hold the text."""
    rows = client.rows(route(bank, "operations"), "operations", type="retain", status=status)
    return [row async for row in rows]


def items_of(operation: Json) -> list[Json]:
    """What a retain was sent. It must have been looked up with its payload."""
    return list((operation.get("task_payload") or {}).get("contents", []))


def documents_of(operation: Json) -> set[str]:
    made_up = (operation.get("result_metadata") or {}).get("document_ids") or []
    return {*made_up, *(item["document_id"] for item in items_of(operation) if item.get("document_id"))}


async def abandoned(client: ServerClient, bank: str, operation: Json) -> bool:
    """A killed server takes up its work again only under the same worker id, which a new container does not have."""
    for part in _parts(operation):
        if part["status"] == "processing" and (found := await look_up(client, bank, part["operation_id"])):
            idle = datetime.now(UTC) - datetime.fromisoformat(found["updated_at"])
            if idle.total_seconds() > client.stuck_seconds:
                return True
    return False


async def at_rest(client: ServerClient, bank: str, operation: str) -> Json:
    """As it is once no worker has it in hand, however that went."""
    with contextlib.suppress(TryLater):
        await follow(client, bank, operation)
    found = await look_up(client, bank, operation)
    if found.get("status") == "processing":
        raise gave_up(client.settings.llm_timeout_seconds)
    return found


async def follow(client: ServerClient, bank: str, operation: str) -> None:
    """Return once it has completed. While the server waits to retry it, there is no use in waiting here too."""
    seconds, pause = client.settings.llm_timeout_seconds, _FIRST_PAUSE_SECONDS
    deadline = asyncio.get_running_loop().time() + seconds
    while not succeeded(found := await look_up(client, bank, operation)):
        if not found:
            raise TryLater("Hindsight has lost an operation that it had accepted.", code="hindsight_failed")
        if found["status"] not in ACTIVE:
            message = f"Hindsight could not finish a {found['task_type']}: {client.quoted(_error(found))}."
            raise TryLater(message, code="hindsight_failed")
        if any(part["status"] == "pending" and part["error_message"] for part in _parts(found)):
            message = f"Hindsight is retrying a {found['task_type']}: {client.quoted(_error(found))}."
            raise TryLater(message, code="hindsight_retrying")
        if asyncio.get_running_loop().time() > deadline:
            raise gave_up(seconds)
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, _LONGEST_PAUSE_SECONDS)


def succeeded(operation: Json) -> bool:
    """A retain also counts as completed when the LLM failed on some of its text."""
    lost = (operation.get("result_metadata") or {}).get("extraction_errors_count")
    return operation.get("status") == "completed" and not lost


async def remove(client: ServerClient, bank: str, operation: Json) -> None:
    """The parent goes first, since it could pass for completed once it had no unfinished child."""
    for part in (operation, *(operation.get("child_operations") or [])):
        path = route(bank, "operations", part["operation_id"])
        try:
            await client.remove(f"{path}/delete")
        except Conflict:  # It is active, and must be cancelled first.
            await client.remove(path)
            await client.remove(f"{path}/delete")


def _parts(operation: Json) -> list[Json]:
    """A parent shows nothing of its children's attempts."""
    return operation.get("child_operations") or [operation]


def _error(operation: Json) -> str:
    errors = (part["error_message"] for part in (*_parts(operation), operation))
    cause = "its LLM failed on part of the text" if operation["status"] == "completed" else operation["status"]
    return str(next(filter(None, errors), cause))
