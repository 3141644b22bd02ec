"""Choose which waiting files to index first, when a search cannot wait for all of them."""

from collections.abc import Mapping

import numpy as np

from recalld.kb.survey import FileText
from recalld.language.rarity import rarity

_MOST_TERMS = 24


def likeliest_first(waiting: Mapping[str, FileText], terms: Mapping[str, float]) -> list[str]:
    """BM25 over raw substrings: rough, but it reads every file in a small part of the time that indexing takes."""
    chosen = sorted(terms, key=lambda term: (-terms[term], -len(term)))[:_MOST_TERMS]
    needles = [term.removesuffix("i") if len(term) > 3 else term for term in chosen]  # The stem of "retry" is "retri".
    texts = (f"{path}\n{file.text}".lower() for path, file in waiting.items())
    counts = np.array([[text.count(needle) for needle in needles] for text in texts], np.float32)
    sizes = np.array([len(file.text) + 1 for file in waiting.values()])
    rarities = [rarity(held, len(sizes)) for held in np.count_nonzero(counts, axis=0)]
    damping = 0.3 + 0.9 * sizes / sizes.mean()
    scores = counts / (counts + damping[:, None]) @ (np.array([terms[term] for term in chosen]) * rarities)
    paths = list(waiting)
    return [paths[at] for at in np.argsort(-scores, kind="stable")]
