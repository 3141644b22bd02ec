"""Only the embedded back end runs SQL on its tables. An import contract holds the rest of that boundary."""

import ast
import re
from pathlib import Path

import pytest

import recalld

SOURCE = Path(recalld.__file__).parent
TABLES = "memories|revisions|observations|evidence|summaries|summary_lines|line_evidence"
BEFORE_A_TABLE = r"\b(?:FROM|JOIN|INTO|UPDATE(?: OR [A-Z]+)?)\s+"


def tables_in(source):
    """Named in a statement or, in a file that puts a table's name into one, in any string by themselves."""
    texts = [node.value for node in ast.walk(ast.parse(source)) if isinstance(getattr(node, "value", None), str)]
    named = {table for text in texts for table in re.findall(rf"{BEFORE_A_TABLE}({TABLES})\b", text)}
    if any(re.search(rf"{BEFORE_A_TABLE}(?:$|\{{|%s)", text) for text in texts):
        named |= {text for text in texts if re.fullmatch(TABLES, text)}
    return named


@pytest.mark.parametrize(
    "source",
    [
        'db.execute("SELECT 1 FROM " "evidence")',
        'db.execute(f"UPDATE OR IGNORE evidence SET {column} = 1")',
        'for name in ("history", "evidence"): db.execute(f"DELETE FROM {name}")',
    ],
)
def test_the_search_finds_a_table(source):
    assert tables_in(source) == {"evidence"}


def test_no_other_package_runs_sql_on_the_embedded_tables():
    outside = [file for file in SOURCE.rglob("*.py") if not file.is_relative_to(SOURCE / "backends/embedded")]
    assert {file: tables for file in outside if (tables := tables_in(file.read_text(encoding="utf-8")))} == {}
