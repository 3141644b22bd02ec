"""Make a backup now. Listing and restoring need no daemon, so they are commands alone."""

import asyncio

from recalld.actions.base import Reply, Request, action
from recalld.actions.services import Services
from recalld.upkeep import backups


class BackedUp(Reply):
    """A backup that was just made."""

    name: str
    path: str


@action("backup")
async def create_backup(services: Services, _request: Request) -> BackedUp:
    """Copy the database and the notes, and check the copy."""
    async with services.eraser.alone:  # A move changes the notes and the database one after the other.
        backup = await asyncio.to_thread(backups.create, services.home)
    return BackedUp(name=backup.name, path=str(backup))
