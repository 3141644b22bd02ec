"""Most of these tests edit the data files in a copy of the package, and read text with that copy."""

import ast
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import recalld
from recalld.language import terms, word_lists


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(Path(recalld.__file__).parent, tmp_path / "recalld")


def evaluated(package, expression):
    imports = "from recalld.language import change, terms; from recalld.ranking import lasting, rule_wording"
    command = [sys.executable, "-c", f"{imports}; print(ascii(({expression})))"]
    return ast.literal_eval(subprocess.check_output(command, cwd=package.parent, text=True))


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new), "utf-8")


def test_a_third_language_is_a_third_file(package):
    reading = (
        "terms.index_terms('und kafka'), "
        "len(rule_wording.rules_among(['niemals am freitag', 'die niemalsland-karte'])), "
        "change.change_of('auf kafka umgestellt')"
    )
    assert evaluated(package, reading) == (["und", "kafka"], 0, 0)
    german = "letter = '[a-zäöüß]'\n[words]\nstop = 'und'\n[markers]\nabsolute = 'niemals'\n"
    german += "[patterns]\nstated_change = '\\bumgestellt\\b'\n"
    (package / "language/words/de.toml").write_text(german, "utf-8-sig", newline="\r\n")
    assert evaluated(package, reading) == (["kafka"], 1, 2)


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("language/words/en.toml", "# English.", "# British English.", False),
        ("language/words/en.toml", "| gotcha", "| gotcha | caveat", True),
        ("language/words/zh.toml", " 请问 ", " ", True),
        ("ranking/weights.json", '"most_from_repeats": ', '"most_from_repeats": 1', True),
    ],
)
def test_an_edit_outdates_what_was_derived_from_it(package, file, old, new, changed):
    before = evaluated(package, "lasting.VERSION")
    edit(package / file, old, new)
    assert (evaluated(package, "lasting.VERSION") != before) == changed


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("never push", True),
        ("never push — ✅", True),
        ("never 推送", True),
        ("push 一律不要", True),
        ("push — ✅", False),
    ],
)
def test_markers_are_found_in_any_mixture_of_scripts(text, found):
    assert bool(word_lists.Markers(["absolute"]).patterns_for(text)["absolute"].search(text)) == found


def test_other_stop_words_need_another_version_of_the_terms():
    versions = {2310370058: 1}
    assert versions.get(word_lists.version_of(sorted(terms.STOP_WORDS))) == terms.VERSION


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_two_files_of_a_language_use_one_name(language):
    """Entries of one name are joined, so each would silently widen the other."""
    files = (Path(word_lists.__file__).parent / "words").glob(f"{language}*.toml")
    sections = [item for file in files for item in tomllib.loads(file.read_text("utf-8")).items()]
    names = Counter((section, name) for section, entries in sections if isinstance(entries, dict) for name in entries)
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []
