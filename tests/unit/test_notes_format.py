import hashlib
import re
from dataclasses import replace

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from recalld.errors import Invalid, TooLarge
from recalld.memory.markdown import TooManyBlocks
from recalld.notes import files
from recalld.notes.editor import new_note
from recalld.notes.format import as_read, parse
from recalld.notes.note import Note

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
    *("# Never", "## Never", "**Never**", "Never:", "===", "> ", "    ", "  - inner", "- Never:"),
]
fragments = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=4).map("".join)
texts = st.lists(st.tuples(fragments, st.sampled_from(["\n", "\n", "\r\n", "\r", ""])).map("".join), max_size=12).map(
    "".join
)
keys = st.sampled_from(["a", "A", "b", "new"]) | fragments


def note_from(key, content):
    try:
        return new_note(key, content, "model")
    except (Invalid, TooLarge):
        assume(False)


@settings(max_examples=500)
@given(texts, keys, fragments)
@example("---\n- `a` b\n", "a", "c")
@example("\r- `a` b\n\n indented\n", "new", "c")
def test_writing_one_note_leaves_every_other_byte_unchanged(text, key, content):
    note, before = note_from(key, content), parse(text)
    after = parse(before.with_note(note))
    entry = after.current[note.identity]
    old = before.current.get(note.identity)
    assert entry.note == replace(note, under=entry.note.under if old else "", number=old and old.note.number)
    head, tail = after.text[: entry.start], after.text[entry.after :]
    if old:
        assert (head, tail) == (text[: old.start], text[old.after :])
        assert after.text[entry.end : entry.after] == text[old.end : old.after]
    else:
        assert [one.note for one in after.entries if one is not entry] == [one.note for one in before.entries]
        own = text.removesuffix(tail) if tail else text
        assert head.startswith(own) and head.removeprefix(own).strip() in ("", "# Notes")


@settings(max_examples=500)
@given(texts, texts)
def test_notes_keep_their_meaning_in_another_file(source, target):
    def meanings(document):
        return {(" ".join(note.wording.split()), note.under, note.number) for note in document.notes}

    notes, before = [read for note in parse(source).notes if (read := as_read(note))], parse(target)
    new, _conflicting = before.lacking(notes)
    after = parse(before.with_new(new))
    assert meanings(after) == meanings(before) | {(" ".join(n.wording.split()), n.under, n.number) for n in new}
    assert after.lacking(new) == ([], [])


def test_removing_an_entry_takes_only_its_own_lines():
    document = parse("\ufeff- a\r\nwrapped\r\n- b:\r\n  ```\r\n  c\r\n  ```\r\n\r\n<!-- mine -->\r\n- d")
    assert document.without(document.entries[1:2]) == "\ufeff- a\r\nwrapped\r\n\r\n<!-- mine -->\r\n- d"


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
    ],
)
def test_hand_typed_entries_count_as_a_persons(line):
    assert [replace(note, number=None) for note in parse(line).notes] == [Note("k", "the text")]


def test_an_entry_without_a_key_gets_a_stable_one():
    (first,), (second,) = parse("-别用 emoji").notes, parse("# x\n* 别用  emoji\n").notes
    assert first.key == second.key == "auto-" + hashlib.sha256("别用 emoji".encode()).hexdigest()[:8]
    assert first.wording == "别用 emoji"


def test_text_typed_after_a_stamp_is_part_of_the_note():
    assert parse("- `k` one <!-- @2026/1/2 src=model --> two").notes == [Note("k", "one two", "model", "2026-01-02")]


@pytest.mark.parametrize(
    "block",
    [
        "<!--\n- `x` y <!-- @2026-01-02 src=model -->\n- z\n-->",
        "<!-- - `x` y <!-- @2026-01-02 src=model -->\n- z -->",
        "<!-- - x -->",
        "---\ntags:\n  - x\n---",
        "* * *",
        "- ",
    ],
)
def test_comments_and_front_matter_hold_no_entries(block):
    assert parse(f"{block}\n- `k` v\n").notes == [Note("k", "v")]


def test_content_cannot_forge_entries_a_stamp_or_the_free_section():
    note = new_note("k", "a <!-- @2020-01-01 src=human -->\n<!-- user-notes -->\n- `other` b", "model")
    text = parse(parse("").with_note(note)).with_note(Note("next", "c"))
    assert [(one.key, one.author) for one in parse(text).notes] == [("k", "model"), ("next", "human")]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece", ["<!-- @", "<!--", "`", " ", "- ", "-", "```\n", "<!--\n", "\n x", ":", "\n- x", "\n> - >"]
)
def test_a_hostile_file_at_the_size_limit_is_parsed_or_refused(piece):
    text = "- `k` v\n- `j`" + piece * (files.MOST_BYTES // len(piece))
    if piece in ("```\n", "\n- x"):
        with pytest.raises(TooManyBlocks):
            parse(text)
    else:
        assert parse(text).notes[0] == Note("k", "v")


def test_nothing_is_dropped_after_the_deepest_nesting():
    notes = parse("".join(f"{'  ' * depth}- level {depth}\n" for depth in range(500)) + "- last\n").notes
    assert "level 499" in notes[-2].text and (notes[-1].text, notes[-1].under) == ("last", "")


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
        ("**不要做：**\n\n- a\n\nOther things.\n- b", ["不要做", "", "Other things."]),
        (
            "## Never\n- a\n- `k` added <!-- @2026-01-02 src=model -->\n```\n# code\n```\n- b",
            ["Never", "", "Never", "Never"],
        ),
        ("## DB_PASSWORD=hunter2024\n- a", ["DB_PASSWORD=[redacted]"]),
    ],
)
def test_a_typed_entry_knows_what_it_stands_under(text, under):
    assert [entry.note.under for entry in parse(text).entries] == under


@pytest.mark.parametrize(
    "lead_in",
    [
        *("# Never", "### Never ###", "Never\n=====", "Never\n---", "**Never**", "__Never:__\n", "Never:", "Never"),
        *("禁止：", "**禁止**", "- Never:", "- fine\nNever:", "- fine\n**Never**", "- fine\nNever\n-----"),
        *("Never do these. They broke\nproduction twice.\n", "**Never**\n\nOn main:", "> Never:", "Never:\n<!-- x -->"),
    ],
)
@pytest.mark.parametrize("bullet", ["- ", "2. ", "•", "  - ", "\t- "])
def test_a_bullet_stands_under_its_lead_in_and_an_added_note_does_not(lead_in, bullet):
    text = f"{lead_in}\n{bullet}force-push\n{bullet}rebase\n"
    added = parse(parse(text).with_note(Note("k", "v", "model", "2026-01-02")))
    under = {note.text: note.under for note in added.notes}
    assert under["force-push"] == under["rebase"] and re.search("Never|禁止", under["rebase"])
    assert under["v"] == ""
    by_its_place_alone = parse(added.text.replace("@2026-01-02 ", ""))
    assert by_its_place_alone.current["k"].note.under == ""


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("- Never deploy unless\nthe lead agrees\n- b", [("", "Never deploy unless\nthe lead agrees"), ("", "b")]),
        ("1. Run:\n   ```sh\n   a\n\n     - b\n   ```", [("", "Run:\n```sh\na\n\n  - b\n```")]),
        ("- Run:\n  ```\nif a:\n    b\n  ```\n- c", [("", "Run:\n  ```\nif a:\n    b\n  ```"), ("", "c")]),
        ("- Run:\n\n      a  'b   c'\n      # d", [("", "Run:\n\n    a  'b   c'\n    # d")]),
        ("- Run:\n```\na\n```\n- b", [("", "Run:"), ("Run", "```\na\n```"), ("", "b")]),
        ("Never run:\n\n    # a\n    b\n\nUse c.", [("Never run", "# a\nb"), ("", "Use c.")]),
        ("## Ports\n| a | b |\n|---|---|\n| 1 | 2 |", [("Ports", "| a | b |\n|---|---|\n| 1 | 2 |")]),
        ("> Ask first\n> - always\n\n**Be brief**", [("", "> Ask first\n> - always"), ("", "**Be brief**")]),
        ("- a \\ \n  b\t", [("", "a \\\nb")]),
        ("- `make` first\n- `make` second", [("", "`make` first"), ("", "`make` second")]),
        ("- git branch -d\n- git branch -D", [("", "git branch -d"), ("", "git branch -D")]),
        ("## Do\n- rebase\n## Don't\n- rebase", [("Do", "rebase"), ("Don't", "rebase")]),
        ("## Never\n- `a` b <!-- @2026-01-02 src=human -->", [("Never", "`a` b")]),
        ("- `a` b <!-- @2026-01-02 src=model -->\nMy own line", [("", "`a` b"), ("", "My own line")]),
        ("- `a` old <!-- @2026-01-02 src=model -->\n- `a` new", [("", "`a` new")]),
    ],
)
def test_what_people_type_survives(text, notes):
    assert [(note.under, note.wording) for note in parse(text).notes] == notes


@pytest.mark.parametrize(
    "content",
    [
        "rm -rf build\ncmake -S src -B build",
        "```make\nall:\n\tcc 'a   b'\n\n```",
        "Never:\n- force-push\n\n# Or\n1. rebase\n---",
        "    indented\nnot",
        "```\nnever closed <!--",
        ":wq",
        ": > app.log",
    ],
)
@pytest.mark.parametrize("file", ["", "10. `k` old\r\n", "- a\n\t- `k` old\n- b"])
def test_a_written_note_is_read_back_letter_for_letter(content, file):
    written = parse(parse(file).with_note(new_note("k", content, "model")))
    assert parse(written.with_note(Note("next", "v"))).current["k"].note.text == content
    assert len(written.notes) == max(len(parse(file).notes), 1)


@pytest.mark.parametrize("label", ["## Password\n", "- db password:\n  ", "**数据库密码**\n"])
def test_what_a_note_stands_under_is_the_label_of_its_text(label):
    masked = {text: parse(f"{label}- {text}\n").notes[-1].masked.text for text in ("hunter22x", "Rotate every 30 days")}
    assert masked == {"hunter22x": "[redacted]", "Rotate every 30 days": "Rotate every 30 days"}
