"""The projects that have labelled questions for workspace search, and the figures that answers to them earn."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.conversations import DATA
from recalld.kb.survey import survey
from recalld.kb.walk import Walker

LABELS = DATA / "workspaces"
PASSAGES = 6


@dataclass(frozen=True)
class Repository:
    name: str
    root: Path | None
    labels: Path
    texts: dict
    """By path."""
    questions: list
    """Each has a `kind`, a `query`, the `paths` that answer it, and for a name the `lines` that define it."""


def repositories_in(folder, labels=LABELS):
    """Each project is unpacked in the folder as NAME_VERSION."""
    found = []
    for file in sorted(labels.glob("*.json")):
        labelled = json.loads(file.read_bytes())
        if not (root := folder / f"{labelled['project']}_{labelled['version']}").is_dir():
            raise SystemExit(f"{root} is missing. docs/benchmarks.md says where the projects come from.")
        files = survey(root, Walker(root, []).walk(), {}, {}).changed
        texts = {path: files[path].text for path in sorted(files)}
        found.append(Repository(root.name, root, file, texts, labelled["questions"]))
    return found


def encyclopaedias_in(file):
    """From {"passages": [{"title", "text", "queries"}]}, with a quarter of the passages left out.

    Each half of the questions counts as a project, so that one half can be measured with a fit on the other.
    """
    passages = list(enumerate(json.loads(file.read_bytes())["passages"]))
    texts = {f"{at}.md": f"# {one['title']}\n\n{one['text']}" for at, one in passages if at // 2 % 4}
    for half in (0, 1):
        asked = [(query, f"{at}.md") for at, one in passages[half::2] for query in one["queries"]]
        questions = [
            {"kind": "fact" if path in texts else "absent", "query": query, "paths": [path] * (path in texts)}
            for query, path in asked
        ]
        yield Repository(f"{file.stem} {half + 1}", None, file, texts, questions)


def answers(question, path, start_line, end_line):
    """Whether a passage is in a right file, and holds the definition if one is asked for."""
    lines = [
        int(line) for place, _, line in (one.rpartition(":") for one in question.get("lines", [])) if place == path
    ]
    return any(start_line <= line <= end_line for line in lines) if question.get("lines") else path in question["paths"]


class Figures:
    """Shares of questions, by what their answers were like."""

    def __init__(self):
        self._outcomes = defaultdict(list)

    def count(self, question, places, weak=False):
        """`places` are the answer's (path, first line, last line), best first. None at all means not found."""
        kind, outcomes = question["kind"], {}
        if question["paths"]:
            right = any(path in question["paths"] for path, *_ in places[:PASSAGES])
            outcomes = {"right file": right, f"right file, {kind}": right, "not found": not places, "weak": weak}
            if kind == "named":
                outcomes["definition in 3"] = any(answers(question, *place) for place in places[:3])
        else:
            outcomes = {f"{kind}: not found": not places, f"{kind}: weak": weak}
        for name, outcome in outcomes.items():
            self._outcomes[name].append(outcome)

    def __str__(self):
        return "  ".join(f"{name} {fmean(some):.3f}" for name, some in sorted(self._outcomes.items()))
