import bz2
import gzip
import io
import lzma
import random
import zipfile

import fsspec
import pytest
import zstandard

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.streams import open_members, read_lines
from ldkp.stages.sources import find_sources

LINES = random.Random(0).randbytes(150_000).hex("\n", 40).encode() + b"\n"


def zipped(*members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in members:
            writer.writestr(name, content)
    return archive.getvalue()


COMPRESSORS = {
    "gzip": lambda content: gzip.compress(content, 6),
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zstd": zstandard.compress,
    "zip": lambda content: zipped(("rows.jsonl", content)),
}
compressions = pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)


@compressions
def test_compression_is_told_by_content(source, compress):
    assert list(read_lines(source("renamed", compress(LINES)))) == LINES.splitlines()


@compressions
def test_a_truncated_file_is_an_error(source, compress):
    cut = source("cut", compress(LINES)[:-2000])
    with pytest.raises(LdkpError, match="cut: truncated"):
        list(read_lines(cut))


@compressions
def test_a_bomb_is_refused_before_its_first_line(source, compress, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1 << 20)
    with pytest.raises(LdkpError, match="expands past the limit"):
        next(open_members(source("bomb", compress(b"\n" * (12 << 20)))))


def test_a_bomb_behind_ordinary_lines_is_refused(source, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1 << 20)
    late = source("late.gz", gzip.compress(LINES) + gzip.compress(b"\n" * (1 << 20)) * 60)
    with pytest.raises(LdkpError, match="expands past"):
        for _, stream in open_members(late):
            stream.read()


def test_a_large_file_may_expand_in_proportion(source, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1000)
    assert list(read_lines(source("shard.gz", gzip.compress(LINES)))) == LINES.splitlines()


def test_a_line_past_the_limit_is_refused(source, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 500_000)
    long = source("long", LINES + b"x" * 1_000_000)
    with pytest.raises(LdkpError, match="line is longer"):
        list(read_lines(long))


def test_members_of_an_archive_follow_on_new_lines(source):
    archive = zipped(("p/1.txt", "b"), ("p/0.txt", "a"), ("__MACOSX/p/._0.txt", "junk"))
    assert list(read_lines(source("parts.zip", archive))) == [b"a", b"b"]


def test_a_workbook_is_named_as_such(source):
    workbook = source("book.xlsx", zipped(("[Content_Types].xml", "")))
    with pytest.raises(LdkpError, match="Save it as CSV"):
        next(open_members(workbook))


def test_a_url_is_read_through_fsspec():
    fsspec.filesystem("memory").pipe("/streams/rows.gz", gzip.compress(LINES))
    assert list(read_lines(find_sources(["memory://streams/rows.gz"])[0])) == LINES.splitlines()
