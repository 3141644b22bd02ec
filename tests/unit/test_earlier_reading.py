import pytest

from recalld.harnesses.history.earlier_reading import earlier_text


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("<system-reminder>a\nb</system-reminder>\n用 pnpm", "用 pnpm"),
        ("<ide_opened_file>x.py</ide_opened_file>fix it<system-reminder>c</system-reminder>", "fix it"),
        ('<channel source="chat" user="li">ship it</channel>', "ship it"),
        (
            "<command-message>m</command-message>\n<command-name>/go</command-name>\n <command-args>v2</command-args>",
            "/go v2",
        ),
        ("# AGENTS.md instructions for /x\n\nrules", ""),
        ("<environment_context><cwd>/x</cwd></environment_context>", ""),
        ("what does <system-reminder> mean?", "what does <system-reminder> mean?"),
        ("keep <b>this</b> and <channels>this</channels>", "keep <b>this</b> and <channels>this</channels>"),
    ],
)
def test_only_the_persons_words_stay(text, typed):
    assert earlier_text(text) == typed


def test_a_flood_of_unclosed_tags_stays():
    flood = "<system-reminder>" * 200_000
    assert earlier_text(flood) == flood
