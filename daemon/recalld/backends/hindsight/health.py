"""Keep an eye on the server, so that status can answer at once even when the server does not."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from recalld.backends.hindsight.client import BANKS, replies_of_any_shape, route
from recalld.backends.hindsight.models import ServerModels
from recalld.backends.hindsight.part import ServerAccess, ServerPart
from recalld.errors import RecalldError, TryLater
from recalld.health import Finding

_ROUND_SECONDS = 30
_ROUND_SECONDS_IN_TROUBLE = 2
_PATIENCE_SECONDS = 1
_ALIKE = 0.8
_REMEDIES = {
    "hindsight_forbidden": "Check `hindsight.api_key`, and what the server allows it.",
    "hindsight_not_understood": "Check `hindsight.url`, and the server's version. Turns are kept until then.",
    "hindsight_unauthorized": "Set `hindsight.api_key` to the server's key. Turns are kept until then.",
    "hindsight_unreachable": "Start the server, or correct `hindsight.url`. Turns are kept until then.",
}


class HealthPoll(ServerPart):
    """A regular look at the server's banks, and the findings of the last one."""

    def __init__(self, access: ServerAccess, models: ServerModels) -> None:
        super().__init__(access)
        self._models = models
        self._asked = asyncio.Event()
        self._done = asyncio.Event()
        self._found: list[Finding] = []
        self._failure: RecalldError | None = None
        self._slow = False
        self._memories: int | None = None

    async def count(self) -> int:
        """Of the memories, as of the last `findings`, which status asks for first, or of the last half minute."""
        if self._memories is None or self._client.outage:
            raise TryLater("Hindsight has not said how many memories it holds.")
        return self._memories

    async def run(self) -> None:
        while True:
            self._asked.clear()
            done, self._done = self._done, asyncio.Event()
            try:
                with replies_of_any_shape():
                    await self._look()
                self._failure = None
            except RecalldError as error:
                self._failure = error
            self._slow = False
            done.set()
            await self._rest()

    async def _freshen(self) -> None:
        """Wait for a new round, but not for long, and not again while one is known to drag on."""
        self._asked.set()
        if not self._slow:
            try:
                await asyncio.wait_for(self._done.wait(), _PATIENCE_SECONDS)
            except TimeoutError:
                self._slow = True

    async def findings(self) -> list[Finding]:
        await self._freshen()
        findings = list(self._found)
        if failure := self._client.outage or self._failure:
            findings.append(Finding(failure.code, str(failure), _REMEDIES.get(failure.code, "See the server's log.")))
        elif self._slow:
            message = "Hindsight is slow to answer, so these counts may be old."
            findings.append(Finding("hindsight_slow", message, "If it lasts, see the server's log.", problem=False))
        if self._client.ignored:
            message = f"Hindsight ignored these fields: {', '.join(sorted(self._client.ignored))}."
            findings.append(Finding("hindsight_too_old", message, "Upgrade it to 1.1, and run `recalld restart`."))
        if self._client.settings.scoping == "global":
            message = "`hindsight.scoping` is `global`, so every project sees the memories of every other."
            findings.append(Finding("no_isolation", message, "To part them, use `per-project-tagged`.", problem=False))
        return findings

    async def _rest(self) -> None:
        """Prompts leave a failing server alone, so it falls to the health poll to notice that it is back."""
        for _ in range(_ROUND_SECONDS // _ROUND_SECONDS_IN_TROUBLE):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _ROUND_SECONDS_IN_TROUBLE)
            if self._asked.is_set() or self._client.outage:
                return

    async def _look(self) -> None:
        sizes = {row["bank_id"]: row["fact_count"] async for row in self._client.rows(BANKS, "banks", page=1000)}
        base = self._banks.base
        if base not in sizes:  # It may be an alias, which the list does not show.
            base = (await self._client.find(route(base, "config"))).get("bank_id", base)
        self._memories = sum(size for bank, size in sizes.items() if bank == base or self._banks.owns(bank))
        found = [] if self._memories else list(_doubts(base, sizes, whole=True))
        if self._client.settings.scoping == "per-project":
            empty = [one.bank for one in await self._banks.known() if one.label and not sizes.get(one.bank)]
            found += [doubt for bank in empty for doubt in _doubts(bank, sizes, whole=False)]
        self._found = found + await self._models.findings()


def _doubts(bank: str, sizes: Mapping[str, int], *, whole: bool) -> Iterator[Finding]:
    """A new project's bank is empty as a matter of course, and like its neighbours' in name."""
    alike = _alike if whole else lambda one, other: _letters(one) == _letters(other)
    similar = [other for other, size in sizes.items() if size and alike(bank, other)]
    state = "is empty" if bank in sizes else "does not exist"
    remedy = "If your memories are elsewhere, check `hindsight.bank_id`, `bank_id_prefix` and `scoping`."
    if similar:
        names = ", ".join(f"{other!r} ({sizes[other]} memories)" for other in similar[:3])
        yield Finding("bank_looks_wrong", f"The bank {bank!r} {state}, beside {names}.", remedy, problem=False)
    elif whole and bank not in sizes:
        yield Finding("bank_missing", f"The bank {bank!r} {state}; the first write makes it.", remedy, problem=False)


def _alike(one: str, other: str) -> bool:
    one, other = _letters(one), _letters(other)
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
