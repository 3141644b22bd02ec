"""Turn named features into scores. `python -m benchmarks.fit` writes the weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

Features = Mapping[str, Any]
"""By name, a number or an array with one for each candidate."""

WORTH_INJECTING = 0.5
"""The relevance at which a memory is as likely to help as not."""
MOST_THREADS = 3


@dataclass(frozen=True)
class Head:
    """One judgement: a weight for each of its features, and the bars that its scores are held against."""

    weights: Mapping[str, float]
    bars: Mapping[str, float] = field(default_factory=dict)

    def parts(self, features: Features) -> dict[str, Any]:
        """Each feature's part of the score. A feature that is left out counts as 0; an unknown one is an error."""
        return {name: self.weights[name] * values for name, values in features.items()}

    def score(self, features: Features) -> Any:
        return sum(self.parts(features).values())


Scorer = Mapping[str, Head]
"""The heads, by name."""

WEIGHTS_FILE = files(__package__) / "weights.json"
SCORER: Scorer = {
    name: Head(head["weights"], head.get("bars", {})) for name, head in json.loads(WEIGHTS_FILE.read_bytes()).items()
}
