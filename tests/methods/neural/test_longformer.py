"""The `longformer` method from a corpus to keyphrases, on tiny real models."""

import json
import logging
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch
import transformers
from safetensors.torch import load_file

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.methods.neural import job, longformer
from ldkp.methods.neural.tagger import Tagger
from ldkp.methods.protocol import TrainingData
from ldkp.settings.loading import profile_settings
from ldkp.stages.stage import Stage, digest
from ldkp.stages.workspace import Workspace
from tests.methods.neural.toys import FILLER, Killed, Recorder, toy_paper

SMALL = {"window_tokens": 64, "attention_window": 16, "epochs": 4, "step_tokens": 256}


def settings(**neural):
    return profile_settings("demo", {"device": "cpu", "neural": SMALL | neural})


def corpus(workspace, papers):
    def write(folder, papers):
        return {"rows_out": write_shards(folder, papers, "toys")}

    return Corpus("toys", workspace.run(Stage("toys", write, {"papers": list(papers)})))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("store"), workers=1)


@pytest.fixture(scope="module")
def data(store):
    papers = [*map(toy_paper, range(36))]
    return TrainingData(corpus(store, papers[:30]), corpus(store, papers[30:]))


@pytest.fixture(scope="module")
def fit(store, data, tmp_path_factory):
    def fit(data=data, monitor=None, **neural):
        folder = tmp_path_factory.mktemp("tagger")
        monitor = monitor or Recorder(tmp_path_factory.mktemp("checkpoints"))
        stage = longformer.plan_training("longformer", data, settings(**neural), store)
        return folder, stage.write(folder, **stage.inputs, **stage.options, monitor=monitor)

    return fit


@pytest.fixture(scope="module")
def model(fit):
    return fit(epochs=10, dropout=0)[0]


def chosen(model, paper, **neural):
    prediction = longformer.load("longformer", model, settings(**neural)).extract(paper, 10)
    return {keyphrase.phrase for keyphrase in prediction.keyphrases[: prediction.chosen]}


@pytest.mark.parametrize("decoding", ["ranked", "argmax"])
def test_a_keyphrase_far_past_the_first_window_is_found(model, decoding):
    paper = toy_paper(100, words=1000)
    early, late = paper.keyphrases
    assert chosen(model, replace(paper, keyphrases=()), decoding=decoding) == {early, late}
    for scope in ("first_window", "abstract"):
        assert chosen(model, paper, decoding=decoding, scope=scope) == {early}


def reading(model, profile, **neural):
    chosen = profile_settings(profile, {"device": "cpu", "neural": neural})
    tagger = longformer.load("longformer", model, chosen)
    return tagger.scope, tagger.decoding


def test_a_model_keeps_its_scope_and_decoding_unless_the_user_sets_others(fit, model):
    as_published, _ = fit(scope="first_window", decoding="argmax", max_steps=1)
    assert reading(as_published, "cpu") == ("first_window", "argmax")
    assert reading(as_published, "cpu", scope="whole") == ("whole", "argmax")
    assert reading(model, "paper") == ("whole", "ranked")
    assert reading(model, "paper", decoding="argmax") == ("whole", "argmax")


def test_a_model_that_saved_neither_takes_the_profiles(model, tmp_path):
    older = shutil.copytree(model, tmp_path / "model")
    description = json.loads((older / "tagger.json").read_text())
    del description["settings"]
    (older / "tagger.json").write_text(json.dumps(description))
    assert reading(older, "cpu") == ("whole", "ranked")
    assert reading(older, "paper") == ("first_window", "argmax")


def test_predictions_are_not_shared_by_settings_that_may_give_others():
    others = [settings(), settings(scope="whole"), profile_settings("demo", {"neural": SMALL})]
    assert len({digest(longformer.prediction_settings("longformer", one)) for one in others}) == 3


def test_a_phrase_on_a_windows_edge_is_found_once(model):
    tagger = longformer.load("longformer", model, settings(decoding="argmax"))
    for before in range(45, 66):
        words = FILLER * 10
        text = " ".join([*words[:before], "hidden Markov models", *words[:30]])
        paper = Document("a", "On compilers", "", (Section("", text),))
        found = {k.phrase: len(k.offsets) for k in tagger.extract(paper, 10).keyphrases}
        assert found == {"compilers": 1, "hidden Markov models": 1}


@pytest.mark.parametrize("text", ["", " \n", "...", "\u200b", "word", "x-" * 400])
def test_odd_documents_do_not_fail(model, text):
    found = chosen(model, Document("a", sections=(Section("", text),)))
    assert all(phrase in text for phrase in found)


def test_the_folder_loads_in_plain_transformers(model):
    stock = transformers.AutoModelForTokenClassification.from_pretrained(model)
    assert type(stock) is transformers.LongformerForTokenClassification
    assert stock.config.id2label == {0: "O", 1: "B", 2: "I"}
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    inputs = tokenizer(f"on compilers {tokenizer.sep_token} we show sparse grids")
    ids = torch.tensor([inputs["input_ids"]])
    logits = stock(ids, global_attention_mask=(torch.arange(ids.shape[1]) < 3)[None].long()).logits
    tagger = replace(Tagger.load(model, "cpu"), precision="fp32")
    ours = tagger.tag(Document("a", "On compilers", "We show sparse grids")).probabilities
    np.testing.assert_allclose(logits[0, [1, 2, 4, 5, 6, 7]].softmax(-1).detach(), ours, atol=1e-5)


def test_the_same_training_writes_the_same_bytes(fit):
    one, other = (
        {path.name: path.read_bytes() for path in fit(max_steps=2)[0].iterdir()} for _ in "12"
    )
    assert one == other


@pytest.mark.parametrize(
    ("kind", "lengthen", "becomes", "window"),
    [
        ("bert", True, "longformer", 64),
        ("bert", False, "bert", 48),
        ("roberta", False, "roberta", 47),
        ("modernbert", True, "modernbert", 48),
        ("longformer", True, "longformer", 47),
    ],
)
def test_other_encoders_train_through_the_same_code(
    fit, model, tmp_path, kind, lengthen, becomes, window
):
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=200, num_hidden_layers=2, max_position_embeddings=48, **shape, **ids
    )
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    shutil.copy(model / "tokenizer.json", tmp_path)
    folder, counts = fit(
        encoder=str(tmp_path), lengthen=lengthen, epochs=2, gradient_checkpointing=True
    )
    tagger = Tagger.load(folder, "cpu")
    assert (tagger.classifier.model.config.model_type, tagger.windowing.size) == (becomes, window)
    assert counts["best_validation_f1"] > 0.25


def test_the_papers_procedure_trains_without_validation_papers(fit, data, model):
    paper = {"title_context": False, "scope": "first_window", "tags": "literal", "epochs": 1}
    folder, counts = fit(TrainingData(data.train), encoder=str(model), **paper)
    assert counts["steps"] == 8 and "best_step" not in counts
    assert len(chosen(folder, toy_paper(100))) == 2


def test_papers_without_keyphrases_are_left_out_and_counted(fit, store):
    bare = replace(toy_paper(1), keyphrases=())
    _, counts = fit(TrainingData(corpus(store, [toy_paper(0), bare])), max_steps=1)
    assert (counts["rows_out"], counts["dropped/no_keyphrases"]) == (1, 1)
    with pytest.raises(LdkpError, match="keyphrases that occur"):
        fit(TrainingData(corpus(store, [replace(bare, keyphrases=("absent",))])))


def test_only_settings_that_change_the_steps_redo_a_training(store, data):
    def key(**neural):
        return longformer.plan_training("longformer", data, settings(**neural), store).key

    assert key() == key(batch_tokens=64, gradient_checkpointing=True, processes=2)
    assert len({key(), key(learning_rate=0.1), key(tags="literal")}) == 3
    anywhere = profile_settings("demo", {"neural": SMALL})
    assert longformer.plan_training("longformer", data, anywhere, store).key != key()


def test_planning_does_not_import_torch(data, tmp_path):
    code = f"""
import sys
from ldkp.corpora.preparation import open_prepared
from ldkp.methods.neural import longformer
from ldkp.settings.loading import profile_settings
data = longformer.TrainingData(open_prepared({data.train.output.location!r}))
settings = profile_settings("demo")
longformer.plan_training("longformer", data, settings, longformer.Workspace({str(tmp_path)!r}, 1))
longformer.prediction_settings("longformer", settings)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bad_model_folders_are_refused(model, tmp_path):
    def refused(message):
        with pytest.raises(LdkpError, match=message):
            longformer.load("longformer", folder, settings())

    folder = None
    refused("needs a trained model")
    folder = shutil.copytree(model, tmp_path / "model")
    weights = folder / "model.safetensors"
    torch.save(load_file(weights), folder / "pytorch_model.bin")
    weights.write_bytes(weights.read_bytes()[:500])
    refused("could not be loaded")
    weights.unlink()
    refused("no file named model.safetensors")
    (folder / "tagger.json").write_text(json.dumps({"format": 99}))
    refused("format version 99")
    (folder / "tagger.json").unlink()
    refused("is not a tagger")


def assert_same_weights(one, other, tolerance=0.0):
    weights = (load_file(folder / "model.safetensors") for folder in (one, other))
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("step_tokens", [64, 320])
def test_two_processes_train_as_one_does_and_only_one_reports(fit, tmp_path, step_tokens):
    """With 64 sub-words a step, one process often has no window."""
    recipe = {"dropout": 0, "max_steps": 6, "step_tokens": step_tokens, "batch_tokens": 64}
    alone, together = Recorder(tmp_path / "alone"), Recorder(tmp_path / "together")
    one, counts = fit(monitor=alone, **recipe)
    two, same_counts = fit(monitor=together, processes=2, **recipe)
    assert [step for step, _ in together.points] == [step for step, _ in alone.points]
    assert together.saves == 1
    for name in ("train/loss", "train/gradient_norm", "validation/f1"):
        assert together.curve(name) == pytest.approx(alone.curve(name), rel=1e-3)
    assert same_counts == pytest.approx(counts)
    assert sorted(path.name for path in two.iterdir()) == sorted(p.name for p in one.iterdir())
    assert_same_weights(one, two, 1e-3)


@pytest.mark.slow
def test_two_processes_resume(fit, tmp_path):
    recipe = {"processes": 2, "max_steps": 6, "checkpoint_minutes": 0}
    whole, _ = fit(**recipe)
    with pytest.raises(Killed):
        fit(monitor=Recorder(tmp_path, dies_after=2), **recipe)
    monitor = Recorder(tmp_path)
    assert_same_weights(whole, fit(monitor=monitor, **recipe)[0])
    assert monitor.points[0][0] >= 3


def test_a_stop_while_the_decoding_is_fitted_costs_no_step(fit, tmp_path, monkeypatch):
    whole, _ = fit(max_steps=4)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "fit_pooling", lambda _: signal.raise_signal(signal.SIGINT))
        fit(monitor=Recorder(tmp_path), max_steps=4)
    monitor = Recorder(tmp_path)
    assert_same_weights(whole, fit(monitor=monitor, max_steps=4)[0])
    assert not monitor.points


@pytest.mark.slow
def test_two_processes_save_when_stopped_and_leave_none(fit, tmp_path, caplog):
    recipe = {"processes": 2, "epochs": 4}
    earlier = set(psutil.Process().children(recursive=True))
    started = set()

    def stopped_at(last, whom):
        class Stopper(Recorder):
            def log(self, metrics, step):
                if step >= last and not self.points:
                    super().log(metrics, step)
                    family = set(psutil.Process().children(recursive=True)) - earlier
                    started.update(family)
                    whom(family)

        return Stopper(tmp_path)

    def launcher(family):
        os.kill(os.getpid(), signal.SIGINT)

    def group(family):
        for process in family:
            process.terminate()
        launcher(family)

    def second_rank(family):
        ranks = [each for each in family if "spawn_main" in " ".join(each.cmdline())]
        max(ranks, key=lambda each: each.pid).kill()

    caplog.set_level(logging.INFO)
    stops = [(launcher, KeyboardInterrupt), (group, KeyboardInterrupt), (second_rank, LdkpError)]
    for number, (whom, ending) in enumerate(stops, 1):
        caplog.clear()
        monitor = stopped_at(10 * number, whom)
        with pytest.raises(ending):
            fit(monitor=monitor, **recipe)
        [saved] = map(int, re.findall(r"Saved a checkpoint at step (\d+)", caplog.text))
        assert monitor.saves == 1 and saved >= 10 * number
        assert not psutil.wait_procs(started, timeout=30)[1]
    monitor = Recorder(tmp_path)
    assert_same_weights(fit(**recipe)[0], fit(monitor=monitor, **recipe)[0])
    assert min(monitor.curve("train/loss")) == saved + 1


@pytest.mark.slow
def test_one_machines_processes_listen_only_on_loopback(fit, tmp_path):
    addresses, earlier = set(), set(psutil.Process().children(recursive=True))

    class Watcher(Recorder):
        def saved(self):
            for child in set(psutil.Process().children(recursive=True)) - earlier:
                sockets = child.net_connections()
                addresses.update(each.laddr.ip for each in sockets if each.status == "LISTEN")

    fit(monitor=Watcher(tmp_path), processes=2, max_steps=1)
    assert addresses and addresses <= {"127.0.0.1", "::1"}


@pytest.mark.slow
def test_a_failure_in_the_processes_keeps_its_message(fit):
    with pytest.raises(LdkpError, match="diverged"):
        fit(processes=2, learning_rate=1e30)


@pytest.mark.slow
def test_a_second_node_joins_with_the_logged_command(fit):
    nodes = []

    def join(record):
        if command := re.search(r"Run there: torchrun (.*)", record.getMessage()):
            torchrun = [sys.executable, "-m", "torch.distributed.run"]
            nodes.append(subprocess.Popen([*torchrun, *shlex.split(command[1])]))
        return True

    with socket.create_server(("127.0.0.1", 0)) as server:
        rendezvous = f"127.0.0.1:{server.getsockname()[1]}"
    logger = logging.getLogger("ldkp.methods.neural.launch")
    logger.addFilter(join)
    try:
        _, counts = fit(nodes=2, rendezvous=rendezvous, max_steps=3)
        assert counts["steps"] == 3 and [node.wait(60) for node in nodes] == [0]
    finally:
        logger.removeFilter(join)
        for node in nodes:
            node.terminate()
