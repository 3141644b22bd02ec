"""Invented traffic, and readings of a daemon process, for the benchmarks of speed and load."""

import os
import random
import statistics
import time
from pathlib import Path

from benchmarks.conversations import haystacks_in
from recalld.language.passages import sentences

_HAYSTACKS = [
    haystack
    for name in ("coding-training", "coding-tuning", "coding")
    for haystack in haystacks_in(Path(__file__).with_name("data") / f"{name}.json")
]
QUERIES = [question["query"] for haystack in _HAYSTACKS for question in haystack["questions"]]
_SENTENCES = [
    sentence
    for haystack in _HAYSTACKS
    for session in haystack["sessions"]
    for message in session["messages"]
    for sentence in sentences(message["text"])
    if len(sentence.encode()) < 200
]
_WORDS = [word for sentence in _SENTENCES for word in sentence.split() if word.isalpha() and len(word) < 12]


def messages(seed):
    """Two sentences of the coding sets each, with words mixed in so that no two are the same."""
    rng = random.Random(seed)
    while True:
        words = " ".join(rng.sample(_SENTENCES, 2)).split()
        for word in rng.sample(_WORDS, 3):
            words.insert(rng.randrange(len(words)), word)
        yield " ".join(words)


def milliseconds(call, *arguments, **fields):
    began = time.perf_counter()
    call(*arguments, **fields)
    return (time.perf_counter() - began) * 1000


def p50_p95(times):
    cuts = statistics.quantiles(times, n=20)
    return round(cuts[9], 1), round(cuts[18], 1)


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 2**20


def open_files(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
