"""Lines of the ignore list as people type them. Python and the dsh plugin must read them alike."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from recalld import harnesses
from recalld.capture import ignore_faults
from recalld.client.exclusions import Exclusions

MODULE = Path(harnesses.__file__).parent / "dsh" / "ignore_list.mjs"
SCRIPT = f"""
import {{ readIgnoreList }} from "{MODULE.as_uri()}";
const [file, ...folders] = process.argv.slice(1);
console.log(JSON.stringify(folders.filter(readIgnoreList(file))));
"""
ACME, BETA, SPACED, CHINESE = "clients/acme/src", "clients/beta", "my work", "客户（甲）"
FOLDERS = [ACME, BETA, "clients-old", SPACED, CHINESE, "app", "app #2", "[id]", "i", "Case", "case", "v1", "v22"]


@pytest.fixture
def read(root, monkeypatch):
    """Gives the folders that a list covers, and the messages of its problems."""
    monkeypatch.setenv("HOME", str(user := root / "user"))
    for folder in FOLDERS:
        (user / folder).mkdir(parents=True)
    (user / "link").symlink_to(user / "clients")
    (user / "notes.txt").touch()

    def read(text, encoding="utf-8"):
        (root / "ignore").write_bytes(text.replace("USER", str(user)).encode(encoding))
        exclusions, paths = Exclusions(root), [str(user / folder) for folder in FOLDERS]
        covered = list(filter(exclusions.ignores, paths))
        command = ["node", "--input-type=module", "-e", SCRIPT, root / "ignore", *paths]
        assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == covered
        problems = [found.message for found in ignore_faults.findings(exclusions, paths) if found.problem]
        return [os.path.relpath(path, user) for path in covered], problems

    return read


PLAIN = {
    "USER/clients/acme  # NDA, until 2030": [ACME],
    "~/clients/acme/\t// NDA": [ACME],
    "  ~/clients/acme,": [ACME],
    "- ~/clients/acme": [ACME],
    "~/clients/*": [ACME, BETA],
    "~/clients/**/* # all": [ACME, BETA],
    "~/link/a*": [ACME],
    "~/*/acme": [ACME],
    "~/**/src": [ACME],
    "~/client*": [ACME, BETA, "clients-old"],
    "~/clients/{acme, beta}": [ACME, BETA],
    "~/v?": ["v1"],
    "~/v[0-9][!a-z]": ["v22"],
    '"USER/my work"': [SPACED],
    "'~/my work' # mine": [SPACED],
    "“~/my work”": [SPACED],
    "~/my\\ work": [SPACED],
    "file://USER/my%20work": [SPACED],
    "$HOME/clients/acme": [ACME],
    '"${HOME}"/clients/acme': [ACME],
    "~\\clients\\acme": [ACME],
    "～／客户（甲）\u3000＃保密": [CHINESE],
    "~/客户(甲)": [CHINESE],
    "\u200b~/clients/ａｃｍｅ\u00a0": [ACME],
    "~/Clients/ACME": [ACME],
    "~/app #2": ["app #2"],
    '"~/app #2" # the second': ["app #2"],
    "~/[id]": ["[id]"],
    "~/Case": ["Case"],
    "＃ ~/clients": [],
    "/nowhere/private": [],
    "~/yet/to/come": [],
    "~/v[9-0] # missing": [],
    "~/**/*.private # missing": [],
    "~/clients/acme2 # missing": [],
}
DOUBTFUL = {
    "clients/acme": [ACME],
    "./acme/": [ACME],
    "**/beta": [BETA],
    "~clients/acme": [ACME],
    "C:\\clients\\acme": [ACME],
    "$WORK/acme": [ACME],
    "*": [],
    "!~/clients": [],
    "~/clients/amce": [],
    "~/cleints/acme": [],
    "~/客户（乙）": [],
    "~/clients/acme#NDA": [],
    "~/clients/acme (NDA until 2030)": [],
    "~/acme": [],
    "/clients/acme": [],
    "/nowhere/$NAME/x": [],
    "/nowhere ~/app": [],
    "~/notes.txt": [],
    "~/clients/acme/*.py": [],
    "~/clients/acme/**/*.*": [],
    "~/clients/acme/...": [],
    "~/office/acme*": [],
}


@pytest.mark.parametrize("line", PLAIN)
def test_a_line_whose_meaning_is_plain_holds_and_covers_nothing_else(read, line):
    assert read(line) == (PLAIN[line], [])


@pytest.mark.parametrize("line", DOUBTFUL)
def test_a_doubtful_line_is_named_and_covers_what_it_can(read, line):
    covered, (problem,) = read(f"# Mine\r\n\r\n{line}\r\n")
    assert covered == DOUBTFUL[line] and f"ignore, line 3: `{line}`" in problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_byte_order_mark_and_line_endings_change_nothing(read, encoding, ending):
    assert read(f"\ufeff~/客户（甲）{ending}# 注{ending}~/app{ending}", encoding) == ([CHINESE, "app"], [])


@pytest.mark.parametrize("encoding", ["gbk", "big5hkscs"])
def test_a_line_in_another_encoding_is_named_and_covers_the_folders_that_it_could_mean(read, encoding):
    covered, (problem,) = read("# 注\n~/app\n~/客（甲）\n", encoding)
    assert covered == [CHINESE, "app"] and "line 3" in problem and "UTF-8" in problem
