"""Take back from the global tier what the server distilled there from the project facts of recalld 0.1.0."""

import asyncio
import contextlib
from collections.abc import Sequence

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.banks import OWN_TAGS
from recalld.backends.hindsight.client import replies_of_any_shape
from recalld.backends.hindsight.part import ServerPart
from recalld.errors import NotFound, RecalldError
from recalld.health import Finding

_RETRY_SECONDS = 30


class ScopeRepair(ServerPart):
    """A repair that gives an observation scope to the documents that were sent without one.

    The server then drops the observations that lay in another scope, and makes them again.
    """

    findings: Sequence[Finding] = ()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(RecalldError), replies_of_any_shape():  # Status reports the server's trouble.
                if await self._repair():
                    self.findings = []
                    return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _repair(self) -> bool:
        """False if some of it has to wait."""
        base = self._banks.labelled("")
        documents = await self._db.read(ledger.unscoped, base.bank)
        if base.part == "everything" or not documents:
            return True
        config = (await self._client.find(base.route("config"))).get("config", {})
        if config.get("default_observation_scopes") in (None, OWN_TAGS):
            return True
        message = f"The default observation scope of the bank {base.bank!r} may have made project facts global."
        remedy = "recalld is taking them back. It needs `write_enabled`, and a key that may change documents."
        self.findings = [Finding("hindsight_rescoping", message, remedy, problem=False)]
        if not self._settings.now.switches("").write_enabled:
            return False
        for document in (document for document, operation in documents.items() if not operation):
            with contextlib.suppress(NotFound):
                await self._banks.rescope(base, document)
            await self._db.write(ledger.mark_scoped, base.bank, document)
        self._generated.changed()
        return not any(documents.values())
