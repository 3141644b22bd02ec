"""Reading the texts that a Hindsight server gives back."""

import pytest

from recalld.backends.hindsight.documents import readable
from recalld.backends.hindsight.summaries import content_of

TIME = "[timestamp: 2026-03-01T20:00:00+08:00]"


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The user likes [role: x] tabs.", "The user likes [role: x] tabs."),
        (f"[role: user]\n{TIME}\n端口？\n[user:end]", "端口？"),
        (
            f"[role: user]\nA\n\nB\n[user:end]\n\n[role: assistant]\n{TIME}\nC\n[assistant:end]",
            "user: A\n\nB\nassistant: C",
        ),
        ("the end of it.\n[assistant:end]\n\n[role: user]\nNext", "the end of it.\nuser: Next"),
        (f"[role: user]\n{TIME}", ""),
        ("[user:end]", ""),
    ],
)
def test_the_framing_of_a_transcript_is_not_shown_wherever_it_was_cut(stored, shown):
    assert readable(stored) == shown


def test_a_models_markdown_becomes_whole_statements():
    markdown = (
        "# Rules\n\n- Amounts are\n  integers.\n1. 不用浮点数\n\n---\nTests run\nin CI.\n## More\n* -5 is allowed"
    )
    statements = ["Amounts are\nintegers.", "1. 不用浮点数", "Tests run\nin CI.", "-5 is allowed"]
    assert [line.text for line in content_of(markdown).lines] == statements


def test_a_models_lines_keep_their_heading_and_their_code():
    lines = content_of("## Never\n- force-push\n## Rebuild\n```\nrm -rf build\nmake\n```").lines
    assert [(line.under, line.text) for line in lines] == [
        ("Never", "force-push"),
        ("Rebuild", "```\nrm -rf build\nmake\n```"),
    ]
