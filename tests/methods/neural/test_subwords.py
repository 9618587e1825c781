import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer, processors

from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.methods.neural.subwords import Subwords, build_vocabulary, fetch_vocabulary, within_scope
from ldkp.methods.neural.windows import UNLABELLED

TEXT = "Deep neural networks (DNNs) learn real-time parsing, and deep trees do not."


@pytest.fixture(scope="module", params=["wordpiece", "byte-level", "sentencepiece"])
def subwords(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    if request.param == "wordpiece":
        build_vocabulary([TEXT], folder)
    else:
        kind = ByteLevelBPETokenizer if request.param == "byte-level" else SentencePieceBPETokenizer
        tokenizer = kind()
        special = ["<s>", "<pad>", "</s>", "<unk>"]
        tokenizer.train_from_iterator([TEXT], special_tokens=special, show_progress=False)
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        tokenizer.enable_truncation(4)
        tokenizer.save(str(folder / "tokenizer.json"))
    return Subwords(folder)


def plain(text):
    return Document("a", sections=(Section("", text),))


def test_words_get_the_sub_words_that_they_have_in_running_text(subwords):
    running = subwords.tokenizer.encode(" " + TEXT, add_special_tokens=False).ids
    assert len(running) > 12
    assert subwords.tokens(plain(TEXT)).ids.tolist() == running


def test_the_label_is_on_the_first_letter_and_not_on_the_bracket(subwords):
    tokens = subwords.tokens(plain(TEXT), "BIIBOOOOOOOO")
    assert tokens.labels[tokens.labels != UNLABELLED].tolist() == [1, 2, 2, 1] + [0] * 8
    pieces = [subwords.tokenizer.id_to_token(n).lower() for n in tokens.ids[tokens.labels == 1]]
    assert [piece.lstrip("ġ▁(")[:1] for piece in pieces] == ["d", "d"]


@given(
    st.text() | st.lists(st.sampled_from(["\u200b", "\ud835", " ", "a", "é", "深"])).map("".join)
)
def test_every_word_has_exactly_one_label(subwords, text):
    assert (subwords.tokens(plain(text)).labels != UNLABELLED).sum() == len(text.split())


def test_special_tokens_in_a_paper_are_text(subwords):
    ids = subwords.tokens(plain("[SEP] [CLS] [PAD] <s> </s> <pad>")).ids
    pad = subwords.tokenizer.token_to_id("<pad>") or 0
    assert not np.isin(ids, [subwords.first_id, subwords.separator_id, pad]).any()


def test_the_first_line_of_plain_text_is_its_title(subwords):
    titled = subwords.tokens(Document("a", "deep trees", TEXT))
    assert subwords.tokens(plain(f"\n deep trees\n{TEXT}")).title == titled.title
    assert titled.title == len(subwords.tokens(plain("deep trees")).ids)


def test_scopes():
    paper = Document("a", "Title", "Abstract", (Section("", "Body"),))
    assert within_scope(paper, "whole") == (paper, None)
    assert within_scope(paper, "first_window") == (paper, 1)
    assert within_scope(paper, "abstract") == (Document("a", "Title", "Abstract"), None)
    assert within_scope(plain("Body"), "abstract") == (plain("Body"), 1)


def test_a_checkpoint_with_only_a_list_of_pieces_is_converted(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ntree\n##s\n")
    fetch_vocabulary(str(tmp_path), tmp_path)
    assert Subwords(tmp_path).tokens(plain("Trees")).ids.tolist() == [5, 6]


def test_a_path_that_is_no_model_is_named(tmp_path):
    for encoder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(LdkpError, match=f"neural.encoder={encoder}"):
            fetch_vocabulary(str(encoder), tmp_path)
