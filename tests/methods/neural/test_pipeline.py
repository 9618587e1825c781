"""Many papers through the encoder together."""

import threading
import weakref
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import torch

from ldkp.documents import Document
from ldkp.errors import LdkpError, OutOfMemory
from ldkp.methods.prediction import predict_each
from tests.methods.neural.toys import toy_paper

# Of one window and of several, with titles that need different room.
PAPERS = [
    replace(toy_paper(n, 60 + n * 37 % 700), title="On compilers " * (n % 4 * 3)) for n in range(24)
] + [Document("empty"), Document("short", "compilers")]


def watched(tagger, see):
    """Calls `see` with each batch's ids, before its forward pass."""
    tagger.classifier.register_forward_pre_hook(lambda _, inputs: see(inputs[0]))
    return tagger


def probabilities(tagger, papers):
    return [each.probabilities for each in tagger.taggings((paper, None) for paper in papers)]


@pytest.mark.parametrize("lengthen", [True, False])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_papers_numbers_depend_on_neither_its_neighbours_nor_the_batch(
    new_tagger, precision, lengthen
):
    alone = new_tagger(batch_tokens=1, precision=precision, lengthen=lengthen)
    expected = [alone.tag(paper).probabilities for paper in PAPERS]
    assert list(map(len, expected)) == [len(paper.text.split()) for paper in PAPERS]
    np.testing.assert_equal(probabilities(replace(alone, batch_tokens=4096), PAPERS), expected)
    smaller = replace(alone, batch_tokens=700)
    np.testing.assert_equal(probabilities(smaller, PAPERS[::-1])[::-1], expected)


def test_a_gpus_few_shapes_change_only_the_rounding(new_tagger):
    shapes = set()
    tagger = watched(new_tagger(), lambda ids: shapes.add(ids.shape[1]))
    expected = probabilities(tagger, PAPERS)
    shapes.clear()
    vars(tagger)["inference"] = replace(tagger.inference, on_gpu=True)
    found = probabilities(tagger, PAPERS)
    assert shapes == {128, 256}
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-5)


def test_short_papers_fill_batches(new_tagger):
    sizes = []
    tagger = watched(new_tagger(batch_tokens=2048), lambda ids: sizes.append(len(ids)))
    papers = [toy_paper(number, 150) for number in range(20)]
    assert [paper for paper, _ in predict_each(tagger, papers, 5)] == papers
    assert sizes == [8, 8, 4]


def test_papers_are_read_and_decoded_during_a_forward_pass(new_tagger):
    read, decoded, passes, met = threading.Event(), threading.Event(), count(1), []

    def second_pass_waits(_):
        if next(passes) == 2:
            met.extend(event.wait(20) for event in (read, decoded))

    def readings():
        yield from [(toy_paper(0, 150), None)] * 2
        read.set()

    tagger = watched(new_tagger(batch_tokens=256), second_pass_waits)
    assert list(tagger.each(readings(), lambda _: decoded.set())) == [None, None]
    assert met == [True, True]


def test_an_endless_stream_is_read_only_so_far_ahead(new_tagger):
    numbers = count()
    # The first has a shape of its own, and the others have no window to fill a batch with.
    papers = (Document(str(number), "compilers" * (number == 0)) for number in numbers)
    assert len(list(islice(predict_each(new_tagger(batch_tokens=256), papers, 5), 600))) == 600
    assert next(numbers) < 900


def test_a_failure_is_one_papers_alone(new_tagger, monkeypatch):
    tagger, papers = new_tagger(), [toy_paper(number, 150) for number in range(6)]
    expected = [tagger.extract(paper, 5) for paper in papers]
    papers[1] = replace(papers[1], abstract="\N{SNOWMAN}")
    unknown = tagger.subwords.tokenizer.token_to_id("[UNK]")
    tokens, decode = tagger.subwords.tokens, type(tagger).decode

    def refuse(when, reason):
        if when:
            raise LdkpError(reason)

    watched(tagger, lambda ids: refuse((ids == unknown).any(), "encoding"))
    tagger.subwords.tokens = lambda paper: refuse(paper.id == "3", "cutting") or tokens(paper)
    monkeypatch.setattr(
        type(tagger),
        "decode",
        lambda own, at, top: refuse(at.document.id == "4", "decoding") or decode(own, at, top),
    )
    found = [prediction for _, prediction in predict_each(tagger, papers, 5)]
    errors = {each.id: each.error for each in found if each.error}
    assert errors == {"1": "encoding", "3": "cutting", "4": "decoding"}
    assert [found[n] for n in (0, 2, 5)] == [expected[n] for n in (0, 2, 5)]


def test_papers_before_an_unreadable_one_are_answered(new_tagger):
    def papers():
        yield from PAPERS[:3]
        raise LdkpError("unreadable")

    answered = []
    with pytest.raises(LdkpError, match="unreadable"):
        answered.extend(paper for paper, _ in predict_each(new_tagger(), papers(), 5))
    assert answered == PAPERS[:3]


def test_running_out_of_memory_halves_the_batch_once_and_for_all(new_tagger, caplog):
    failed = []

    def holds_600(ids):
        assert not any(tensor() is not None for tensor in failed)
        if ids.numel() > 600:
            failed.append(weakref.ref(ids))
            raise torch.OutOfMemoryError

    tagger, expected = watched(new_tagger(), holds_600), probabilities(new_tagger(), PAPERS)
    for _ in range(2):
        np.testing.assert_equal(probabilities(tagger, PAPERS), expected)
    assert len(failed) == 2 and caplog.text.count("did not fit in memory") == 1


def test_a_window_that_does_not_fit_ends_the_run(new_tagger):
    tagger = watched(new_tagger(), lambda _: torch.empty(1 << 55))
    with pytest.raises(OutOfMemory, match=r"neural\.window_tokens"):
        list(predict_each(tagger, PAPERS, 5))
