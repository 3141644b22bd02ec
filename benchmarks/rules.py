"""Measure which prompts are read as lasting rules, on labelled histories and on sets of labelled prompts.

Histories are measured with the shipped weights, and again with each project left out of a fit on the files given.
No daemon runs, so no rule is withdrawn, and `standing bytes` counts the quotes without the block around them.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.conversations import haystacks_in, project_of
from benchmarks.figures import means, show
from benchmarks.fitting import lasting
from recalld.ranking.lasting import HEAD, probably_holds_a_rule, rules_in, says_the_same, with_repeats

_SUGGESTIONS = 10


@dataclass
class Heard:
    """A rule by its best wording, and the sessions that said it."""

    reading: object
    message: str
    sessions: set

    @property
    def score(self):
        return with_repeats(self.reading.score, len(self.sessions))


def heard_in(prompts, head):
    readings = [(one, message, session) for session, message, text in prompts for one in rules_in(text, head=head)]
    heard = []
    for reading, message, session in sorted(readings, key=lambda row: (not row[0].stands, -row[0].score)):
        if same := next((one for one in heard if says_the_same(one.reading.quote, reading.quote)), None):
            same.sessions.add(session)
        else:
            heard.append(Heard(reading, message, {session}))
    return sorted(heard, key=lambda one: -one.score)


def count_history(counts, haystack, head):
    stated, arguable = {one for rule in haystack["rules"] for one in rule["evidence"]}, set(haystack["arguable"])
    prompts = [
        (session["id"], message["id"], message["text"])
        for session in haystack["sessions"]
        for message in session["messages"]
        if message["role"] == "user"
    ]
    heard = heard_in(prompts, head)
    standing = [one for one in heard if one.reading.stands]
    suggested = [one for one in heard if not one.reading.stands and one.score >= head.bars["suggest"]][:_SUGGESTIONS]
    counts["wrong rules"].append(sum(one.message not in stated | arguable for one in standing))
    counts["standing bytes"].append(sum(len(one.reading.quote.encode()) for one in standing))
    counts["suggestions"].append(len(suggested))
    for rule in haystack["rules"]:
        counts["rules standing"].append(any(one.message in rule["evidence"] for one in standing))
        counts["rules offered"].append(any(one.message in rule["evidence"] for one in standing + suggested))
    for _, message, text in prompts:
        if message in stated or message not in arguable:
            hinted = probably_holds_a_rule(text, head=head)
            counts["hinted rules" if message in stated else "hinted others"].append(hinted)


def count_prompt(counts, prompt):
    """`plain` is a rule that should stand, `rule` one that should at least be suggested, and `none` is no rule."""
    readings, label = rules_in(prompt["text"]), prompt["label"]
    standing = [reading for reading in readings if reading.stands]
    counts[f"{label}: stands"].append(bool(standing))
    counts[f"{label}: offered"].append(any(one.stands or one.score >= HEAD.bars["suggest"] for one in readings))
    counts[f"{label}: hinted"].append(probably_holds_a_rule(prompt["text"]))
    if standing and label != "none":
        reach = "global as said" if prompt.get("everywhere") else "global unsaid"
        counts[reach].append(any(reading.everywhere for reading in standing))
        if prompt.get("scope"):
            counts["scope kept"].append(any(prompt["scope"] in reading.quote for reading in standing))


def main(files, held_out):
    histories = [one for file in files if lasting.prompts_in(file) is None for one in haystacks_in(file)]
    examples = [example for file in files for example in lasting.examples_in(file)]
    shipped, left_out = defaultdict(list), defaultdict(list)
    for haystack in (one for one in histories if "rules" in one):
        others = [example for example in examples if example.project != project_of(haystack)]
        count_history(shipped, haystack, HEAD)
        if others:
            count_history(left_out, haystack, replace(HEAD, weights=lasting.solve(others, lasting.SIGNS)))
    for title, counts in (("histories", shipped), ("histories, each project left out", left_out)):
        if counts:
            show(title, means(counts))
    for file in files + held_out:
        counts = defaultdict(list)
        for prompt in lasting.prompts_in(file) or ():
            count_prompt(counts, prompt)
        if counts:
            show(file.name, means(counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    paths = {"type": Path, "metavar": "FILE", "default": []}
    parser.add_argument("files", nargs="*", **paths, help="histories and sets of prompts that the head is fitted on")
    parser.add_argument("--held-out", nargs="+", **paths, help="sets of prompts to measure, and fit nothing on")
    options = parser.parse_args()
    main(options.files, options.held_out)
