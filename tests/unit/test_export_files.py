import codecs
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.errors import Invalid
from recalld.export import files
from recalld.export.files import Fault
from recalld.export.lines import written
from tests.support.moving import miswritten

MEMORY = {"id": "m", "text": "端口是 8123\u2028或 9456", "type": "world", "time": "2026-03-01T09:30:00+08:00"}
LINES = [
    {"kind": "recalld-export", "version": 1},
    {"kind": "project", "project": "p", "checkouts": [{"place": "/src/p"}]},
    {"kind": "notes", "project": None, "notes": [{"key": "k", "text": "t"}]},
    {"kind": "document", "project": "p", "id": "d", "memories": [MEMORY]},
    {"kind": "end"},
]


def as_bytes(lines):
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines).encode()


CLEAN = as_bytes(LINES)


def read(content):
    return list(files.read(io.BytesIO(content)))


def faults(content):
    return [str(line) for line in read(content) if isinstance(line, Fault)]


@pytest.mark.parametrize(
    "content",
    [codecs.BOM_UTF8 + CLEAN, CLEAN.replace(b"\n", b"\r\n"), CLEAN.rstrip(), b"\n" + CLEAN.replace(b"\n", b" \n\n")],
    ids=["bom", "crlf", "no final newline", "blank lines"],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert read(content) == read(CLEAN)
    assert faults(content) == []


def test_what_is_written_reads_back():
    assert read("\n".join(map(written, read(CLEAN))).encode()) == read(CLEAN)


def test_a_cut_anywhere_is_noticed():
    for size in range(CLEAN.index(b"\n"), len(CLEAN) - 1):
        assert "cut short" in faults(CLEAN[:size])[-1]


def test_joined_exports_are_read_in_turn_unless_one_was_cut():
    assert read(CLEAN * 2) == read(CLEAN) * 2
    assert faults(as_bytes(LINES[:-1]) + CLEAN)[0].startswith("Line 5: Another export begins")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"project": " "}, "must be a label"),
        ({"memories": [MEMORY, MEMORY]}, "same id"),
        ({"memories": [MEMORY | {"state": "lost"}]}, "memories.0.state"),
        ({"kind": ["document"]}, "`kind` is one of"),
    ],
)
def test_a_wrong_line_is_named_with_its_cause(change, cause):
    (fault,) = faults(as_bytes([*LINES[:3], LINES[3] | change, LINES[4]]))
    assert fault.startswith("Line 4: ") and cause in fault


def test_a_line_that_is_too_long_keeps_the_later_numbers_right(monkeypatch):
    monkeypatch.setattr(files, "LINE_BYTES", 400)
    found = faults(as_bytes([LINES[0], "x" * 2000, "y", LINES[4]]))
    assert [fault[:17] for fault in found] == ["Line 2: It is lon", "Line 3: It must b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (CLEAN.decode().encode("utf-16"), "not UTF-8"),
        (as_bytes(LINES[1:]), "header is missing"),
        (CLEAN.replace(b'"version": 1', b'"version": 99'), "Upgrade recalld"),
    ],
)
def test_another_kind_of_file_is_refused(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


@settings(max_examples=300)
@given(st.integers(CLEAN.index(b"\n") + 1, len(CLEAN)), st.integers(0, 12), st.binary(max_size=6))
def test_any_damage_gives_lines_or_numbered_faults(at, removed, inserted):
    damaged = CLEAN[:at] + inserted + CLEAN[at + removed :]
    found = read(damaged)
    numbers = [line.line for line in found if isinstance(line, Fault)]
    assert all(damaged[:at].count(b"\n") <= number <= damaged.count(b"\n") + 1 for number in numbers)
    assert numbers or found[-1].kind == "end"


@settings(max_examples=300)
@given(miswritten(LINES[1:-1]))
def test_any_wrong_value_is_a_fault_of_its_line_or_reads_back_the_same(line):
    header, found, end = read("\n".join(map(json.dumps, [LINES[0], line, LINES[-1]])).encode())
    if isinstance(found, Fault):
        assert found.line == 2
    else:
        assert read("\n".join(map(written, [header, found, end])).encode()) == [header, found, end]
