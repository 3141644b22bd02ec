"""What recent prompts were told, and why. This can span every project, so no model may call it."""

import contextlib

from recalld.actions.base import Reply, action
from recalld.actions.guards import Limit
from recalld.actions.services import Services
from recalld.actions.where import Where
from recalld.context import injections
from recalld.context.injections import Injection, LoggedSession
from recalld.errors import StorageError
from recalld.memory.fields import OptionalName

_SESSIONS_LISTED = 100


class WhyRequest(Where):
    """A request for the log of recent prompts."""

    session: OptionalName = None
    limit: Limit = 20


class Why(Reply):
    """Recent prompts, with what each was given."""

    injections: list[Injection]
    """Newest first."""
    sessions: list[LoggedSession]
    """The latest sessions in the log, whichever was asked for."""


@action("why")
async def why(services: Services, request: WhyRequest) -> Why:
    """What recent prompts were given, what was held back, and the scores. Without a project: in all of them."""
    project = await services.projects.resolve(request.cwd, request.project)
    with contextlib.suppress(StorageError):
        await services.injections.save()
    return Why(
        injections=await services.db.read(injections.latest, request.session, project, request.limit),
        sessions=await services.db.read(injections.sessions, project, _SESSIONS_LISTED),
    )
