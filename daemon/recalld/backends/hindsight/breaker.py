"""Keep prompts from waiting, one after another, for a server that takes requests but does not answer them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from recalld.backends.hindsight.client import ServerClient, ServerUnavailable, replies_of_any_shape
from recalld.config.settings import LiveSettings
from recalld.errors import RecalldError, TryLater
from recalld.health import Finding

DEADLINE_MS = 8000
_CODE = "hindsight_fails_prompts"
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15

Trial = Callable[[], Awaitable[object]]


class PromptBreaker:
    """A circuit breaker for prompts. A server with a stuck embedder still lists banks, so it tries a like request."""

    def __init__(self, client: ServerClient, settings: LiveSettings) -> None:
        self._client = client
        self._settings = settings
        self._troubled = asyncio.Event()
        self._trials: dict[str, Trial] = {}
        self._causes: dict[str, str] = {}
        self._hanging: set[str] = set()

    @contextmanager
    def asking(self, what: str, trial: Trial) -> Iterator[None]:
        """Around a request that a prompt waits for. If it hangs or fails, `trial` is repeated until it does neither."""
        if outage := self._client.outage:
            raise ServerUnavailable(str(outage), code=outage.code)
        if what in self._hanging:
            raise TryLater(self._causes[what], code=_CODE)
        started = time.monotonic()
        try:
            yield
        except (asyncio.CancelledError, RecalldError) as error:
            waited = time.monotonic() - started
            # A caller that gives up much sooner than it may says nothing about the server.
            if isinstance(error, RecalldError) or waited > self._seconds / 2:
                self._note(what, error, waited)
                self._trials[what] = trial
                self._troubled.set()
            raise

    async def run(self) -> None:
        while True:
            await self._troubled.wait()
            pause = _FIRST_PAUSE_SECONDS
            while self._trials:
                await asyncio.gather(*map(self._try, list(self._trials)))
                if self._trials:
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
            self._troubled.clear()

    def findings(self) -> list[Finding]:
        remedy = "See the server's log. recalld keeps trying. If the server is merely slow, lower `hindsight.budget`."
        causes = [] if self._client.outage else self._causes.items()
        return [Finding(_CODE, f"Prompts go without {what}. {cause}", remedy) for what, cause in causes]

    @property
    def _seconds(self) -> float:
        return (self._settings.now.context.deadline_ms or DEADLINE_MS) / 1000

    async def _try(self, what: str) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                with replies_of_any_shape():
                    await self._trials[what]()
        except ServerUnavailable:
            pass  # The health poll reports an outage, and notices its end.
        except (TimeoutError, RecalldError) as error:
            self._note(what, error, self._seconds)
            return
        del self._trials[what]
        self._causes.pop(what, None)
        self._hanging.discard(what)

    def _note(self, what: str, error: BaseException, waited: float) -> None:
        if isinstance(error, ServerUnavailable):
            return
        if isinstance(error, RecalldError):
            self._causes[what] = str(error)
            self._hanging.discard(what)
        else:
            self._causes[what] = f"Hindsight gave no answer in {waited:.1f} s, so they no longer wait for it."
            self._hanging.add(what)
