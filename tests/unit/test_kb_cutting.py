from hypothesis import given
from hypothesis import strategies as st

from recalld.kb.cutting import cut

GUIDE = """\
# Guide

## Deploy

Run this:

```sh
# not a heading
make deploy

make check
```

Rollback
--------

Use the last tag.
"""


def places(path, text):
    return [(one.start_line, one.end_line, one.heading) for one in cut(path, text)]


def test_passages_follow_headings_and_keep_code_blocks_whole():
    assert places("guide.md", GUIDE) == [(1, 12, "Guide > Deploy"), (14, 17, "Guide > Rollback")]


def test_restructured_text_has_headings():
    text = "=====\nGuide\n=====\n\nHello.\n\nSetup\n~~~~~\n\nInstall it.\n"
    assert places("guide.rst", text) == [(1, 5, "Guide"), (7, 10, "Guide > Setup")]


def test_front_matter_is_no_heading():
    assert places("a.md", "---\ntitle: x\n---\n# C#\nText") == [(1, 3, ""), (4, 5, "C#")]


def test_a_masked_key_leaves_later_lines_where_they_are():
    key = "-----BEGIN PRIVATE KEY-----\n" + ("QUJD" * 16 + "\n") * 40 + "-----END PRIVATE KEY-----"
    passages = cut("a.md", f"# Key\n\n{key}\n\n# After\n\nStill here.\n")
    assert "QUJD" not in "".join(passage.text for passage in passages)
    assert (passages[-1].start_line, passages[-1].end_line) == (46, 48)


PIECES = [
    "\n",
    "\n\n",
    "# T",
    "```",
    "---",
    "===",
    "def f():",
    "    ",
    "\r",
    "\f",
    "\u2028",
    "字。" * 150,
    "word " * 90,
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["a.md", "a.rst", "a.py"]))
def test_passages_are_verbatim_bounded_and_leave_nothing_out(text, path):
    passages, lines = cut(path, text), text.split("\n")
    for passage in passages:
        assert passage.text in "\n".join(lines[passage.start_line - 1 : passage.end_line])
        assert passage.text.count("\n") == passage.end_line - passage.start_line
        assert len(passage.text.encode()) <= 1600
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())
