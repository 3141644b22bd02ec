"""Fit the scorer's weights to labelled conversations and projects, and write them to ranking/weights.json.

A head is fitted on the files that have labels for it, and keeps its weights if none has. Bars are never changed.
Each project is measured with weights that were fitted without it. docs/benchmarks.md has the files' form.
"""

import argparse
import asyncio
import hashlib
import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.conversations import CHORES, haystacks_in, is_real, project_of, questions_of, sets_in, strangers_for
from benchmarks.figures import count_haystack, means, show
from benchmarks.fitting import common_terms, follow_ups, gate, lasting, notes, recall, replacement, store, workspace
from benchmarks.fitting.cases import cases_of
from benchmarks.fitting.left_out import InProcess
from benchmarks.fitting.solver import any_first, listwise, logistic
from benchmarks.repositories import LABELS, encyclopaedias_in, repositories_in
from recalld.ranking.scorer import SCORER, WEIGHTS_FILE
from recalld.ranking.scoring import signal_of
from recalld.ranking.workspace import FOUND, FOUND_BY_WORDS, RANK
from recalld.search import cache
from recalld.search.encoder import Encoder
from recalld.search.models import GRANITE

HEADS = (
    *("common_terms", "rank", *gate.HEADS, "replaces", "follows", "corrects"),
    *("lasting", "relevance.notes", *workspace.SIGNS),
)
_STRANGERS, _CHORES = 50, 20


@dataclass(frozen=True)
class LabelledSet:
    file: Path
    haystacks: list
    cases: list
    """Of its own questions."""
    gate_cases: list
    """Of chores and of other projects' questions, and of its own in smaller and larger stores."""

    @property
    def origin(self):
        return _origin(self.file.name, self.file.read_bytes())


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
        file.write_text(json.dumps(self.entries, indent=2, ensure_ascii=False) + "\n", "utf-8")

    def common_terms(self, sets):
        """One model wrote all the projects of a written set, so they count as one."""
        users, origins = defaultdict(list), [one.origin for one in sets]
        for one in sets if "common_terms" in self._wanted else ():
            for haystack in one.haystacks:
                users[project_of(haystack) if "source" in haystack else one.file.name].append(haystack)
        vocabularies = {user: common_terms.terms_in(haystacks) for user, haystacks in users.items()}
        for user, haystacks in users.items():
            without = common_terms.solve([terms for other, terms in vocabularies.items() if other != user])
            for haystack in haystacks:
                self._left_out[project_of(haystack)]["common_terms"] = without
        if users:
            self.entries["common_terms"] = {"fitted_on": origins, "weights": common_terms.solve(vocabularies.values())}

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


def fit_conversations(fit, sets, turn_labels, encoder):
    """The later heads learn from the scores of a `rank` head that has not seen the project, as it will be in use."""

    def by_case(chosen, examples):
        for one in chosen:
            yield one.origin, chain.from_iterable(examples(case, fit.scorer(case.project)) for case in one.cases)

    def by_haystack(chosen, examples):
        for one in chosen:
            yield one.origin, chain.from_iterable(examples(h, fit.scorer(project_of(h))) for h in one.haystacks)

    with_silence = [one for one in sets if any(map(_has_silence, one.haystacks))]
    with_changes = [one for one in sets if any(case.question.get("stale") for case in one.cases)]
    written = [one for one in with_silence if not any(map(is_real, one.haystacks))]
    fit.common_terms(with_silence)
    ranked = by_case(sets, lambda case, _scorer: recall.rank_examples(case))
    fit.head("rank", ranked, listwise, recall.RANK_SIGNS, penalty=0.3, among=5)
    fit_gate(fit, with_silence)
    fit.head("replaces", by_case(with_changes, replacement.turn_examples), logistic, replacement.SIGNS, penalty=0.03)
    follows = by_haystack(sets, lambda haystack, scorer: follow_ups.follows_examples(haystack, turn_labels, scorer))
    fit.head("follows", follows, logistic, follow_ups.FOLLOWS_SIGNS, penalty=0.5)
    corrects = by_haystack(sets, lambda haystack, scorer: follow_ups.corrects_examples(haystack, turn_labels, scorer))
    fit.head("corrects", corrects, logistic, follow_ups.CORRECTS_SIGNS, penalty=0.5)
    nearest = by_haystack(written, lambda haystack, _scorer: notes.examples(haystack, encoder))
    fit.head("relevance.notes", nearest, logistic, notes.SIGNS)


def fit_gate(fit, sets):
    examples = {name: defaultdict(list) for name in gate.HEADS}
    for one in sets:
        own, origin = [*one.cases, *one.gate_cases], one.origin
        on_a_server = [case.on_a_server for case in own if case.on_a_server]
        for case in (*own, *on_a_server, *map(gate.without_vectors, on_a_server)):
            for name, example in gate.examples(case, fit.scorer(case.project)):
                examples[name][origin].append(example)
    for name in gate.HEADS:
        fit.head(name, examples[name].items(), logistic, gate.SIGNS)


def fit_rules(fit, files):
    """Only wording is weighed, so this needs no store and no encoder."""
    sources = ((_origin(file.name, file.read_bytes()), lasting.examples_in(file)) for file in files)
    fit.head("lasting", sources, lasting.solve, lasting.SIGNS)


def fit_workspaces(fit, repositories):
    encoder = Encoder(GRANITE, cache.folder_of(GRANITE))
    asked = [(one, list(workspace.searches(one, encoder))) for one in repositories]

    def sources(examples):
        for one, searches in asked:
            yield _origin(one.name, one.labels.read_bytes()), examples(searches, fit.scorer(one.name))

    ranked = sources(lambda searches, _scorer: workspace.rank_examples(searches))
    fit.head(RANK, ranked, any_first, workspace.SIGNS[RANK])
    for name, vectors in ((FOUND, 1), (FOUND_BY_WORDS, 0)):
        found = sources(partial(workspace.found_examples, vectors=vectors))
        fit.head(name, found, logistic, workspace.SIGNS[name], penalty=0.03)
    print("With each project left out of its own fit")
    workspace.report([search for _, searches in asked for search in searches], fit.scorer)


def _origin(name, content):
    return f"{name} sha256:{hashlib.sha256(content).hexdigest()[:12]}"


def _has_silence(haystack):
    return not all(question["evidence"] for question in haystack["questions"])


async def labelled_set(file, haystacks, everything, merged, services):
    cases, more = [], []
    for haystack in haystacks:
        kind, judged = "real" if is_real(haystack) else "written", _has_silence(haystack)
        cases += await cases_of(haystack, questions_of(haystack), kind, services, on_a_server=judged)
        strangers = strangers_for(haystack, everything, _STRANGERS) if is_real(haystack) else []
        unhelped = [*strangers, *random.Random(haystack["id"]).sample(CHORES, _CHORES)]
        more += await cases_of(haystack, unhelped if judged else [], kind, services, on_a_server=True)
        for young in gate.young_stores(haystack) if judged else ():
            more += await cases_of(young, young["questions"], "young", services, on_a_server=True)
        if is_real(haystack):
            more += await cases_of(haystack, questions_of(haystack), "merged", services, held_in=merged)
    return LabelledSet(file, haystacks, cases, more)


async def report(title, files, scorer_for, services, budgets=("low", "mid")):
    print(title)
    for name, haystacks in sorted(sets_in(files).items()):
        for budget in budgets:
            counts = defaultdict(list)
            for haystack in haystacks:
                project, scorer = (
                    await services.projects.resolve(None, haystack["id"]),
                    scorer_for(project_of(haystack)),
                )
                asker = InProcess(services.backend.searcher, project, haystack, scorer, budget)
                count_haystack(counts, asker, haystack, haystacks, blocks=budget == "mid")
            show(f"  {name} {budget}", means(counts))


async def ablate(fit, files, services):
    def without(signal, project):
        scorer = fit.scorer(project)
        weights = {name: weight * (signal_of(name) != signal) for name, weight in scorer["rank"].weights.items()}
        return scorer | {"rank": replace(scorer["rank"], weights=weights)}

    for signal in dict.fromkeys(signal_of(name) for name in recall.RANK_SIGNS if name != "reranker.odds"):
        await report(f"Without {signal}", files, partial(without, signal), services, ["mid"])


async def main(options):
    files, fit = sorted(options.files, key=lambda file: file.name), Fit(options.heads)
    fit_rules(fit, [*files, *options.rule_prompts])
    if options.projects:
        passages = encyclopaedias_in(options.passages) if options.passages else ()
        fit_workspaces(fit, [*repositories_in(options.projects, options.project_labels), *passages])
    if not files or set(options.heads) == {"lasting"}:
        fit.write(options.output)
        return
    haystacks = {file: haystacks_in(file) for file in files}
    own = [haystack for some in haystacks.values() for haystack in some]
    merged = gate.merged_store(list(filter(is_real, own)))
    young = [young for haystack in filter(_has_silence, own) for young in gate.young_stores(haystack)]
    async with store.holding([*own, *young, merged, *chain(*map(haystacks_in, options.held_out))]) as services:
        sets = [await labelled_set(file, some, own, merged, services) for file, some in haystacks.items()]
        fit_conversations(fit, sets, follow_ups.labels_in(options.turn_labels), services.semantic.encoder)
        fit.write(options.output)
        await report("With each project left out of its own fit", [*files, *options.held_out], fit.scorer, services)
        if options.ablate:
            await ablate(fit, [*files, *options.held_out], services)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    files = {"nargs": "+", "type": Path, "metavar": "FILE", "default": []}
    parser.add_argument("files", **files | {"nargs": "*"}, help="sets to fit on")
    parser.add_argument("--turn-labels", type=Path, metavar="FILE", help="which prompts of the sets are follow-ups")
    parser.add_argument("--rule-prompts", **files, help="sets of labelled prompts to fit the lasting head on")
    parser.add_argument("--held-out", **files, help="sets to measure, and fit nothing on")
    parser.add_argument("--projects", type=Path, metavar="FOLDER", help="source trees, to fit workspace search on")
    parser.add_argument("--project-labels", type=Path, default=LABELS, metavar="FOLDER", help="the questions on them")
    parser.add_argument("--passages", type=Path, metavar="FILE", help="one more corpus, beside the projects")
    parser.add_argument("--heads", nargs="+", default=HEADS, choices=HEADS)
    parser.add_argument("--output", type=Path, default=Path(str(WEIGHTS_FILE)))
    parser.add_argument("--ablate", action="store_true", help="also measure without each signal in turn")
    asyncio.run(main(parser.parse_args()))
