import pytest

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.analysis import parts_of_speech as pos
from ldkp.methods.analysis import spacy_model
from ldkp.methods.analysis.arrays import analyse_afresh
from ldkp.methods.analysis.parts_of_speech import UNIVERSAL_TAGS, parts_of_speech

TEXT = "Nobody in Oslo ranks long, noisy papers by hand (see Table {}): everything takes time. "


def of(text):
    return analyse_afresh(Document("a", text))


@pytest.mark.parametrize("text", ["Graphs", "".join(map(TEXT.format, range(60)))], ids=len)
def test_the_tags_are_those_of_spacys_own_pipeline(text, monkeypatch):
    import spacy

    monkeypatch.setattr("ldkp.methods.analysis.spacy_inference._DISTINCT_AT_ONCE", 30)
    analysis = of(text)
    nlp = spacy.load(spacy_model.model_folder(), exclude=["parser", "ner", "lemmatizer"])
    spaces = [text[end : end + 1] == " " and end < len(text) - 1 for end in analysis.ends]
    doc = nlp(spacy.tokens.Doc(nlp.vocab, analysis.forms.of_tokens(), spaces))
    coarse = {"NOUN": "NOUN", "PROPN": "NOUN", "ADJ": "ADJ"}
    expected = [coarse.get(token.pos_, "X") for token in doc]
    assert [UNIVERSAL_TAGS[tag] for tag in pos.tag(analysis)] == expected


def test_tags_come_from_disk_unless_the_file_is_damaged(tmp_path, monkeypatch):
    pos._model()
    monkeypatch.setenv("LDKP_HOME", str(tmp_path))
    tagged, real = [], pos.tag
    monkeypatch.setattr(pos, "tag", lambda analysis: tagged.append(1) or real(analysis))
    first = parts_of_speech(of(TEXT)).tolist()
    assert (parts_of_speech(of(TEXT)).tolist(), len(tagged)) == (first, 1)
    [record] = tmp_path.glob("cache/tags/*/*/*")
    record.write_bytes(b"cut")
    assert (parts_of_speech(of(TEXT)).tolist(), len(tagged)) == (first, 2)


def test_new_words_do_not_pile_up_in_spacy():
    strings = pos._model()._nlp.vocab.strings
    before = len(strings)
    pos.tag(of(" ".join(f"unseen{number}" for number in range(500))))
    assert len(strings) < before + 50


def test_a_failed_download_says_how_to_install_the_model(tmp_path, monkeypatch):
    async def offline(scratch):
        raise ConnectionError("no network")

    monkeypatch.setenv("LDKP_HOME", str(tmp_path))
    monkeypatch.setattr(spacy_model, "find_spec", lambda name: None)
    monkeypatch.setattr(spacy_model, "_download", offline)
    with pytest.raises(LdkpError, match=r"no network.*spacy download en_core_web_sm"):
        spacy_model.model_folder()
