"""Checkpoints in a remote store, which here is fsspec's in memory."""

import tarfile
import threading
import uuid

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from ldkp.files import replacing
from ldkp.methods import checkpoints
from ldkp.methods.checkpoints import Checkpoints
from ldkp.methods.training import run_training
from ldkp.stages import Stage, Workspace, outages
from ldkp.stages.store import Store


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the checkpoints of one training, as a machine of some name finds them."""
    store = Store(f"memory://{uuid.uuid4().hex}")
    monkeypatch.setattr(outages, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(checkpoints, "_FLUSH_SECONDS", 0.1)

    def start(name):
        monkeypatch.setenv("LDKP_HOME", str(tmp_path / name))
        monitor = Checkpoints(store, "key")
        monitor.restore()
        return monitor

    return start


def save(monitor, text):
    with replacing(monitor.checkpoints / "weights") as file:
        file.write_text(text)
    monitor.saved()


def held(monitor):
    return (monitor.checkpoints / "weights").read_text()


def test_training_goes_on_during_an_upload_and_only_the_newest_waits(machine, monkeypatch):
    begun, may_end, sizes, put = threading.Event(), threading.Event(), [], MemoryFileSystem.put_file

    def slow(files, local, remote):
        begun.set()
        assert may_end.wait(60)
        sizes.append(put(files, local, remote))

    monkeypatch.setattr(MemoryFileSystem, "put_file", slow)
    save(first := machine("first"), "one")
    assert begun.wait(60)
    for text in ("two", "three"):
        save(first, text)
    may_end.set()
    first.flush()
    assert (len(sizes), held(machine("second"))) == (2, "three")


def test_a_checkpoint_that_the_store_refused_still_serves_its_own_machine(machine, monkeypatch):
    def refuse(*_):
        raise PermissionError("Access Denied")

    save(first := machine("first"), "one")
    first.flush()
    monkeypatch.setattr(MemoryFileSystem, "put_file", refuse)
    save(first, "two")
    first.flush()
    assert [held(machine(name)) for name in ("second", "first")] == ["one", "two"]


def test_a_download_that_is_cut_short_is_not_taken_for_a_checkpoint(machine, monkeypatch):
    def cut_short(archive, folder, **_):
        (folder / "state").mkdir(parents=True)
        (folder / "state/weights").write_text("o")
        raise ConnectionResetError

    save(first := machine("first"), "one")
    first.flush()
    with monkeypatch.context() as patch, pytest.raises(ConnectionResetError):
        patch.setattr(tarfile.TarFile, "extractall", cut_short)
        machine("second")
    assert held(machine("second")) == "one"


def test_nothing_is_left_of_a_finished_training(machine):
    save(first := machine("first"), "one")
    first.discard()
    first.flush()
    assert not machine("second").exist()


def test_a_forced_training_that_was_cut_short_resumes_without_force(tmp_path):
    starts = []

    def write(folder, method, neural, monitor):
        monitor.restore()
        starts.append(held(monitor) if any(monitor.checkpoints.iterdir()) else "")
        save(monitor, "half")
        if len(starts) == 2:
            raise KeyboardInterrupt
        return {}

    def train(force=""):
        stage = Stage("train", write, {"method": "kea", "neural": False})
        return run_training(stage, Workspace(tmp_path, 1, force)).output.reused

    assert not train()
    with pytest.raises(KeyboardInterrupt):
        train("anew")
    assert ([train(), train()], starts) == ([False, True], ["", "", "half"])
