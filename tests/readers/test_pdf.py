from statistics import mean

import pytest

import ldkp
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.text.words import phrase_key

FILLER = ["The soil of the valley holds water for weeks after the rain has fallen on it."] * 6
CITED = [f"[{n}] A. Author and B. Writer. A cited work. Some Journal, 201{n}." for n in range(1, 7)]
FIRST_PAGE = [
    ("Soilology", 24, True),
    ("Water in the Soils", 18, True),
    ("of Dry Valleys", 18, True),
    ("Ada Author, Some University", 11, False),
    "Abstract: We measure the water-table and evaporation over the long term.",
    "Keywords: soil, water, valleys",
    ("1. Introduction", 10, True),
    "In summer the evapo-",
    "ration lowers the water-",
    "table, and the irri-",
    "gation of long-",
    "term plots stops with the Navier-",
    "Stokes model, which goes on",
]


def test_a_paper_loses_its_furniture(pdf, save, corpus):
    second = ["over the page.", *FILLER, ("References", 10, True), *CITED]
    third = [*CITED[:2], ("A Proofs", 10, True), *FILLER]
    content = pdf(FIRST_PAGE, second, third, header="Soilology 12, page {}")
    [document], counts = corpus(save("soil.pdf", content))
    assert (document.id, document.title) == ("soil", "Water in the Soils of Dry Valleys")
    assert document.abstract == "We measure the water-table and evaporation over the long term."
    assert [section.heading for section in document.sections] == ["1. Introduction", "A Proofs"]
    assert document.sections[0].text.startswith(
        "In summer the evaporation lowers the water-table, and the irrigation of long-term plots "
        "stops with the Navier-Stokes model, which goes on over the page."
    )
    assert not {"Soilology", "Ada", "cited", "Keywords:"} & set(document.text.split())
    assert (counts["running_lines_removed"], counts["reference_lists_removed"]) == (6, 1)


def test_a_reference_list_needs_no_heading(pdf, save, corpus):
    [document], _ = corpus(save("a.pdf", pdf([*FILLER, *CITED])))
    assert document.text == " ".join(FILLER)


def test_a_table_of_contents_and_numbered_steps_are_not_references(pdf, save, corpus):
    steps = [f"{n}. Dig another hole in the valley." for n in range(1, 6)]
    lines = ["Contents", "References", *FILLER, *steps]
    [document], _ = corpus(save("a.pdf", pdf(lines)))
    assert document.text.split() == " ".join(lines).split()


def test_unreadable_pdfs_are_named_as_such(pdf, save, corpus, monkeypatch):
    key = "<" + "ab" * 32 + ">"
    locked = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >> /ID [{key} {key}]"
    monkeypatch.setattr(limits, "PDF_PAGES", 3)
    for content, message in [
        (pdf([], []), "a scanned PDF"),
        (pdf([], [], header="Digitised by a library"), "a scanned PDF"),
        (pdf(FILLER, trailer=locked), "an encrypted PDF"),
        (pdf(FILLER)[:60], "damaged PDF"),
        (pdf([], [], [], []), "more pages than the limit"),
    ]:
        with pytest.raises(LdkpError, match=message):
            corpus(save("a.pdf", content))


def test_pages_without_text_are_counted(pdf, save, corpus, caplog):
    _, counts = corpus(save("a.pdf", pdf(FILLER, [])))
    assert counts["pages_without_text"] == 1
    assert "1 of 2 pages are blank or scanned" in caplog.text


def test_a_pdf_and_its_jats_twin_share_their_phrases(shared):
    def keys(path):
        [prediction] = ldkp.extract(path, top=10)
        return {phrase_key(keyphrase.phrase) for keyphrase in prediction.keyphrases}

    pdfs = sorted((shared / "formats/pdf").iterdir())
    twins = [shared / "formats/jats" / f"{path.stem}.xml" for path in pdfs]
    assert mean(len(keys(path) & keys(twin)) for path, twin in zip(pdfs, twins, strict=True)) >= 7
