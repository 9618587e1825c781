"""Allocations that really fail, in processes whose address space is capped."""

import os
import resource
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
import transformers

from ldkp.methods.neural.subwords import Subwords, build_vocabulary
from ldkp.methods.neural.tagger import Tagger
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.trainer import Trainer
from ldkp.methods.neural.windows import Windowing
from tests.methods.neural.toys import toy_paper

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS")]

# One tensor of the feed-forward layer is 8 MB for a window, and 256 MB for a whole batch.
WINDOW, BATCH, SPARE_MB = 256, 8192, 200
PAPERS = [toy_paper(number, 1600) for number in range(8)]


def wide_tagger(folder, batch_tokens):
    torch.manual_seed(0)
    config = transformers.LongformerConfig(
        vocab_size=200, hidden_size=16, num_attention_heads=2, num_hidden_layers=1, num_labels=3,
        intermediate_size=8192, attention_window=16, hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )  # fmt: skip
    model, subwords = transformers.LongformerForTokenClassification(config), Subwords(folder)
    windowing = Windowing(WINDOW, 0.0, True, subwords.first_id, subwords.separator_id)
    classifier = TokenClassifier(model).eval()
    return Tagger(classifier, subwords, windowing, precision="fp32", batch_tokens=batch_tokens)


def cap_memory():
    limit = psutil.Process().memory_info().vms + (SPARE_MB << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))


def predict(folder):
    def tagged(batch_tokens):
        taggings = wide_tagger(folder, batch_tokens).taggings((each, None) for each in PAPERS)
        return np.concatenate([each.probabilities for each in taggings])

    expected = tagged(WINDOW)
    cap_memory()
    np.testing.assert_allclose(tagged(BATCH), expected, atol=1e-6)


def differentiate(folder, rank, size):
    def gradients(batch_tokens):
        tagger = wide_tagger(folder, batch_tokens)
        settings = SimpleNamespace(
            title_context=True, weight_decay=0, precision="fp32", batch_tokens=batch_tokens
        )
        trainer = Trainer(tagger.classifier, settings)
        rows = [
            row for each in PAPERS for row in tagger.windowing.rows(tagger.subwords.tokens(each))
        ]
        return trainer.differentiate(rows), [weight.grad for weight in trainer.weights]

    expected = gradients(WINDOW)
    if size > 1:
        meeting = f"file://{folder}/meeting"
        torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=size)
    if rank == size - 1:
        cap_memory()
    torch.testing.assert_close(gradients(BATCH), expected, atol=1e-5, rtol=1e-4)


def warnings_of(tmp_path, *calls):
    """How often each call, in a process of its own, says that it halves its batches."""
    build_vocabulary((paper.text for paper in PAPERS), tmp_path)
    start = f"from {__name__} import *; import pathlib; folder = pathlib.Path({str(tmp_path)!r});"
    # A new thread's heap would take address space that no tensor uses.
    quiet = {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "GLOO_SOCKET_IFNAME": "lo"}
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", start + call],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | quiet,
        )
        for call in calls
    ]
    try:
        errors = [run.communicate(timeout=300)[1] for run in runs]
    finally:
        for run in runs:
            run.kill()
    assert not any(run.returncode for run in runs), errors
    return [text.count("did not fit in memory") for text in errors]


def test_prediction_goes_on_with_smaller_batches(tmp_path):
    assert warnings_of(tmp_path, "predict(folder)") == [1]


def test_a_step_keeps_its_gradient(tmp_path):
    assert warnings_of(tmp_path, "differentiate(folder, 0, 1)") == [1]


def test_a_step_keeps_its_gradient_when_one_of_two_processes_runs_out(tmp_path):
    calls = (f"differentiate(folder, {rank}, 2)" for rank in range(2))
    assert warnings_of(tmp_path, *calls) == [0, 1]
