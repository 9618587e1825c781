import json

import pytest
import torch

from ldkp.cli.main import main


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    """On a busy machine, threads that wait for one another take many times as long."""
    monkeypatch.setattr("ldkp.doctor.speed._MOST_TRIES", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder of the test's own, and no server."""
    monkeypatch.setenv("LDKP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("ldkp.platform.servers.configured_prefect", lambda: None)
    return tmp_path / "home"


@pytest.fixture
def doctor(home, capsys):
    """Gives the exit status, the JSON and standard error of `ldkp doctor` for the tiny encoder."""

    def run(*settings, profile="demo"):
        changes = [f"--set={each}" for each in ("neural.encoder=tiny", *settings)]
        status = main(["doctor", "--json", *changes, *([f"--profile={profile}"] * bool(profile))])
        out, err = capsys.readouterr()
        return status, json.loads(out, parse_constant=pytest.fail), err

    return run
