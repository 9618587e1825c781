"""The training core. These need only torch and transformers."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from ldkp.errors import LdkpError, OutOfMemory
from ldkp.methods.neural.devices import choose_device
from ldkp.methods.neural.memory import memory_advice
from ldkp.methods.neural.optimisation import CRITERION, train
from ldkp.methods.neural.trainer import Trainer
from tests.methods.neural.toys import CUDA, Killed, Recorder, weights


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_loss_falls(setup, tmp_path, device, precision):
    monitor = Recorder(tmp_path)
    assert train(*setup(device, precision=precision, max_steps=30), monitor) == {"steps": 30}
    losses, rates = monitor.curve("train/loss"), monitor.curve("train/learning_rate")
    assert losses[30] < 0.3 * losses[1]
    assert rates[1] < rates[6] == 3e-3 > rates[29] > rates[30] > 0


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("stopped_at", [3, 7, 10])
def test_resuming_ends_with_the_same_weights(setup, tmp_path, precision, stopped_at):
    whole, *rest = setup(precision=precision)
    train(whole, *rest, Recorder(tmp_path / "whole"))
    with pytest.raises(Killed):
        train(*setup(precision=precision), Recorder(tmp_path / "cut", dies_after=stopped_at))
    resumed, monitor = setup(precision=precision)[0], Recorder(tmp_path / "cut")
    train(resumed, *rest, monitor)
    assert list(monitor.curve("train/loss")) == list(range(stopped_at + 1, 11))
    torch.testing.assert_close(weights(resumed), weights(whole), atol=0, rtol=0)


def test_the_best_checkpoint_is_kept_across_a_resume(setup, tmp_path):
    scores, seen = iter([0.1, 0.4, 0.2, 0.3, 0.1]), []

    def validate():
        seen.append(weights(classifier))
        return {CRITERION: next(scores)}

    classifier, *rest = setup()
    with pytest.raises(Killed):
        train(classifier, *rest, Recorder(tmp_path, dies_after=7), validate)
    classifier = setup()[0]
    counts = train(classifier, *rest, Recorder(tmp_path), validate)
    assert counts == {"steps": 10, "best_step": 4, "best_validation_f1": 0.4}
    torch.testing.assert_close(weights(classifier), seen[1], atol=0, rtol=0)


def test_the_batch_size_does_not_change_a_step(setup):
    found = []
    for batch_tokens in (1, 4096):
        classifier, schedule, settings = setup(dropout=0.0, batch_tokens=batch_tokens)
        found.append(Trainer(classifier, settings).differentiate(next(schedule.steps(0, 1))))
    np.testing.assert_allclose(*found, rtol=1e-4)


def test_a_tiny_model_takes_one_thread_and_gives_the_others_back(setup, tmp_path):
    classifier, *rest = setup(max_steps=1)
    before, seen = torch.get_num_threads(), set()
    classifier.register_forward_pre_hook(lambda *_: seen.add(torch.get_num_threads()))
    torch.set_num_threads(2)
    train(classifier, *rest, Recorder(tmp_path))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (seen, after) == ({1}, 2)


def test_a_nan_loss_fails_before_it_is_logged_or_saved(setup, tmp_path):
    classifier, *rest = setup()
    classifier.model.classifier.weight.data[0, 0] = torch.nan
    monitor = Recorder(tmp_path)
    with pytest.raises(LdkpError, match=r"step 1: the loss is nan.*neural\.learning_rate"):
        train(classifier, *rest, monitor)
    assert not monitor.points and not list(tmp_path.iterdir())


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_running_out_of_memory_names_the_setting(setup, tmp_path, device):
    classifier, *rest = setup(device)
    classifier.register_forward_pre_hook(lambda *_: torch.empty(1 << 55, device=device))
    with pytest.raises(OutOfMemory, match=r"out of memory\. Lower neural\.batch_tokens"):
        train(classifier, *rest, Recorder(tmp_path))


def failing_backward(classifier, fits):
    """Memory runs out part of the way back, when some gradients have been added to."""

    def check(_, inputs, output):
        def fail(_):
            raise torch.OutOfMemoryError

        if not fits(output):
            output.register_hook(fail)

    classifier.model.base_model.embeddings.register_forward_hook(check)


def test_running_out_of_memory_halves_the_batch_and_keeps_the_step(setup, tmp_path, caplog):
    small, *rest = setup(dropout=0.0, batch_tokens=64, max_steps=3)
    expected, monitor = Recorder(tmp_path / "small"), Recorder(tmp_path / "halved")
    train(small, *rest, expected)
    halved, *rest = setup(dropout=0.0, batch_tokens=256, max_steps=3)
    failing_backward(halved, lambda hidden: len(hidden) == 1)
    train(halved, *rest, monitor)
    torch.testing.assert_close(weights(halved), weights(small), atol=0, rtol=0)
    for name in ("train/loss", "train/gradient_norm"):
        assert monitor.curve(name) == expected.curve(name)
    assert caplog.text.count("did not fit in memory") == 1


@pytest.mark.parametrize("lengthen", [True, False])
def test_one_window_that_does_not_fit_turns_on_gradient_checkpointing(setup, caplog, lengthen):
    found = []
    for fits in (True, False):
        classifier, schedule, settings = setup(dropout=0.0, batch_tokens=1, lengthen=lengthen)
        failing_backward(classifier, lambda _, fits=fits, own=classifier: fits or own.recomputes)
        found.append(Trainer(classifier, settings).differentiate(next(schedule.steps(0, 1))))
    assert found[0] == found[1] and caplog.text.count("gradient checkpointing is now on") == 1


def test_the_curves_hold_speed_and_memory(setup, tmp_path):
    monitor = Recorder(tmp_path)
    train(*setup(max_steps=1), monitor)
    assert monitor.curve("train/tokens_per_second")[1] > 0
    assert 50 < monitor.curve("train/peak_memory_mb")[1] < 50_000


def test_other_failures_are_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="size"), memory_advice():
        torch.ones(2) + torch.ones(3)


@pytest.mark.parametrize("wanted", ["gpu", "cuda", "mps"])
def test_a_missing_gpu_fails_and_names_the_way_out(wanted):
    if choose_device("auto") != "cpu":
        pytest.skip("this machine has a GPU")
    with pytest.raises(LdkpError, match="--set device=cpu"):
        choose_device(wanted)


def test_the_core_imports_with_only_torch_and_transformers():
    absent = ["pydantic", "orjson", "zstandard", "pyarrow", "xxhash", "psutil", "hypothesis"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "import benchmarks.attention; from ldkp.methods.neural import encoders, optimisation"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
