"""Fit the scorer's weights to labelled conversations, and write them to ranking/weights.json.

A head is fitted on the files that have labels for it, and keeps its weights if none has. Bars are never changed.
Each project is measured with weights that were fitted without it. docs/benchmarks.md has the files' form.
"""

import argparse
import asyncio
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.conversations import haystacks_in
from benchmarks.figures import means, show
from benchmarks.fitting import lasting, recall, replacement, store
from benchmarks.fitting.solver import listwise, logistic
from recalld.ranking.features import signal_of
from recalld.ranking.scorer import SCORER, WEIGHTS_FILE

HEADS = ("rank", "inject", "replaces", "lasting")


@dataclass(frozen=True)
class LabelledSet:
    file: Path
    haystacks: list
    cases: list

    @property
    def origin(self):
        return {"file": self.file.name, "sha256": hashlib.sha256(self.file.read_bytes()).hexdigest()[:16]}

    def asks(self, test):
        return any(test(question) for haystack in self.haystacks for question in haystack["questions"])


class Fit:
    """The heads that have been fitted so far: on everything, and without each project."""

    def __init__(self, wanted):
        self.entries = json.loads(WEIGHTS_FILE.read_bytes())
        self._wanted = wanted
        self._left_out = defaultdict(dict)

    def scorer(self, project=None):
        """One that has not seen the project."""
        weights = {name: entry["weights"] for name, entry in self.entries.items()} | self._left_out[project]
        return {name: replace(head, weights=weights[name]) for name, head in SCORER.items()}

    def head(self, name, solve, sources, examples_of):
        """`sources` each have an `origin`, which is recorded if they give examples."""
        by_source = [(source, list(examples_of(source))) for source in sources if name in self._wanted]
        if not (examples := [example for _, some in by_source for example in some]):
            return
        projects = sorted({example.project for example in examples})
        if len(projects) < 2:
            raise SystemExit(f"The {name} head needs labels from two projects or more, so that one can be left out.")
        for project in projects:
            self._left_out[project][name] = solve([example for example in examples if example.project != project])
        signs = solve.keywords["signs"]
        self.entries[name] = {
            "fitted_on": [source.origin for source, some in by_source if some],
            "set_by_hand": [feature for feature, sign in signs.items() if not isinstance(sign, str)],
            "weights": solve(examples),
            "bars": SCORER[name].bars,
        }
        scores = np.concatenate([self.scorer(one.project)[name].score(one.features) for one in examples])
        labels = np.concatenate([example.labels for example in examples])
        area = mannwhitneyu(scores[labels], scores[~labels]).statistic / labels.sum() / (~labels).sum()
        print(
            f"{name}: {len(projects)} projects, {labels.sum()} of {len(labels)} rows labelled, AUC {area:.3f}",
            flush=True,
        )


def fit_all(fit, sets, ranking_only):
    """The later heads learn from the scores of a `rank` head that has not seen the project, as it will be in use."""

    def by_case(examples_of):
        return lambda one: (example for case in one.cases for example in examples_of(case, fit.scorer(case.project)))

    def replacements(one):
        yield from by_case(replacement.turn_examples)(one)
        yield from (example for haystack in one.haystacks for example in replacement.claim_examples(haystack))

    solve = partial(listwise, signs=recall.RANK_SIGNS, penalty=0.3, among=5)
    fit.head("rank", solve, sets + ranking_only, lambda one: (e for c in one.cases for e in recall.rank_examples(c)))
    with_silence = [one for one in sets if one.asks(lambda question: not question["evidence"])]
    fit.head("inject", partial(logistic, signs=recall.INJECT_SIGNS), with_silence, by_case(recall.inject_examples))
    with_changes = [one for one in sets + ranking_only if one.asks(lambda question: question.get("stale"))]
    fit.head("replaces", partial(logistic, signs=replacement.SIGNS, penalty=0.03), with_changes, replacements)
    solve = partial(logistic, signs=lasting.SIGNS, prior=SCORER["lasting"].weights)
    fit.head("lasting", solve, sets, lambda one: (e for haystack in one.haystacks for e in lasting.examples(haystack)))


def report(title, sets, scorer_for, budgets=("low", "mid"), **ranking):
    """Files of one project each are counted together, under their folder."""
    counts = defaultdict(lambda: defaultdict(list))
    for one in sets:
        name = one.file.name if len(one.haystacks) > 1 else f"{one.file.parent.name}/"
        for case in (case for case in one.cases if case.found.query.budget in budgets):
            recall.count(counts[name, case.found.query.budget], case, scorer_for(case.project), **ranking)
    print(title)
    for (name, budget), figures in sorted(counts.items()):
        show(f"  {name} {budget}", means(figures))


def ablate(fit, sets):
    def without(signal, project):
        scorer = fit.scorer(project)
        weights = {name: weight * (signal_of(name) != signal) for name, weight in scorer["rank"].weights.items()}
        return scorer | {"rank": replace(scorer["rank"], weights=weights)}

    for signal in dict.fromkeys(map(signal_of, recall.RANK_SIGNS)):
        report(f"Without {signal}", sets, partial(without, signal), ["mid"])
    report("Without current", sets, fit.scorer, ["mid"], may_replace=lambda _link: False)


async def main(options):
    groups = [
        sorted(files, key=lambda file: file.name) for files in (options.files, options.ranking_only, options.held_out)
    ]
    haystacks = {file: haystacks_in(file) for files in groups for file in files}
    async with store.holding([haystack for some in haystacks.values() for haystack in some]) as services:
        cases = {file: await recall.cases_in(some, services) for file, some in haystacks.items()}
        sets, ranking_only, held_out = ([LabelledSet(f, haystacks[f], cases[f]) for f in files] for files in groups)
        fit_all(fit := Fit(options.heads), sets, ranking_only)
        options.output.write_text(json.dumps(fit.entries, indent=2) + "\n")
        report("With each project left out of its own fit", sets + ranking_only + held_out, fit.scorer)
        if options.ablate:
            ablate(fit, sets + ranking_only + held_out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    files = {"nargs": "+", "type": Path, "metavar": "FILE", "default": []}
    parser.add_argument("files", **files, help="sets to fit on")
    parser.add_argument("--ranking-only", **files, help="sets to fit only the rank and replaces heads on")
    parser.add_argument("--held-out", **files, help="sets to measure, and fit nothing on")
    parser.add_argument("--heads", nargs="+", default=HEADS, choices=HEADS)
    parser.add_argument("--output", type=Path, default=Path(str(WEIGHTS_FILE)))
    parser.add_argument("--ablate", action="store_true", help="also measure without each signal in turn")
    asyncio.run(main(parser.parse_args()))
