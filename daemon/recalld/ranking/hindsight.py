"""Judge what a Hindsight server found. Its scores may reflect rank alone, so they cannot say that nothing fits."""

from collections.abc import Mapping

import numpy as np

from recalld.language.passages import passages
from recalld.language.terms import index_terms
from recalld.ranking.chores import are_both_chores, likeness_to_chores
from recalld.ranking.scorer import SCORER, Features
from recalld.search.encoder import Encoder, Floats
from recalld.search.vectors import closeness

HEAD = SCORER["inject.hindsight"]
"""Its score is the log-odds that a memory helps."""
MOST_ENCODED = 24
_FEWEST_TERMS = 3  # One word in common proves little, even if it is the whole prompt.


def best_passage(terms: Mapping[str, float], text: str) -> tuple[float, str]:
    """The largest share of the query's terms that one passage holds, and that passage. It stands for the text."""
    pieces = passages(text) or [text]
    held = [sum(terms.get(term, 0) for term in dict.fromkeys(index_terms(piece))) for piece in pieces]
    return max(held) / max(sum(terms.values()), _FEWEST_TERMS), pieces[held.index(max(held))]


def keyword_features(share: float | Floats) -> Features:
    """For a memory without a vector."""
    return {"prior": 1, "no_vector": 1, "keywords_alone": share}


def features(share: float | Floats, vector: Floats, asked: Floats, encoder: Encoder, for_block: bool) -> Features:
    """Of one memory or of several. A routine prompt needs more proof, and the same chore of old proves nothing."""
    chore = likeness_to_chores(asked, encoder) * for_block
    counts = ~are_both_chores(chore, likeness_to_chores(vector, encoder))
    return {
        "prior": 1,
        "keywords": share * counts,
        "meaning": closeness(vector @ asked, encoder.pretrained.related_cosine) * counts,
        "chore": np.minimum(chore / HEAD.bars["wholly_a_chore"], 1),
    }
