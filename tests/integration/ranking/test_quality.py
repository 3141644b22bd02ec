"""Floors on the two sets that no weight is fitted on. docs/benchmarks.md has the present figures."""

import pytest

from benchmarks.conversations import DATA, haystacks_in
from benchmarks.quality import load, measure

# Each lies a few prompts under its figure, since the encoder's arithmetic differs a little between processors.
FLOORS = {
    "coding-validation.json": {
        "low": {"recall@10": 0.68, "hit@5": 0.63, "current first": 0.71},
        "mid": {
            "recall@10": 0.89,
            "hit@5": 0.83,
            "current first": 0.78,
            "answered": 0.63,
            "silent": 0.87,
            "silent on chores": 0.95,
        },
    },
    "coding-implied-validation.json": {
        "low": {"recall@10": 0.64, "hit@5": 0.58, "current first": 0.29},
        "mid": {
            "recall@10": 0.855,
            "hit@5": 0.805,
            "current first": 0.44,
            "answered": 0.59,
            "silent": 0.95,
            "silent on chores": 0.94,
        },
    },
}


@pytest.mark.parametrize("name", FLOORS)
def test_recall_and_silence_keep_above_their_floors(semantic_daemon, name):
    haystacks = haystacks_in(DATA / name)
    load(semantic_daemon, haystacks)
    short = {}
    for budget, floors in FLOORS[name].items():
        figures = measure(semantic_daemon, haystacks, budget)
        short |= {f"{budget} {key}": (figures[key], floor) for key, floor in floors.items() if figures[key] < floor}
    assert not short
