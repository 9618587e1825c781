import sys
from contextlib import ExitStack
from uuid import uuid4

import pytest
import torch
from prefect import flow

import ldkp
from ldkp.cli.main import main
from ldkp.errors import LdkpError
from ldkp.experiment.checks import plan_benchmark, plan_training
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.plan import Plan
from ldkp.experiment.systems import System
from ldkp.methods.models import Model
from ldkp.methods.neural.nvidia import gpu_fault
from ldkp.platform.context import FlowContext
from ldkp.platform.watch import watched
from ldkp.stages import Output
from tests.nvidia import CARD, DEVICE_FILES, ON_THE_BUS, fit


@pytest.mark.parametrize(
    ("files", "driver_count", "is_fault"),
    [
        ({}, None, False),
        ({}, 1, True),
        (DEVICE_FILES, None, True),
        (DEVICE_FILES | {".dockerenv": ""}, None, True),
        # A job of a batch system, which was given none of the machine's GPUs.
        (DEVICE_FILES, 0, False),
        # The driver did not load.
        (ON_THE_BUS, None, True),
        # A container that was given none.
        (ON_THE_BUS | {".dockerenv": ""}, None, False),
        (ON_THE_BUS | {f"{CARD}/vendor": "0x1002\n"}, None, False),
        (ON_THE_BUS | {f"{CARD}/class": "0x020000\n"}, None, False),
    ],
)
def test_a_broken_gpu_is_told_from_none(monkeypatch, tmp_path, files, driver_count, is_fault):
    fit(monkeypatch, tmp_path, files, driver_count)
    assert bool(gpu_fault()) == is_fault


def test_the_reason_is_the_build_or_the_driver(monkeypatch, tmp_path):
    def start():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040).")

    fit(monkeypatch, tmp_path)
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert "built without CUDA" in gpu_fault()
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "init", start)
    assert "too old (found version 11040). Check that `nvidia-smi`" in gpu_fault()


@pytest.fixture
def papers(monkeypatch, tmp_path, write_papers):
    """On a machine whose GPU is unusable."""
    fit(monkeypatch, tmp_path)
    return write_papers("papers", range(2))


def training(papers, profile, **overrides):
    chosen = Configuration.of(profile, overrides)
    return plan_training("longformer", [papers], [], [], "", chosen).on_this_machine()


def test_a_training_stops(papers, capsys):
    assert (
        main(["train", "--method", "longformer", "--train", papers, "--out", f"{papers}.out"]) == 1
    )
    assert "Install a CUDA build" in capsys.readouterr().err
    with pytest.raises(LdkpError, match="built without CUDA"):
        ldkp.train("longformer", papers)
    for overrides in ({}, {"device": "auto"}):
        with pytest.raises(LdkpError, match="built without CUDA"):
            training(papers, "gpu", **overrides)


def test_a_training_that_was_meant_for_the_cpu_goes_on(papers, monkeypatch):
    assert training("sample", "auto").configuration.profile == "demo"
    assert training(papers, "cpu").configuration.profile == "cpu"
    assert training(papers, "auto", device="cpu").configuration.profile == "cpu"
    for hiding in ("", "-1"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", hiding)
        assert training(papers, "auto").configuration.profile == "cpu"
        with pytest.raises(LdkpError, match="CUDA_VISIBLE_DEVICES hides"):
            training(papers, "gpu")


def test_a_prediction_warns_once(papers, caplog):
    model = Model("longformer", Output("folder", "fingerprint"), neural=True)
    for system in (System("a", "longformer", True, model), System("b", "ranker", True)):
        Plan("predict", Configuration.of("auto", {}), systems=[system]).on_this_machine()
    [warning] = {id(each): each for each in caplog.records if each.levelname == "WARNING"}.values()
    assert "built without CUDA" in warning.message and "runs on the CPU" in warning.message


def test_a_deployed_parent_leaves_the_choice_to_the_pool(papers, prefect_server):
    chosen = Configuration.of("auto", {})
    plan = plan_benchmark([papers], ["longformer"], [], [papers], [], "", chosen)

    @flow
    def profile(deployment=None):
        with watched() as watch, ExitStack() as resources:
            watch.run = watch.run.model_copy(update={"deployment_id": deployment})
            return FlowContext("benchmark", plan, watch, resources).plan.configuration.profile

    with pytest.raises(LdkpError, match="built without CUDA"):
        profile()
    assert profile(uuid4()) == "auto"
