"""What all parts of the back end are given."""

from recalld.backends.hindsight.banks import Banks
from recalld.backends.hindsight.breaker import PromptBreaker
from recalld.backends.hindsight.client import ServerClient
from recalld.backends.hindsight.summaries import Generated
from recalld.config.settings import LiveSettings
from recalld.store.database import Database


class ServerAccess:
    """The one client of a server, with its breaker, its banks and their generated texts."""

    def __init__(self, db: Database, settings: LiveSettings) -> None:
        self.db = db
        self.settings = settings
        self.client = ServerClient(settings)
        self.breaker = PromptBreaker(self.client, settings)
        self.banks = Banks(db, self.client, settings)
        self.generated = Generated(db, self.client)


class ServerPart:
    """A part of the back end that works on the server's banks."""

    def __init__(self, access: ServerAccess) -> None:
        self._db = access.db
        self._settings = access.settings
        self._client = access.client
        self._breaker = access.breaker
        self._banks = access.banks
        self._generated = access.generated
