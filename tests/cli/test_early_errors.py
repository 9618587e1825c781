"""Faults that a flow command reports before it starts any server."""

import subprocess
import sys

import pytest

from ldkp.cli.main import COMMANDS, main


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --papers nowhere --keyphrases papers.jsonl", "nowhere: no such file"),
        ("run --papers papers.jsonl", "needs both"),
        ("run --corpus papers.jsonl --papers papers.jsonl", "either a corpus"),
        ("run --corpus papers.jsonl --size small", "has no sizes"),
        ("run --corpus simplecache::https://hunter2@127.0.0.1/a.jsonl", "token"),
        ("run --set sed=1", "Did you mean seed"),
        ("run --config nowhere.yaml", "nowhere.yaml"),
        ("run --method yaek", "unknown method"),
        ("run --out .", "did not write"),
        ("run --set store=s3://key:hunter2@bucket/store", "password"),
        ("batch https://127.0.0.1/a.pdf?token=hunter2 --out new", "password"),
        ("run --out nosuch://bucket/out", "nosuch"),
        ("build --papers wrong.jsonl --keyphrases papers.jsonl --out new", "wrong.jsonl"),
        ("train --method yake --train papers.jsonl --out new", "needs no training"),
        ("train --method kea --train wrong.jsonl --out new", "wrong.jsonl"),
        ("train --method ranker --train papers.jsonl --out new --set tagger=.", "model.json"),
        ("benchmark --corpus papers.jsonl --method kea", "needs training papers"),
        ("benchmark --corpus papers.jsonl --model nowhere", "nowhere"),
        ("benchmark --corpus papers.jsonl --method nowhere.py:Mine", "nowhere.py"),
        ("sweep --corpus papers.jsonl --train papers.jsonl --sizes 0", "limit.train"),
        ("batch nowhere.pdf --out new", "nowhere.pdf"),
    ],
)
def test_a_fault_is_one_line(command, message, write_papers, tmp_path, monkeypatch, capsys):
    write_papers("papers", range(3))
    (tmp_path / "wrong.jsonl").write_text('{"colour": "red"}\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ldkp.cli.flows._launch", lambda *_, **__: pytest.fail("it started"))
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert message in err.splitlines()[-1]
    assert (out, "hunter2" in err) == ("", False)


@pytest.mark.parametrize("profile", ["gpu", "paper"])
def test_a_gpu_profile_without_a_gpu_fails_at_once(profile, capsys):
    from ldkp.methods.neural.devices import choose_device

    if choose_device() != "cpu":
        pytest.skip("this machine has a GPU")
    assert main(["run", "--profile", profile]) == 1
    assert "--set device=cpu" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from ldkp.cli.main import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
sys.exit(sorted({{"prefect", "mlflow", "numpy", "pydantic", "torch"}} & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage: ldkp") == len(COMMANDS)
