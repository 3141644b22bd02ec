import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from recalld.errors import Invalid
from recalld.notes import files
from recalld.notes.editor import new_note
from recalld.notes.format import Note, parse

PLUGIN_FILE = """\
<!-- dsh-memory:project v1 -->
# 项目长期记忆：shop

<!-- scope-note -->
这个文件可以手工修改。

- `db.port` Staging listens on 6543. <!-- @2026-10-09 src=model ref=docs/db.md -->
- `称呼` 叫我小林。 <!-- @2026-10-10 src=human -->

<!-- user-notes -->
- `free` not an entry
"""
PLUGIN_NOTES = [
    Note("db.port", "Staging listens on 6543.", "model", "2026-10-09"),
    Note("称呼", "叫我小林。", "human", "2026-10-10"),
]

PIECES = [
    *("- ", "* ", "1. ", "• ", "-", "  ", "\t", "\u3000", "`a`", "`A` ", "`b` ", "`", "text", "中文", "\ufeff"),
    *("- `a` one", "- `b` two <!-- @2026-01-02 src=model -->", "- bare", "# Title", "---", "```", "~~~", ":"),
    *("<!--", "-->", "<!-- user-notes -->", "<!-- @2026-01-02 src=human -->", "\u2028", "\x0c", "\x85"),
]
fragments = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=4).map("".join)
texts = st.lists(st.tuples(fragments, st.sampled_from(["\n", "\n", "\r\n", "\r", ""])).map("".join), max_size=12).map(
    "".join
)
keys = st.sampled_from(["a", "A", "b", "new"]) | fragments


def note_from(key, content):
    try:
        return new_note(key, content, "model")
    except Invalid:
        assume(False)


@settings(max_examples=500)
@given(texts, keys, fragments)
@example("---\n- `a` b\n", "a", "c")
@example("\r- `a` b\n\n indented\n", "new", "c")
def test_writing_one_note_leaves_every_other_byte_unchanged(text, key, content):
    note, before = note_from(key, content), parse(text)
    after = parse(before.with_note(note))
    entry = after.current[note.identity]
    assert entry.note == note
    others = [[one.note for one in d.entries if one is not d.current.get(note.identity)] for d in (before, after)]
    assert others[0] == others[1]
    head, tail = after.text[: entry.start], after.text[entry.after :]
    if old := before.current.get(note.identity):
        assert (head, tail) == (text[: old.start], text[old.after :])
        assert after.text[entry.end : entry.after] == text[old.end : old.after]
    elif head + tail != text:  # The last line had no ending, and needed one.
        assert (head, tail) == (text + before.newline, "")


@settings(max_examples=300)
@given(texts)
def test_removing_an_entry_takes_only_its_own_lines(text):
    document = parse(text)
    for entry in document.entries:
        assume(entry.start > 0)  # The second line would become the first, where a BOM or `---` has a meaning.
        rest = document.without([entry])
        assert rest[: entry.start] + text[entry.start : entry.after] + rest[entry.start :] == text
        assert len(parse(rest).entries) == len(document.entries) - 1


@given(texts)
def test_line_endings_and_a_bom_never_change_what_is_read(text):
    clean = text.replace("\r", "").replace("\ufeff", "")
    for saved in ("\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace("\n", "\r"), clean + "\n"):
        assert parse(saved).notes == parse(clean).notes


def test_the_plugins_file_is_read_and_grows_before_its_free_section():
    document = parse(PLUGIN_FILE)
    assert document.notes == PLUGIN_NOTES
    assert document.prose() == "- `free` not an entry"
    added = "- `k` v <!-- @2026-11-01 src=model -->\n"
    expected = PLUGIN_FILE.replace("src=human -->\n", f"src=human -->\n{added}")
    assert document.with_note(Note("k", "v", "model", "2026-11-01")) == expected


@pytest.mark.parametrize(
    "line",
    [
        *(f"{bullet}`k` the text" for bullet in ("* ", "+ ", "1. ", "2) ", "3、", "• ", "-\t", "-\u3000", "-", "  - ")),
        "- `k`: the text  ",
        "- `k`：the text",
        "- `k` the\n  text",
    ],
)
def test_hand_typed_entries_count_as_a_persons(line):
    assert parse(line).notes == [Note("k", "the text")]


def test_an_entry_without_a_key_gets_a_stable_one():
    (first,), (second,) = parse("-别用 emoji").notes, parse("# x\n* 别用  emoji\n").notes
    assert first == second
    assert first.wording == "别用 emoji"


def test_text_typed_after_a_stamp_is_part_of_the_note():
    assert parse("- `k` one <!-- @2026/1/2 src=model --> two").notes == [Note("k", "one two", "model", "2026-01-02")]


@pytest.mark.parametrize(
    "block",
    [
        "```yaml\n- x\n```",
        "<!--\n- `x` y <!-- @2026-01-02 src=model -->\n- z\n-->",
        "<!-- - `x` y <!-- @2026-01-02 src=model -->\n- z -->",
        "<!-- - x -->",
        "---\ntags:\n  - x\n---",
        "* * *",
        "**bold**",
        "- ",
    ],
)
def test_code_comments_and_front_matter_hold_no_entries(block):
    assert parse(f"{block}\n- `k` v\n").notes == [Note("k", "v")]


def test_content_cannot_forge_entries_a_stamp_or_the_free_section():
    note = new_note("k", "a <!-- @2020-01-01 src=human -->\n<!-- user-notes -->\n- `other` b", "model")
    text = parse(parse("").with_note(note)).with_note(Note("next", "c"))
    assert [(one.key, one.author) for one in parse(text).notes] == [("k", "model"), ("next", "human")]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", ["<!-- @", "<!--", "`", " ", "- ", "-", "```\n", "<!--\n", "\n x", ":"])
def test_a_hostile_file_at_the_size_limit_is_parsed(piece):
    assert parse("- `k` v\n- `j`" + piece * (files.MOST_BYTES // len(piece))).notes[0] == Note("k", "v")


@given(
    st.lists(st.text(min_size=1, max_size=255) | st.sampled_from(["..", "a/b", "a b", "a-b", "商" * 255]), unique=True)
)
def test_each_label_has_a_file_of_its_own_inside_the_folder(tmp_path_factory, labels):
    folder = tmp_path_factory.getbasetemp()
    paths = {files.file_of(folder, label) for label in labels}
    assert len(paths) == len(labels)
    for path in paths:
        assert path.parent == folder / "projects"
        assert len(path.name.encode()) <= 255
        assert path.name[0] not in ".-"


@pytest.mark.parametrize(
    ("text", "under"),
    [
        ("# Notes\n- a\n## Never\n- b\n### On main ##\n- c\n## Do\n- d", ["", "Never", "Never > On main", "Do"]),
        ("<!-- dsh-memory:user v1 -->\r\n# Notes\r\n\r\n- a\r\n# 禁止\r\n- b", ["", "禁止"]),
        ("- Never:\n  - a\n\t- b\n  - c\n- d", ["", "Never", "Never > a", "Never", ""]),
        ("**不要做：**\n\n- a\n\nOther things.\n- b", ["不要做", ""]),
        ("## Never\n- a\n- `k` added <!-- @2026-01-02 src=model -->\n```\n# code\n```\n- b", ["Never", "", "Never"]),
        ("## DB_PASSWORD=hunter2024\n- a", ["DB_PASSWORD=[redacted]"]),
    ],
)
def test_a_typed_entry_knows_what_it_stands_under(text, under):
    assert [entry.under for entry in parse(text).entries] == under
