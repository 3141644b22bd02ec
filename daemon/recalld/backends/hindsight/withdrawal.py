"""Withdraw documents from their banks. To lose one message, a document is replaced by the rest of it."""

from collections.abc import Collection

from recalld.backends.hindsight import ledger
from recalld.backends.hindsight.banks import BankLocation
from recalld.backends.hindsight.client import route
from recalld.backends.hindsight.documents import session_of
from recalld.backends.hindsight.facts import ServerFacts
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.backends.hindsight.retain import Retainer
from recalld.memory import transcript
from recalld.memory.fields import now
from recalld.memory.transcript import TranscriptPart
from recalld.memory.types import Document, Message, Project, wording_digest
from recalld.store.database import first_column

_REST = "~rest"
_CORRECTED = "SELECT memory FROM history WHERE project = ? AND action = 'correct'"


class Withdrawer(ServerPart):
    """The withdrawal of turns and messages from a server."""

    def __init__(self, access: ServerAccess, facts: ServerFacts, retainer: Retainer) -> None:
        super().__init__(access)
        self._facts = facts
        self._retainer = retainer

    async def withdraw(self, project: Project, document: str, wordings: Collection[str] | None = None) -> list[str]:
        location, withdrawn = await self._banks.to_read(project), []
        while True:
            await self._retainer.come_to_rest(location.bank, document)
            if wordings is None or await self._keep_rest(location, project, document, wordings):
                withdrawn += await self._invalidate(location, project, document, whole=wordings is None)
            if not await self._db.read(ledger.carriers, location.bank, [document := document + _REST]):
                return withdrawn

    async def _keep_rest(self, location: BankLocation, project: Project, name: str, wordings: Collection[str]) -> bool:
        """False if the document has no such message."""
        stored = await self._client.find(route(location.bank, "documents", name))
        parts = transcript.split(stored.get("original_text") or "")
        rest = [part for part in parts if not _is_among(part, wordings)]
        if rest and rest != parts:
            messages = tuple(map(_message, rest))
            await self._retainer.retain([Document(name + _REST, project, messages, session=session_of(stored))])
        return rest != parts

    async def _invalidate(self, location: BankLocation, project: Project, document: str, whole: bool) -> list[str]:
        corrected = () if whole else await self._db.read(first_column, _CORRECTED, project.id)
        rows = [row for row in await self._facts.of_document(location, document) if row["id"] not in corrected]
        reason = "its turn was cancelled or undone" if whole else "a message of its turn was withdrawn"
        await self._facts.invalidate(location, rows, "aborted", reason)
        return [row["id"] for row in rows]


def _is_among(part: TranscriptPart, wordings: Collection[str]) -> bool:
    """A speaker's name may precede the text, and a subagent's task is framed as the agent's."""
    texts = (part.text, part.text.partition(": ")[2])
    return any(wording_digest(role, text) in wordings for role in (part.role or "", "user") for text in texts)


def _message(part: TranscriptPart) -> Message:
    return Message(part.text, "experience" if part.role == "assistant" else "world", part.time or now(), part.role)
