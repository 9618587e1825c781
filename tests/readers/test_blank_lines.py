"""Blank lines are passed over in blocks, and the rows after them keep their numbers."""

import csv
import io
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ldkp.errors import LdkpError
from ldkp.readers import streams, text
from ldkp.readers.row import refuse
from ldkp.readers.rows import read_rows
from ldkp.readers.scanning import Scan

LINES = 300_000
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def with_calls(read):
    """A result, and how many calls it took: a measure of work that no other load changes."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    earlier = sys.getprofile()
    sys.setprofile(count)
    try:
        return read(), calls
    finally:
        sys.setprofile(earlier)


@pytest.mark.parametrize(
    ("name", "first", "blank", "second"),
    [
        ("a.jsonl", '{"id": 1}\n', "\n", '{"id": 2}'),
        ("a.txt", '{"id": 1}\r\n', " \r\n", '{"id": 2}'),
        ("a.json", '[{"id": 1},\n', "\n", '{"id": 2}]'),
        ("a.csv", "id,title\n1,a\n", "\n", "2,b"),
        ("a.csv", "id;title\n1;a\n", ";\r\n", "2;b"),
        ("a.tsv", "title\tid\na\t1\n", "\t\n", "\t2"),
        ("a.csv", 'id,title\n1,"a\n', '""\n', '"\n2,b'),
    ],
)
def test_blank_lines_cost_no_call_each(source, name, first, blank, second):
    content = "\n" * LINES + first + blank * LINES + second
    file = source(name, content + "\n" * LINES)
    rows, calls = with_calls(lambda: list(read_rows(file)))
    assert [row.text("id") for row in rows] == ["1", "2"]
    assert rows[1].line == content.count("\n") + 1
    assert calls < LINES / 20


def test_a_scan_passes_over_blank_lines_in_blocks(source):
    errors = []
    scan = Scan(source("a.jsonl", "\n" * LINES + "1\n" + " \r\n" * LINES + "x\n"), errors.append)
    numbers, calls = with_calls(lambda: list(scan.lines(int)))
    assert numbers == [1]
    assert f"line {2 * LINES + 2}:" in str(*errors)
    assert calls < LINES / 20


def test_a_bad_byte_after_blank_lines_is_placed(source):
    with pytest.raises(LdkpError, match=f"line {LINES + 2}: not UTF-8"):
        list(read_rows(source("a.csv", b"id,title\n" + b"\r\n" * LINES + b"1,caf\xe9\n")))


@with_files
@given(st.lists(st.text('a é",\n', max_size=30), max_size=6), st.integers(9, 20))
def test_a_table_is_read_back_wherever_its_blocks_end(source, monkeypatch, titles, block):
    monkeypatch.setattr(text, "_BLOCK", block)
    content, expected = io.StringIO(), []
    content.write("id,title\r\n")
    for id, title in enumerate(titles):
        content.write(",\r\n \r\n" * id)
        expected.append((content.getvalue().count("\n") + 1, title.strip()))
        csv.writer(content).writerow([id, title])
    rows = read_rows(source("a.csv", content.getvalue()))
    assert [(row.line, row.text("title")) for row in rows] == expected


@with_files
@given(st.text("ab \r\n\n", max_size=40), st.integers(1, 9))
def test_a_scan_finds_each_line_wherever_its_blocks_end(source, monkeypatch, content, block):
    monkeypatch.setattr(streams, "_BUFFER", block)
    lines = [line for line in content.encode().split(b"\n") if line.strip()]
    assert list(Scan(source("a", content), refuse).lines(bytes)) == lines
