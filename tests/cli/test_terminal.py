"""What the commands print, and how they end."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import pytest

import ldkp
from ldkp.cli import extract
from ldkp.cli.main import main

ID = "a\x1b[2J\x9bb"
ROW = {"id": ID, "title": "Soil moisture in the dry valleys", "keyphrases": ["soil moisture"]}


@pytest.fixture
def papers(tmp_path):
    (tmp_path / "papers.jsonl").write_text(json.dumps(ROW))
    return str(tmp_path / "papers.jsonl")


def fail_with(monkeypatch, error):
    def run(arguments):
        raise error

    monkeypatch.setattr(extract, "run", run)
    return main(["extract"])


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ldkp {version('ldkp')}\n"


def test_messages_hold_no_escape_codes(tmp_path, papers, capsys):
    damaged = tmp_path / f"{ID}.pdf"
    damaged.write_text("damaged")
    assert main(["extract", str(damaged), papers]) == main(["extract", f"{damaged}.txt"]) == 1
    with pytest.raises(SystemExit):
        main(["match", papers, papers, ID])
    said = capsys.readouterr().err
    assert said.count("a\ufffd[2J\ufffdb") == 3
    assert "\x1b" not in said


def test_a_message_keeps_its_lines(monkeypatch, capsys):
    assert fail_with(monkeypatch, ldkp.LdkpError("2 runs:\n  one\r\x1b\n  two")) == 1
    assert capsys.readouterr().err == "ldkp: error: 2 runs:\n  one \ufffd\n  two\n"


@pytest.mark.parametrize("command", ["extract --csv {}", "extract --jsonl {}", "match {} {}"])
def test_a_terminal_gets_no_escape_codes(command, papers, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main([word.format(papers) for word in command.split()]) == 0
    printed = capsys.readouterr().out
    assert "[2J" in printed
    assert not {"\x1b", "\x9b"} & set(printed)


def test_ids_in_a_file_can_be_scored(papers, tmp_path, capsys):
    main(["extract", "--csv", papers])
    (tmp_path / "found.csv").write_text(capsys.readouterr().out, encoding="utf-8")
    assert ldkp.score(papers, tmp_path / "found.csv")["all/recall_at_10"] == 1


@pytest.mark.parametrize("error", [MemoryError(), ImportError("a.so: failed to map segment")])
def test_lack_of_memory_is_one_line(error, monkeypatch, capsys):
    assert fail_with(monkeypatch, error) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "out of memory" in line


def test_an_interruption_inside_another_error_is_one(monkeypatch):
    error = RuntimeError("Query interrupted")
    error.__cause__ = KeyboardInterrupt()
    assert fail_with(monkeypatch, error) == 130


def test_extract_stops_at_the_limit(write_papers, capsys):
    files = [write_papers("first", [1]), write_papers("rest", range(2, 12))]
    assert main(["extract", *files, "--jsonl", "--set", "limit.test=2"]) == 0
    assert [json.loads(row)["id"] for row in capsys.readouterr().out.splitlines()] == ["p1", "p2"]
    assert [each.id for each in ldkp.extract(files, settings={"limit.test": 2})] == ["p1", "p2"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("extract", "SIGTERM"),
        ("extract", "SIGHUP"),
        ("score --references - --predictions a.csv", "SIGTERM"),
    ],
)
def test_a_signal_leaves_no_temporary_file(command, ending, tmp_path):
    number = getattr(signal, ending)
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip(f"{ending} is ignored here")
    with subprocess.Popen(
        [sys.executable, "-m", "ldkp", *command.split()],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        while process.poll() is None and not list(tmp_path.rglob("stdin")):
            time.sleep(0.05)
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert process.stderr.read() == b"ldkp: interrupted\n"
    assert not list(tmp_path.iterdir())
