"""Order pages for a query by the `rank.pages` head, whose features are shares of the query's words."""

from collections.abc import Sequence

from recalld.language.terms import index_terms, query_terms
from recalld.memory.summaries import Summary
from recalld.ranking.scorer import SCORER


def best_pages(pages: Sequence[Summary], query: str) -> list[Summary]:
    head, wanted, scored = SCORER["rank.pages"], query_terms(query), []

    def share(*texts: str) -> float:
        return sum(wanted.get(term, 0) for term in set(index_terms(" ".join(texts)))) / (sum(wanted.values()) or 1)

    for page in pages:
        name, lines = page.recipe.name, (line.text for line in page.content.lines)
        if (found := share(name, page.folder, page.recipe.source_query, *lines)) >= head.bars["enough"]:
            scored.append((head.score({"anywhere": found, "in_the_name": share(name)}), page))
    return [page for _score, page in sorted(scored, key=lambda pair: -pair[0])]
