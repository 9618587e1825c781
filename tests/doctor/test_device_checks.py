import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers
from packaging.requirements import Requirement

from ldkp.doctor import speed
from ldkp.doctor.agreement import check_attention
from ldkp.doctor.architecture import Architecture, StockClassifier
from ldkp.doctor.epoch import estimate_epoch
from ldkp.doctor.examination import examine
from ldkp.methods.neural import attention, kernels, token_classifier
from ldkp.methods.neural.encoders import new_model
from ldkp.settings.loading import PROFILES, profile_settings
from tests.nvidia import fit

DEMO = profile_settings("demo").neural
TINY = Architecture.of(DEMO)
SMALL = {"neural.encoder": "tiny", "neural.attention_window": 32, "neural.window_tokens": 64}


def statuses(findings):
    return {name: finding["status"] for name, finding in findings.items()}


def test_a_sound_machine(doctor, home):
    status, said, _ = doctor()
    assert (status, said["ok"], said["profile"]) == (0, True, "demo")
    names = ["device", "store", "mlflow", "prefect", "encoder", "attention", "speed", "epoch"]
    assert statuses(said["findings"]) == dict.fromkeys(names, "ok")
    ours, stock = (said["findings"]["speed"]["figures"][side] for side in ("ldkp", "stock"))
    assert 0 < ours["peak_mb"] < stock["peak_mb"]
    epoch = said["findings"]["epoch"]["figures"]
    tokens = epoch["hours"]["large"] * 3600 * ours["training_tokens_per_second"]
    assert tokens == pytest.approx(90_019 * epoch["tokens_per_paper"])
    assert [path for path in home.rglob("*") if path.is_file()] == []


def narrower(monkeypatch):
    plan = attention.plan_layout
    monkeypatch.setattr(token_classifier, "plan_layout", lambda a, b, n, *c: plan(a, b, n - 2, *c))


def with_keys(change):
    def spoil(monkeypatch):
        fused = attention._fused
        monkeypatch.setattr(attention, "_fused", lambda q, k, *rest: fused(q, change(k), *rest))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "forward_agrees"),
    [(narrower, False), (with_keys(torch.detach), True), (with_keys(lambda k: k / 0), False)],
)
def test_a_broken_attention_fails(monkeypatch, spoil, forward_agrees):
    spoil(monkeypatch)
    base = Architecture.of(profile_settings("gpu").neural)
    found = check_attention(base, "cpu", "fp32")
    assert found.status == "failed" and "Do not train here" in found.message
    assert (found.figures["fp32"]["forward"] < 1e-3) == forward_agrees


def test_a_fault_of_bf16_alone_has_its_own_remedy(monkeypatch):
    assert check_attention(TINY, "cpu", "bf16").status == "ok"
    backward = kernels.BlockwiseAttention.backward
    halved = staticmethod(lambda context, slopes: backward(context, slopes / 2))
    monkeypatch.setattr(kernels.BlockwiseAttention, "backward", halved)
    assert check_attention(TINY, "cpu", "bf16").message.endswith("Set neural.precision=fp32.")


def test_failures_stop_no_other_check(doctor, monkeypatch):
    with_keys(lambda keys: keys / 0)(monkeypatch)
    status, said, err = doctor(f"store={__file__}/store")
    assert (status, said["ok"]) == (1, False)
    failed = dict.fromkeys(["store", "attention", "speed"], "failed") | {"epoch": "not checked"}
    assert statuses(said["findings"]) == dict.fromkeys(said["findings"], "ok") | failed
    assert "set LDKP_STORE to another folder" in err and "Do not train here" in err


def with_room_for(windows, kind, monkeypatch):
    forward = kind.forward

    def limited(self, ids, *rest):
        if len(ids) > windows:
            raise torch.OutOfMemoryError("out of memory")
        return forward(self, ids, *rest)

    monkeypatch.setattr(kind, "forward", limited)


def test_memory_that_is_short(monkeypatch):
    with_room_for(0, StockClassifier, monkeypatch)
    found = speed.check_speed(TINY, "cpu", DEMO)
    assert found.status == "ok" and "stock transformers: out of memory" in found.message
    with_room_for(1, token_classifier.TokenClassifier, monkeypatch)
    found = speed.check_speed(TINY, "cpu", DEMO)
    assert found.status == "warning" and "Lower neural.batch_tokens" in found.message


def test_a_model_too_large_for_a_cpu_is_scaled_and_says_so(monkeypatch):
    # Each reading of this clock is a second after the last.
    ticks = iter(range(10_000))
    monkeypatch.setattr(speed, "time", SimpleNamespace(perf_counter=ticks.__next__, monotonic=int))
    monkeypatch.setattr(speed, "_CPU_WORK", 256 * 64**2)
    found = speed.check_speed(TINY, "cpu", DEMO)
    assert "Only 1 of the 2 layers ran" in found.message
    rate = found.figures["ldkp"]["training_tokens_per_second"]
    assert rate == pytest.approx(1 / (1 / 256 + 1 / DEMO.step_tokens) / 2)


def test_the_architecture_is_that_of_the_training(tmp_path):
    assert not any(Architecture.of(profile_settings(each).neural).caveat for each in PROFILES)
    trained = new_model(DEMO, SimpleNamespace(vocabulary_size=TINY.vocabulary))
    assert TINY.model().num_parameters() == pytest.approx(trained.num_parameters(), rel=1e-3)
    transformers.RobertaConfig(hidden_size=96, max_position_embeddings=514).save_pretrained(
        tmp_path
    )
    chosen = {"neural.encoder": str(tmp_path), "neural.lengthen": False}
    found = Architecture.of(profile_settings("gpu", chosen).neural)
    assert (found.width, found.length) == (96, 512) and "would train as it is" in found.caveat


@pytest.mark.parametrize(
    ("profile", "changes", "tokens"),
    [
        # 7,956 sub-words, an overlap of 256 twice, the title twice more, and three marks a window.
        ("gpu", {}, 7956 + 2 * 256 + 2 * 12 + 3 * 3),
        ("paper", {}, 4096),
        ("cpu", {}, 768),
        ("cpu", {"neural.tokens_per_paper": 1024}, 1024),
        ("cpu", {"neural.scope": "abstract"}, 204 + 3),
    ],
)
def test_an_epoch_follows_the_settings(profile, changes, tokens):
    settings = profile_settings(profile, changes | {"neural.processes": 2}).neural
    for device, devices in (("cpu", 1), ("cuda", 2)):
        hours = estimate_epoch(settings, settings.window_tokens, 1000, device).figures["hours"]
        assert hours["small"] == pytest.approx(20_000 * tokens / 1000 / 3600 / devices, rel=0.03)


@pytest.mark.parametrize(
    ("broken", "pool", "profile", "status", "words"),
    [
        (False, None, "auto", "ok", "runs the profile cpu on the CPU"),
        (False, "gpu", "auto", "warning", "on a machine with a GPU"),
        (False, "gpu", "gpu", "failed", "finds no such GPU"),
        (False, "cpu", "gpu", "warning", "sends its trainings to the gpu pool"),
        (True, "gpu", "auto", "failed", "Install a CUDA build"),
        (True, None, "auto", "failed", "Install a CUDA build"),
        (True, None, "cpu", "warning", "Install a CUDA build"),
        (True, "cpu", "auto", "warning", "Install a CUDA build"),
    ],
)
def test_the_verdict_on_the_device(monkeypatch, tmp_path, broken, pool, profile, status, words):
    fit(monkeypatch, tmp_path, {}, driver_count=int(broken))
    checkup = examine(profile, SMALL | {"neural.step_tokens": 64}, pool, {})
    found = checkup.findings["device"]
    assert found.status == status and words in found.message
    assert checkup.named("failed") == ["device"] * (status == "failed")


def brought_by(*names):
    found, waiting = {}, list(names)
    while waiting:
        distribution = metadata.distribution(waiting.pop())
        if found.setdefault(distribution.name, distribution) is distribution:
            needs = map(Requirement, distribution.requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found.values()


def test_torch_transformers_and_pydantic_are_enough(tmp_path):
    packages = tmp_path / "packages"
    packages.mkdir()
    for distribution in brought_by("torch", "transformers", "pydantic"):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(distribution.locate_file(top))
    path = os.pathsep.join([str(packages), str(Path(__file__).parents[2] / "src")])
    # Without `site`, nothing else that is installed can be imported.
    command = [sys.executable, "-S", "-m", "ldkp", "doctor", "--json", "--profile", "demo"]
    env = os.environ | {"PYTHONPATH": path, "LDKP_HOME": str(tmp_path / "home")}
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [progress] = done.stderr.splitlines()
    assert progress.startswith("Measuring")
    found = statuses(json.loads(done.stdout)["findings"])
    assert found == dict.fromkeys(found, "ok") | dict.fromkeys(
        ["store", "mlflow", "prefect", "encoder"], "not checked"
    )
