"""Open and close the dashboard's port."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from recalld.actions.base import Reply, Request, action
from recalld.actions.guards import Where
from recalld.actions.services import Services
from recalld.store.database import AMONG, Connection


class OpenRequest(Where):
    """A request to serve the dashboard."""

    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Unset: the one that is open, or else any free one."""


class Opened(Reply):
    """The dashboard's addresses."""

    url: str
    """It holds the token, and works until the dashboard is closed or the daemon stops."""
    single_use_url: str
    """For starting a browser, since other users can read a program's arguments."""


@action("ui/open", internal=True)
async def open_dashboard(services: Services, request: OpenRequest) -> Opened:
    """Serve the dashboard on 127.0.0.1, and give its address."""
    label = request.project or (request.cwd and await services.db.read(_label_around, Path(request.cwd)))
    url, single_use_url = await services.dashboard.open(services, request.port, label)
    return Opened(url=url, single_use_url=single_use_url)


@action("ui/close", internal=True)
async def close_dashboard(services: Services, _request: Request) -> Reply:
    """Close the dashboard's port, and void its token."""
    await services.dashboard.close()
    return Reply()


def _label_around(db: Connection, folder: Path) -> str | None:
    """Looking at the dashboard from some folder must not make a project of it."""
    row = db.execute(
        "SELECT label FROM (SELECT path, project FROM folders UNION SELECT place, project FROM checkouts) "
        f"JOIN projects ON id = project WHERE path {AMONG} ORDER BY length(path) DESC",
        (json.dumps([str(path) for path in (folder, *folder.parents)]),),
    ).fetchone()
    return row[0] if row else None
