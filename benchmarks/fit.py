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
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.conversations import haystacks_in
from benchmarks.figures import means, show
from benchmarks.fitting import hindsight, lasting, recall, replacement, store, workspace
from benchmarks.fitting.solver import listwise, logistic
from benchmarks.workspace_abstention import corpora
from recalld.ranking.scorer import SCORER, WEIGHTS_FILE
from recalld.ranking.scoring import signal_of

HEADS = ("rank", "inject", "replaces", "lasting", "inject.hindsight", "inject.workspace")


@dataclass(frozen=True)
class LabelledSet:
    file: Path
    haystacks: list
    cases: list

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

    def write(self, file):
        file.write_text(json.dumps(self.entries, indent=2) + "\n")

    def head(self, name, sources, solver, signs, **options):
        """`sources` gives each set's origin and its examples. It is read only if the head is wanted."""
        by_source = [(origin, list(some)) for origin, some in (sources if name in self._wanted else ())]
        solve = partial(solver, signs=signs, **options)
        if not (examples := [example for _, some in by_source for example in some]):
            return
        projects = sorted({example.project for example in examples})
        if len(projects) < 2:
            raise SystemExit(f"The {name} head needs labels from two projects or more, so that one can be left out.")
        for project in projects:
            self._left_out[project][name] = solve([example for example in examples if example.project != project])
        self.entries[name] = {
            "fitted_on": [origin for origin, some in by_source if some],
            "set_by_hand": [feature for feature, sign in signs.items() if not isinstance(sign, str)],
            "weights": solve(examples),
            "bars": SCORER[name].bars,
        }
        scores = np.concatenate([np.atleast_1d(self.scorer(one.project)[name].score(one.features)) for one in examples])
        labels = np.concatenate([example.labels for example in examples])
        area = mannwhitneyu(scores[labels], scores[~labels]).statistic / labels.sum() / (~labels).sum()
        print(
            f"{name}: {len(projects)} projects, {labels.sum()} of {len(labels)} rows labelled, AUC {area:.3f}",
            flush=True,
        )


def fit_conversations(fit, sets, ranking_only, encoder):
    """The later heads learn from the scores of a `rank` head that has not seen the project, as it will be in use."""

    def each(chosen, *, case=lambda _case, _scorer: (), haystack=lambda _haystack: ()):
        for one in chosen:
            of_cases = (case(some, fit.scorer(some.project)) for some in one.cases)
            yield _origin(one.file.name, one.file.read_bytes()), chain(*of_cases, *map(haystack, one.haystacks))

    with_silence = [one for one in sets if one.asks(lambda question: not question["evidence"])]
    with_changes = [one for one in sets + ranking_only if one.asks(lambda question: question.get("stale"))]
    ranked = each(sets + ranking_only, case=lambda case, _scorer: recall.rank_examples(case))
    fit.head("rank", ranked, listwise, recall.RANK_SIGNS, penalty=0.3, among=5)
    fit.head("inject", each(with_silence, case=recall.inject_examples), logistic, recall.INJECT_SIGNS)
    pairs = each(with_changes, case=replacement.turn_examples)
    fit.head("replaces", pairs, logistic, replacement.SIGNS, penalty=0.03)
    found = each(with_silence, haystack=partial(hindsight.examples, encoder=encoder))
    fit.head("inject.hindsight", found, logistic, hindsight.SIGNS)


def fit_rules(fit, files):
    """Only wording is weighed, so this needs no store and no encoder."""
    sources = ((_origin(file.name, file.read_bytes()), lasting.examples_in(file)) for file in files)
    fit.head("lasting", sources, lasting.solve, lasting.SIGNS)


def fit_workspaces(fit, passages, encoder):
    """Corpora with the same files are one project."""
    searches = (
        (_origin(name, json.dumps(corpus).encode()), workspace.examples(min(corpus), corpus, encoder))
        for name, corpus in corpora(passages).items()
    )
    fit.head("inject.workspace", searches, logistic, workspace.SIGNS)


def _origin(name, content):
    return f"{name} sha256:{hashlib.sha256(content).hexdigest()[:12]}"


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

    for signal in dict.fromkeys(signal_of(name) for name in recall.RANK_SIGNS if name != "reranker.odds"):
        report(f"Without {signal}", sets, partial(without, signal), ["mid"])
    report("Without current", sets, fit.scorer, ["mid"], may_replace=lambda _link: False)


async def main(options):
    groups = [
        sorted(files, key=lambda file: file.name) for files in (options.files, options.ranking_only, options.held_out)
    ]
    fit = Fit(options.heads)
    fit_rules(fit, [*groups[0], *groups[1], *options.rule_prompts])
    if set(options.heads) == {"lasting"}:
        fit.write(options.output)
        return
    haystacks = {file: haystacks_in(file) for files in groups for file in files}
    async with store.holding([haystack for some in haystacks.values() for haystack in some]) as services:
        cases = {file: await recall.cases_in(some, services) for file, some in haystacks.items()}
        sets, ranking_only, held_out = ([LabelledSet(f, haystacks[f], cases[f]) for f in files] for files in groups)
        encoder = services.semantic.encoder
        fit_conversations(fit, sets, ranking_only, encoder)
        fit_workspaces(fit, options.passages, encoder)
        fit.write(options.output)
        report("With each project left out of its own fit", sets + ranking_only + held_out, fit.scorer)
        if options.ablate:
            ablate(fit, sets + ranking_only + held_out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    files = {"nargs": "+", "type": Path, "metavar": "FILE", "default": []}
    parser.add_argument("files", **files, help="sets to fit on")
    parser.add_argument("--ranking-only", **files, help="sets to fit only the rank, replaces and lasting heads on")
    parser.add_argument("--rule-prompts", **files, help="sets of labelled prompts to fit the lasting head on")
    parser.add_argument("--held-out", **files, help="sets to measure, and fit nothing on")
    parser.add_argument("--passages", type=Path, metavar="FILE", help="one more corpus for workspace search")
    parser.add_argument("--heads", nargs="+", default=HEADS, choices=HEADS)
    parser.add_argument("--output", type=Path, default=Path(str(WEIGHTS_FILE)))
    parser.add_argument("--ablate", action="store_true", help="also measure without each signal in turn")
    asyncio.run(main(parser.parse_args()))
