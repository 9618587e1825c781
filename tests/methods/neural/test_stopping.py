"""A training that a real signal stops, at each kind of moment."""

import json
import logging
import signal
import threading
from itertools import count

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.optim.optimizer import register_optimizer_step_post_hook

from ldkp.methods.neural import state
from ldkp.methods.neural.optimisation import CRITERION, train
from tests.methods.neural.toys import Killed, Recorder, weights

# A step is one batch, and a validation follows each even step.
RECIPE = {"max_steps": 6, "validations": 3, "batch_tokens": 4096, "checkpoint_minutes": 60}


class Stop(BaseException):
    pass


@pytest.fixture
def stop():
    """Signals the main thread, and returns once that has been interrupted."""
    heard = threading.Event()

    def handle(*_):
        if not heard.is_set():
            heard.set()
            raise Stop

    def send():
        heard.clear()
        # A signal that comes just as a wait begins does not end it.
        while not heard.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
            heard.wait(0.1)

    before = signal.signal(signal.SIGTERM, handle)
    yield send
    signal.signal(signal.SIGTERM, before)


def on_call(number, act):
    calls = count(1)
    return lambda *_: act() if next(calls) == number else None


def run(setup, monitor, prepare=lambda _: None, validating=lambda: None, **changes):
    """The second validation is the best, so that one which is skipped changes the result."""
    classifier, *rest = setup(**RECIPE | changes)
    prepare(classifier)

    def validate():
        validating()
        return {CRITERION: float(max(monitor.curve("train/loss"), default=4) == 4)}

    return train(classifier, *rest, monitor, validate), weights(classifier)


@pytest.fixture(scope="module")
def undisturbed(setup, tmp_path_factory):
    monitor = Recorder(tmp_path_factory.mktemp("whole"))
    result = run(setup, monitor)
    assert result[0]["best_step"] == 4
    return result, load_file(monitor.checkpoints / state.CHECKPOINT)


@pytest.fixture
def resumes(setup, tmp_path, undisturbed, caplog):
    caplog.set_level(logging.INFO)

    def resumes(step, **stopping):
        monitor = Recorder(tmp_path)
        with pytest.raises(Stop):
            run(setup, monitor, **stopping)
        assert monitor.saves and f"Saved a checkpoint at step {step}" in caplog.text
        assert [path.name for path in tmp_path.iterdir()] == [state.CHECKPOINT]
        monitor = Recorder(tmp_path)
        resumed = run(setup, monitor), load_file(tmp_path / state.CHECKPOINT)
        torch.testing.assert_close(resumed, undisturbed, atol=0, rtol=0)
        assert list(monitor.curve("train/loss")) == list(range(step + 1, 7))
        return monitor

    return resumes


def in_forward(number, act):
    return lambda classifier: classifier.register_forward_hook(on_call(number, act))


def while_saving(monkeypatch, number, act):
    hook = on_call(number, act)
    monkeypatch.setattr(state, "save_file", lambda *arguments: (save_file(*arguments), hook()))


def test_in_the_forward_pass(resumes, stop):
    resumes(3, prepare=in_forward(4, stop))


def test_in_the_backward_pass(resumes, stop):
    resumes(3, prepare=lambda own: own.model.classifier.bias.register_hook(on_call(4, stop)))


def test_in_the_optimisers_update(resumes, stop):
    with register_optimizer_step_post_hook(on_call(3, stop)):
        resumes(3)


def test_in_a_validation_which_is_then_done_again(resumes, stop):
    assert list(resumes(4, validating=on_call(2, stop)).curve(CRITERION)) == [4, 6]


def test_in_a_checkpoints_own_save(resumes, stop, monkeypatch):
    while_saving(monkeypatch, 3, stop)
    resumes(3, checkpoint_minutes=0)


def test_more_signals_do_not_cut_the_save_short(resumes, stop, monkeypatch):
    while_saving(monkeypatch, 1, stop)
    resumes(3, prepare=in_forward(4, stop))


def test_a_save_that_fails_does_not_hide_the_stop(setup, tmp_path, stop, caplog):
    with pytest.raises(Stop):
        run(setup, Recorder(tmp_path, dies_after=1), in_forward(2, stop))
    assert "No checkpoint could be saved at step 1" in caplog.text


def test_a_stop_that_the_monitor_raises_ends_the_training(setup, tmp_path):
    class Stopping(Recorder):
        def saved(self):
            raise Stop

    with pytest.raises(Stop):
        run(setup, Stopping(tmp_path), checkpoint_minutes=0)


def test_a_stop_is_not_raised_inside_the_reading_of_a_checkpoint(
    setup, tmp_path, stop, monkeypatch
):
    with pytest.raises(Killed):
        run(setup, Recorder(tmp_path, dies_after=1), checkpoint_minutes=0)
    read = []
    monkeypatch.setattr(state, "load_file", lambda at: stop() or read.append(at) or load_file(at))
    with pytest.raises(Stop):
        run(setup, Recorder(tmp_path))
    assert read


def test_a_checkpoint_that_says_nothing_of_validation_resumes(setup, tmp_path, undisturbed):
    with pytest.raises(Killed):
        run(setup, Recorder(tmp_path, dies_after=4), checkpoint_minutes=0)
    path = tmp_path / state.CHECKPOINT
    with safe_open(path, "pt") as file:
        progress = {"format": 1, "at": json.loads(file.metadata()["progress"])["at"]}
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"progress": json.dumps(progress)})
    torch.testing.assert_close(run(setup, Recorder(tmp_path)), undisturbed[0], atol=0, rtol=0)
