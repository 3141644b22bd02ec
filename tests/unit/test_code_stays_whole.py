"""Passages, excerpts, quoted rules and an LLM's statements never turn a command into another one."""

import pytest

from recalld.language.passages import excerpt, passages
from recalld.memory.llm import statements
from recalld.ranking.lasting import rules_in

FILLER = "Nothing much happened here today. "
COMMANDS = [
    "Never:\n- force-push\n- delete tags",
    "Clean up with:\n```sql\nDELETE FROM orders\n\nWHERE state = 'test';\n```",
    "rsync --delete \\\n--dry-run \\\nsrc/ host:/srv",
    "cat <<EOF > app.env\nA=1\n\nB=2\nEOF",
    "def purge(rows):\n    if rows.are_tests:\n\n        rows.delete()",
    "Use `find . -name '*.tmp' -delete; echo Done. Bye` for it.",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_in_one_passage_wherever_it_falls(command):
    for before in range(560, 700, 3):
        text = f"{(FILLER * 30)[:before]}\n{command}\n{FILLER * 30}"
        assert any(command in passage for passage in passages(text)), before


def test_a_listing_longer_than_a_passage_keeps_each_lines_indentation():
    lines = ["jobs:", *(f"    step_{n}: make target-{n}" for n in range(80))]
    assert "\n".join(passages("\n".join(lines))).splitlines() == lines


@pytest.mark.parametrize("command", [*COMMANDS, "cd /tmp/x; rm -rf . -v"])
def test_an_excerpt_has_a_command_whole_even_past_its_budget(command):
    word = max(command.split(), key=len)
    assert excerpt(f"{FILLER * 9}\n{command}\n{FILLER * 9}", 20, lambda piece: word in piece) == command


@pytest.mark.parametrize(
    "rule",
    [
        "Always run `git add . && git commit` from the root.",
        "Always build with docker build . -t shop before a release.",
        "Always sync with rsync --delete \\\n    --exclude data src/ host:/srv",
        "From now on, always rebuild with:\n```sh\nrm -rf build\nmake\n```",
        "Things to avoid:\n- tabs\n- We always use force-push on the main branch of this repository.",
    ],
)
def test_a_quoted_rule_holds_its_whole_command_and_its_ban(rule):
    assert [reading.quote for reading in rules_in(rule)] == [rule]


def test_an_llms_statement_has_only_code_that_its_record_has():
    record = "Rebuild with\nrm -rf build\ncmake ${dirs[1]}"
    answer = "Rebuild with `rm -rf build cmake` [1]\nRebuild with `rm -rf build`, then `cmake ${dirs[1]}` [1]"
    assert [one.text for one in statements(answer, [record])] == [
        "Rebuild with `rm -rf build`, then `cmake ${dirs[1]}`"
    ]
