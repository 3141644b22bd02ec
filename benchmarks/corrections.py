"""How often a correction misses a text that restates the old value, and how often it takes one that does not.

The cases are model-labelled. The rules were written against `tuning`; `held-out` was written afterwards.
"""

import json
import sys
from pathlib import Path

from recalld.language.restatement import Outdated, Text

DATA = Path(__file__).with_name("data")


def judged(name):
    """Each text, with whether it should go and its verdict."""
    for case in json.loads((DATA / f"corrections-{name}.json").read_bytes()):
        outdated = Outdated(case["old"], case["new"], case.get("question"))
        for label in ("go", "stay"):
            yield from ((text, label, outdated.verdict(Text(text))) for text in case[label])


if __name__ == "__main__":
    for name in ("tuning", "held-out"):
        results = list(judged(name))
        go, stay = ([verdict for _, label, verdict in results if label == wanted] for wanted in ("go", "stay"))
        print(
            f"{name}: of {len(go)} restatements, {go.count(None) + go.count('perhaps')} were missed "
            f"({go.count('perhaps')} of them named as doubtful); of {len(stay)} bystanders, {stay.count('only')} "
            f"were withheld and {stay.count('partly')} marked"
        )
        for text, label, verdict in results if "--errors" in sys.argv else ():
            if (label == "go") != (verdict in ("only", "partly")):
                print(f"  should {label}, but is {verdict}: {text}")
