"""The fused attention against transformers' own. These need only torch and transformers."""

import copy
from types import SimpleNamespace

import pytest
import torch
import transformers

from ldkp.methods.neural.attention import BLOCK
from ldkp.methods.neural.encoders import longest_input, to_longformer
from ldkp.methods.neural.kernels import one_dnn_serves
from ldkp.methods.neural.token_classifier import TokenClassifier
from tests.methods.neural.toys import CUDA

SHAPE = {
    "vocab_size": 50,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
    "num_labels": 3,
    # Large weights make attention sharp, so that a wrong key shows in the output.
    "initializer_range": 0.2,
}
# For each row of a batch, its length and its global positions.
BATCHES = {
    "one token": [(1, [])],
    "shorter than the window": [(7, [0])],
    "odd length": [(2 * BLOCK + 45, [])],
    "whole blocks": [(2 * BLOCK, [0, 1, 2])],
    "padding": [(2 * BLOCK + 1, []), (3, []), (BLOCK, [])],
    "uneven global tokens": [(BLOCK + 77, [0, 5, BLOCK, BLOCK + 76]), (90, []), (9, [*range(9)])],
}


def longformer(device="cpu", **changes):
    torch.manual_seed(0)
    config = transformers.LongformerConfig(
        **SHAPE | changes, attention_window=[8, 32], max_position_embeddings=4 * BLOCK
    )
    return transformers.LongformerForTokenClassification(config).to(device)


def inputs(rows, device="cpu", padding=1):
    real = torch.arange(max(length for length, _ in rows)) < torch.tensor([[n] for n, _ in rows])
    is_global = torch.zeros_like(real)
    for row, (_, positions) in enumerate(rows):
        is_global[row, positions] = True
    ids = torch.randint(3, 50, real.shape).masked_fill(~real, padding)
    return ids.to(device), real.to(device), is_global.to(device)


def gradients(model, logits):
    model.zero_grad()
    logits.float().logsumexp(-1).mean().backward()
    return {
        name: torch.zeros_like(weight) if weight.grad is None else weight.grad.clone()
        for name, weight in model.named_parameters()
    }


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("case", BATCHES)
def test_outputs_and_gradients_are_the_stock_models(case, device):
    model = longformer(device)
    ids, real, is_global = inputs(BATCHES[case], device)
    stock = model(ids, real.long(), is_global.long()).logits[real]
    ours = TokenClassifier(model)(ids, real, is_global)[real]
    with torch.inference_mode():
        inferred = TokenClassifier(model)(ids, real, is_global)[real]
    torch.testing.assert_close((ours, inferred), (stock, stock), atol=5e-5, rtol=1e-4)
    expected = gradients(model, stock)
    torch.testing.assert_close(gradients(model, ours), expected, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("case", ["odd length", "padding", "uneven global tokens"])
def test_bf16_is_the_stock_fp32_to_within_rounding(case, device):
    model = longformer(device)
    ids, real, is_global = inputs(BATCHES[case], device)
    stock = model(ids, real.long(), is_global.long()).logits[real]
    with torch.autocast(device, torch.bfloat16):
        ours = TokenClassifier(model)(ids, real, is_global)[real]
        with torch.no_grad():
            inferred = TokenClassifier(model)(ids, real, is_global)[real]
    for logits in (ours, inferred):
        assert logits.dtype == torch.bfloat16
        assert (logits - stock).norm() < 0.03 * stock.norm()
    expected = gradients(model, stock)
    for name, found in gradients(model, ours).items():
        assert (found - expected[name]).norm() <= 0.1 * expected[name].norm() + 1e-3, name


@pytest.fixture
def another_torch(monkeypatch):
    one_dnn_serves.cache_clear()
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    yield monkeypatch
    one_dnn_serves.cache_clear()


@pytest.mark.parametrize(
    "changed",
    [
        SimpleNamespace(),
        SimpleNamespace(_linear_pointwise=lambda inputs: inputs),
        SimpleNamespace(_linear_pointwise=lambda inputs, weight, *_: inputs @ weight.T),
    ],
    ids=["gone", "other arguments", "other meaning"],
)
def test_prediction_outlives_a_change_to_torchs_private_dense_layer(another_torch, changed):
    another_torch.setattr(torch.ops, "mkldnn", changed)
    model = longformer().eval()
    ids, real, is_global = inputs(BATCHES["odd length"])
    with torch.no_grad():
        torch.testing.assert_close(TokenClassifier(model)(ids, real, is_global), model(ids).logits)


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx512_bf16"), reason="needs AVX-512")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_this_torch_still_has_the_faster_dense_layer(dtype):
    assert one_dnn_serves(dtype)


def test_training_in_bf16_calls_no_private_operator(another_torch):
    model = longformer()
    another_torch.setattr(torch.ops, "aten", SimpleNamespace())
    with torch.autocast("cpu"):
        logits = TokenClassifier(model)(*inputs(BATCHES["odd length"]))
    assert gradients(model, logits)["longformer.encoder.layer.0.attention.self.key.weight"].any()


def test_another_activation_is_kept():
    model = longformer(hidden_act="relu").eval()
    ids, real, is_global = inputs(BATCHES["odd length"])
    with torch.no_grad():
        torch.testing.assert_close(TokenClassifier(model)(ids, real, is_global), model(ids).logits)


def test_gradient_checkpointing_changes_no_gradient():
    model = longformer(hidden_dropout_prob=0.1, attention_probs_dropout_prob=0.1).train()
    ids, real, is_global = inputs(BATCHES["uneven global tokens"])
    found, kept = [], []
    for recomputes in (False, True):
        torch.manual_seed(1)
        kept.append([])
        keep = lambda tensor: kept[-1].append(tensor.numel()) or tensor  # noqa: E731
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            logits = TokenClassifier(model, recomputes)(ids, real, is_global)[real]
        found.append(gradients(model, logits))
    torch.testing.assert_close(*found, atol=0, rtol=0)
    assert sum(kept[1]) < sum(kept[0]) / 4


@pytest.mark.parametrize("bf16", [False, True])
def test_attention_dropout_applies_in_training_only(bf16):
    classifier = TokenClassifier(longformer(attention_probs_dropout_prob=0.5))
    batch = inputs(BATCHES["odd length"])
    with torch.autocast("cpu", enabled=bf16):
        assert not torch.equal(classifier.train()(*batch), classifier(*batch))
        assert torch.equal(classifier.eval()(*batch), classifier(*batch))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_converted_encoder_gives_its_sources_output_on_short_input(kind):
    config = transformers.AutoConfig.for_model(kind, **SHAPE, max_position_embeddings=40)
    source = transformers.AutoModelForTokenClassification.from_config(config).eval()
    model = to_longformer(copy.deepcopy(source), length=200, attention_window=64)
    ids, real, is_global = inputs([(31, [0, 1]), (12, [])], padding=config.pad_token_id)
    expected = source(ids, real.long()).logits[real]
    torch.testing.assert_close(TokenClassifier(model)(ids, real, is_global)[real], expected)
    torch.testing.assert_close(model(ids, real.long()).logits[real], expected)

    assert longest_input(model) == 200
    positions, period = (
        model.base_model.embeddings.position_embeddings.weight,
        longest_input(source),
    )
    assert torch.equal(positions[-200:][:period], positions[-200:][period : 2 * period])
    assert (
        TokenClassifier(model)(*inputs([(200, [0])], padding=config.pad_token_id)).isfinite().all()
    )
