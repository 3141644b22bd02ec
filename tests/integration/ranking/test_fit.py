import hashlib
import json
import os
import subprocess
import sys

import pytest

from benchmarks.conversations import DATA
from benchmarks.fitting import follow_ups, gate, lasting, notes, recall, replacement, workspace
from benchmarks.repositories import LABELS
from recalld.ranking.scorer import WEIGHTS_FILE
from tests.support.workspace import write

SIGNS = {
    "rank": recall.RANK_SIGNS,
    **dict.fromkeys(gate.HEADS, gate.SIGNS),
    "follows": follow_ups.FOLLOWS_SIGNS,
    "corrects": follow_ups.CORRECTS_SIGNS,
    "replaces": replacement.SIGNS,
    "lasting": lasting.SIGNS,
    "relevance.notes": notes.SIGNS,
    **workspace.SIGNS,
}
OF_CONVERSATIONS = [name for name in SIGNS if name not in workspace.SIGNS]
SHIPPED = json.loads(WEIGHTS_FILE.read_bytes())


def against_their_signs(weights, signs):
    def allows(sign, weight):
        return {"+": weight >= 0, "-": weight <= 0, "any": True}.get(sign, weight == sign)

    assert weights.keys() == signs.keys()
    return [name for name, sign in signs.items() if not allows(sign, weights[name])]


def history_files(folder):
    """One file a history, as real ones come. The last two are of one repository."""
    for number, haystack in enumerate(json.loads((DATA / "coding-training.json").read_bytes())["haystacks"]):
        rules = [{"evidence": one["evidence"]} for one in haystack["questions"] if one["kind"] == "paraphrase"]
        haystack |= {"source": {"repository": f"r{min(number, 1)}"}, "later": [], "rules": rules, "arguable": []}
        for session in haystack["sessions"]:
            session["branch"] = "main"
            session["messages"][-1] |= {"files": ["a.py"], "commands": [{"command": "make", "ok": True}]}
        (file := folder / f"{number}.json").write_text(json.dumps({"haystacks": [haystack]}))
        yield file


def turn_labels(files):
    """Any labels do, since only the fit's working is tested."""
    histories = {}
    for haystack in (json.loads(file.read_bytes())["haystacks"][0] for file in files):
        prompts = [one["id"] for session in haystack["sessions"] for one in session["messages"][::2]]
        kinds = ("new", "follow_up", "correction")
        histories[haystack["id"]] = {kind: " ".join(prompts[at::3]) for at, kind in enumerate(kinds)}
    return json.dumps({"histories": histories})


def test_a_fit_is_the_same_each_time_and_says_what_it_was_fitted_on(tmp_path):
    def fitted(seed, files):
        output = tmp_path / f"weights-{seed}"
        command = [sys.executable, "-m", "benchmarks.fit", *files, "--turn-labels", labels, "--output", output]
        command += ["--heads", "common_terms", *OF_CONVERSATIONS]
        env = os.environ | {"PYTHONHASHSEED": seed, "HF_ENDPOINT": "http://127.0.0.1:9"}
        done = subprocess.run(command, cwd=DATA.parents[1], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return output.read_text(), done.stdout

    files = list(history_files(tmp_path))
    (labels := tmp_path / "labels").write_text(turn_labels(files))
    weights, printed = fitted("1", files)
    assert (weights, printed) == fitted("2", files[::-1])
    assert "recall@10" in printed
    for name in OF_CONVERSATIONS:
        head = json.loads(weights)[name]
        assert f"{name}: 2 projects" in printed
        assert [origin.split()[0] for origin in head["fitted_on"]] == ["0.json", "1.json", "2.json"]
        assert head["weights"] != SHIPPED[name]["weights"]
        assert against_their_signs(head["weights"], SIGNS[name]) == []


@pytest.mark.parametrize("name", SIGNS)
def test_a_shipped_weight_has_the_sign_that_explains_it(name):
    assert against_their_signs(SHIPPED[name]["weights"], SIGNS[name]) == []


def test_the_shipped_weights_come_from_the_training_sets_as_they_are_and_from_no_validation_set():
    origins = dict(origin.split(" sha256:") for head in SHIPPED.values() for origin in head["fitted_on"])
    files = [*DATA.glob("coding*.json"), DATA / "rules" / "training.json", *DATA.glob("rules/*validation.json")]
    sets = {file.name: hashlib.sha256(file.read_bytes()).hexdigest()[:12] for file in files}
    assert {name: origins.get(name) for name in sets} == {
        name: None if "validation" in name else digest for name, digest in sets.items()
    }


def test_the_lasting_head_is_fitted_and_measured_from_wording_alone(tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", *arguments], cwd=DATA.parents[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    files, prompts, output = list(history_files(tmp_path)), DATA / "rules/training.json", tmp_path / "weights"
    run("benchmarks.fit", *files, "--rule-prompts", prompts, "--heads", "lasting", "--output", output)
    fitted = json.loads(output.read_bytes())
    assert [name for name in SHIPPED if fitted[name] != SHIPPED[name]] == ["lasting"]
    printed = run("benchmarks.rules", *files, prompts)
    assert "each project left out" in printed
    assert "plain: stands" in printed


def test_the_shipped_workspace_weights_come_from_the_labels_as_they_are():
    labelled = {
        "{project}_{version}".format(**json.loads(file.read_bytes())): hashlib.sha256(file.read_bytes()).hexdigest()[
            :12
        ]
        for file in LABELS.glob("*.json")
    }
    assert len(labelled) >= 6
    for name in workspace.SIGNS:
        assert labelled.items() <= dict(origin.split(" sha256:") for origin in SHIPPED[name]["fitted_on"]).items()


def test_workspace_search_is_fitted_and_measured_on_folders_of_source(tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", *arguments], cwd=DATA.parents[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name in ("walrus", "narwhal"):
        files = {"a.py": f"def feed_{name}():\n    pass\n", "b.md": f"# Food\n\nWe feed the {name} with fish."}
        questions = [
            {"kind": "named", "query": f"feed_{name}", "paths": ["a.py"], "lines": ["a.py:1"]},
            {"kind": "far", "query": "Which fish does Kafka log?", "paths": []},
        ]
        write(tmp_path / f"{name}_1", files)
        write(tmp_path, {f"labels/{name}.json": json.dumps({"project": name, "version": "1", "questions": questions})})
    labels, output = tmp_path / "labels", tmp_path / "weights"
    printed = run("benchmarks.fit", "--projects", tmp_path, "--project-labels", labels, "--output", output)
    fitted = json.loads(output.read_bytes())
    assert {name for name in SHIPPED if fitted[name] != SHIPPED[name]} == set(workspace.SIGNS)
    assert "walrus_1: definition in 3 1.000" in printed
    printed = run("benchmarks.workspace_answers", tmp_path, "--labels", labels, "--keywords-only")
    assert "recalld: definition in 3 1.000  far: not found 1.000" in printed
    assert "rg: definition in 3 1.000  far: not found 0.000" in printed
