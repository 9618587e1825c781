import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ldkp
from ldkp.cli.main import main
from ldkp.stages import Stage, Workspace, open_output


def write(folder, n):
    (folder / "n").write_text("x" * n * 100_000)
    return {}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("LDKP_HOME", str(tmp_path))
    return Workspace(workers=1)


def aged(workspace, *numbers):
    """Outputs that were last used forty days ago."""
    with workspace.lease(time.time()):
        folders = [workspace.run(Stage("size", write, {"n": n})).path() for n in numbers]
    age(*folders)
    return folders


def age(*folders):
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        os.utime(path, (time.time() - 40 * 86_400,) * 2)


def test_what_was_not_used_lately_is_freed_and_nothing_foreign(workspace, capsys):
    old, reused, opened = aged(workspace, 1, 2, 3)
    (own := old.with_name("my-notes")).mkdir()
    age(own)
    assert workspace.run(Stage("size", write, {"n": 2})).reused
    open_output(str(opened))
    assert main(["prune", "--dry-run"]) == 0
    assert old.exists() and "Would free 0.1 MB" in capsys.readouterr().out
    assert main(["prune"]) == 0
    assert [each.exists() for each in (old, reused, opened, own)] == [False, True, True, True]
    assert not workspace.run(Stage("size", write, {"n": 1})).reused


def test_a_live_run_keeps_what_it_has_used_and_a_killed_one_does_not(workspace):
    unused, used = aged(workspace, 1, 2)
    (checkpoint := Path(workspace.store.location, "checkpoints", "0" * 20)).mkdir(parents=True)
    age(checkpoint)
    code = f"""
import time, ldkp.stages as stages
with stages.Workspace().lease(time.time()):
    print(stages.open_output({str(used)!r}), flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as run:
        assert run.stdout.readline()
        assert main(["prune", "--older-than", "0"]) == 0
        assert [each.exists() for each in (unused, used, checkpoint)] == [False, True, True]
        run.kill()
    assert main(["prune", "--older-than", "0"]) == 0
    assert not used.exists() and not checkpoint.exists()


def test_a_registered_model_stays_and_loads(workspace, write_papers):
    from ldkp.tracking.registry import fetch_model, register_model
    from ldkp.tracking.runs import Tracker

    kept, other = (ldkp.train("tfidf", write_papers("papers", range(n))) for n in (3, 4))
    tracker = Tracker.connect()
    address = register_model(tracker.client, tracker.start("train", {}).id, kept.path, "ldkp-tfidf")
    assert main(["prune", "--older-than", "0"]) == 0
    assert not Path(other.output.location).exists()
    for model in (kept, fetch_model(address).path):
        assert ldkp.open_model(getattr(model, "path", model)).fingerprint == kept.fingerprint


@pytest.mark.parametrize("option", ["--store=memory://b", "--store=nowhere", "--older-than=-1"])
def test_what_cannot_be_pruned_is_refused(workspace, option):
    assert main(["prune", option]) == 1


def test_a_folder_that_is_no_store_is_left_alone(workspace, tmp_path):
    (own := tmp_path / "mine/papers" / ("0" * 20)).mkdir(parents=True)
    assert main(["prune", "--older-than=0", f"--store={tmp_path}/mine"]) == 1 and own.exists()


def test_an_extraction_keeps_its_model(workspace, write_papers):
    model = ldkp.train("tfidf", papers := write_papers("papers", range(3)))
    predictions = ldkp.extract(papers, model=model)
    next(predictions)
    assert main(["prune", "--older-than=0"]) == 0 and model.path.exists()
    assert len(list(predictions)) == 2
    assert main(["prune", "--older-than=0"]) == 0 and not Path(model.output.location).exists()
