"""Measure a fit without a daemon: each history is asked through the ranking, the threads and the block's budget."""

from collections import defaultdict

from benchmarks.conversations import day_after
from recalld.config.settings import ContextSettings
from recalld.context.choice import compose
from recalld.context.sessions import AlreadyGiven
from recalld.language.acknowledgements import is_trivial
from recalld.memory.types import Query


class InProcess:
    """What `benchmarks.figures.count_haystack` asks, answered with some scorer's weights."""

    def __init__(self, searcher, project, haystack, scorer, budget="mid"):
        self._searcher, self._scorer, self._budget = searcher, scorer, budget
        self._where = project, day_after(haystack)
        self._given = defaultdict(AlreadyGiven)

    def search(self, query):
        return [match.memory.source.event for match in self._matches(Query(query, *self._where, budget=self._budget))]

    def block(self, prompt, session=None):
        query = Query(prompt, *self._where, limit=16, for_block=True, in_threads=True)
        already = self._given[session] if session else AlreadyGiven()
        block = compose(
            prompt, [] if is_trivial(prompt) else self._matches(query), {}, already, ContextSettings(), None
        )
        already.given |= block.given
        return block.text, [(one.memory.source.event, one.memory.text, one.shown) for one in block.matches]

    def _matches(self, query):
        return self._searcher.matches(self._searcher.candidates(query), self._scorer)
