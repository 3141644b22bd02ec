"""Whether `found: false` holds up across kinds of text and sizes of workspace.

Run from the repository's top: python -m benchmarks.workspace_abstention [--keywords-only] [--passages FILE]
Each workspace is a random part of a corpus. A question is answerable if its file is in that part. The files left
out are on neighbouring subjects, so the unanswerable questions are hard ones.
FILE holds {"passages": [{"title", "text", "queries"}]}, such as a converted CMRC 2018.
"""

import argparse
import ast
import json
import random
import re
import sysconfig
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from statistics import fmean

from tests.support.daemon import Daemon
from tests.support.workspace import write

# By path, a file's text and the questions that it answers.
Corpus = dict[str, tuple[str, list[str]]]


def prose(language: str) -> Corpus:
    labelled = json.loads(Path("benchmarks/data/workspace-prose.json").read_bytes())["topics"]
    return {f"{one['topic']}.txt": (topics[one["topic"]][:9000], one[language]) for one in labelled}


def source() -> Corpus:
    """Modules of the standard library. A question is the first line of a docstring, which is taken out."""
    library, corpus = Path(sysconfig.get_path("stdlib")), {}
    others = re.compile("test|encodings|site-packages|lib2to3|idlelib|distutils|turtle")
    paths = [str(file.relative_to(library)) for file in library.rglob("*.py") if 3000 < file.stat().st_size < 16000]
    for path in random.Random(1).sample(sorted(path for path in paths if not others.search(path)), 70):
        text = (library / path).read_text()
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef) and node.body[1:]]
        summaries = [(ast.get_docstring(function) or "").partition("\n")[0] for function in functions]
        questions = [summary for summary in summaries if len(summary.split()) >= 6][:4]
        for question in questions:
            text = text.replace(question, "")
        corpus[path] = (text, questions)
    return corpus


def from_file(file: Path) -> Corpus:
    passages = json.loads(file.read_bytes())["passages"]
    return {f"{at}.md": (f"# {one['title']}\n\n{one['text']}", one["queries"]) for at, one in enumerate(passages)}


def corpora(passages: Path | None = None) -> dict[str, Corpus]:
    shipped = {"English prose": prose("english"), "the same, asked in Chinese": prose("chinese"), "source": source()}
    return shipped | ({passages.name: from_file(passages)} if passages else {})


def sizes(corpus: Corpus) -> list[tuple[int, int]]:
    """How many files a workspace has, and how many such workspaces are drawn."""
    return [(2, 8), (8, 3), (len(corpus) * 3 // 4, 1)]


def draw(corpus: Corpus, size: int, chance: random.Random) -> tuple[dict[str, str], list[tuple[str, str]], list[str]]:
    """A workspace's files, the questions that they answer with each one's file, and some that they do not."""
    kept = chance.sample(sorted(corpus), size)
    answerable = [(query, path) for path in kept for query in corpus[path][1]]
    others = [query for path in corpus if path not in kept for query in corpus[path][1]]
    unanswerable = chance.sample(others, min(len(others), max(len(answerable), 10)))
    return {path: corpus[path][0] for path in kept}, answerable, unanswerable


def measure(daemon: Daemon, corpus: Corpus, size: int, draws: int) -> str:
    chance, hits, refusals = random.Random(size), [], []
    for _ in range(draws):
        files, answerable, unanswerable = draw(corpus, size, chance)
        space = str(write(Path(tempfile.mkdtemp(dir=daemon.root)), files))
        daemon.call("kb/index", cwd=space)
        for query, path in answerable:
            passages = daemon.call("kb/search", cwd=space, query=query, limit=5)["passages"]
            hits.append(path in [passage["path"] for passage in passages])
        refusals += [not daemon.call("kb/search", cwd=space, query=query)["found"] for query in unanswerable]
    return f"hit@5 {fmean(hits):.2f} of {len(hits):<4} not found {fmean(refusals):.2f} of {len(refusals)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keywords-only", action="store_true")
    parser.add_argument("--passages", type=Path, metavar="FILE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rd", dir="/tmp") as folder:
        daemon = Daemon(folder, semantic=not options.keywords_only)
        daemon.client.timeout = 3600
        try:
            daemon.start()
            for name, corpus in corpora(options.passages).items():
                for size, draws in sizes(corpus):
                    print(f"{name:<28}{size:>4} files  {measure(daemon, corpus, size, draws)}", flush=True)
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
