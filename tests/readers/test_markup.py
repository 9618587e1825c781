import pytest

from ldkp.documents import Document, Section
from ldkp.errors import LdkpError

JATS = """<!DOCTYPE article PUBLIC"-//NLM//DTD JATS//EN" "absent.dtd">
<article xmlns:mml="http://www.w3.org/1998/Math/MathML"><front><article-meta>
<article-id>PMC1</article-id>
<title-group><article-title>CO<sub>2</sub> in
  <italic>soil</italic></article-title></title-group>
<abstract abstract-type="graphical"><p>A picture.</p></abstract>
<abstract><title>Abstract</title><p>Navier&ndash;Stokes flow.</p></abstract>
<kwd-group kwd-group-type="npg-subject"><kwd>Ecology</kwd></kwd-group>
<kwd-group xml:lang="de"><kwd>Boden</kwd></kwd-group>
<kwd-group><kwd>soil</kwd><kwd><italic>E. coli</italic>, wild</kwd></kwd-group>
</article-meta></front><body><p>Opening.</p>
<sec><label>1.</label><title>Methods</title>
<p>Cores<sup><xref>3</xref></sup> of <mml:math><mml:mi>x</mml:mi></mml:math> depth.</p>
<fig><label>Fig. 1</label><caption><title>A core.</title></caption></fig>
<sec><title>Sites</title><p>Two.</p><table-wrap><table><tr><td>9</td></tr></table></table-wrap></sec>
</sec></body><back><ref-list><ref>Cited work</ref></ref-list></back>
<sub-article><body><p>A review.</p></body></sub-article></article>"""
TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>
<fileDesc><titleStmt><title>Soil</title></titleStmt></fileDesc><profileDesc>
<textClass><keywords><term>soil</term><term>cores</term></keywords></textClass>
<abstract><div><p><s>One.</s><s>Two.</s></p></div></abstract></profileDesc></teiHeader>
<text><body><div><head n="1">Methods</head><p>Cores <ref>[1]</ref>.</p><formula>x</formula></div>
<figure><head>Figure 1</head><figDesc>A core.</figDesc></figure></body>
<back><div type="references"><listBibl>Cited work</listBibl></div></back></text></TEI>"""
MARKDOWN = """# Soil *cores*

## Abstract
We take [cores](https://example.org/cores) &amp; `probes`
<https://example.org>.

Methods
-------
```python
import secret
```
<!-- a note -->
- One ![picture](core.png)
- Two

## References
Cited work
"""


def test_jats(save, corpus):
    sections = (
        Section("", "Opening."),
        Section("Methods", "Cores 3 of depth.\n\nA core."),
        Section("Sites", "Two."),
    )
    phrases = ("soil", "E. coli, wild")
    expected = Document("paper", "CO2 in soil", "Navier–Stokes flow.", sections, phrases)
    assert corpus(save("paper.nxml", JATS))[0] == [expected]


def kwds(*phrases):
    return "".join(f"<kwd>{phrase}</kwd>" for phrase in phrases)


def compound(*parts):
    tag = "compound-kwd-part"
    inner = "".join(f"<{tag} content-type='{kind}'>{text}</{tag}>" for kind, text in parts)
    return f"<compound-kwd>{inner}</compound-kwd>"


@pytest.mark.parametrize(
    ("attributes", "content", "phrases"),
    [
        ("", kwds("a b") + compound(("code", "J31"), ("text", "wage gap")), ["a b", "wage gap"]),
        ("", compound(("abbrev", "AIDS-related"), ("expansion", "ARC")), ["ARC"]),
        ("", compound(("", "B0260"), ("", "<italic>in situ</italic> tests")), ["in situ tests"]),
        ("", compound(("heading", "Gout"), ("subheading", "drug therapy")), ["Gout"]),
        ("", compound(("code", "J31")), []),
        ("", "<title>JEL codes</title>" + kwds("J31"), []),
        ("", "<label>PACS:</label>" + kwds("0130Cc"), []),
        ("", "<title>MSC2010</title>" + kwds("Primary 35Q30"), []),
        ("kwd-group-type='jel-keywords'", kwds("J31"), []),
        ("kwd-group-type='pacs-keywords'", compound(("code", "1"), ("value", "Optics")), []),
        ("vocab='JEL'", kwds("J31"), []),
        ("", kwds("J31; E24"), []),
        ("", kwds("35Q30", "76D05"), []),
        ("", "<title>Keywords and JEL codes</title>" + kwds("wages", "J31"), ["wages"]),
        ("", kwds("wages", "pay", "JEL classification: J31, E24"), ["wages", "pay"]),
        ("", kwds("B12", "anaemia", "MSC therapy"), ["B12", "anaemia", "MSC therapy"]),
        ("kwd-group-type='author-keywords'", "<title>Teams</title>" + kwds("B12"), ["B12"]),
    ],
)
def test_jats_keywords_are_terms_and_not_codes(save, corpus, attributes, content, phrases):
    group = f"<kwd-group {attributes}>{content}</kwd-group></article-meta>"
    [paper], _ = corpus(save("paper.nxml", JATS.replace("</article-meta>", group)))
    assert list(paper.keyphrases) == ["soil", "E. coli, wild", *phrases]


def test_a_set_of_articles(save, corpus):
    article = JATS.partition("\n")[2].replace("&ndash;", "-")
    articles = f"<pmc-articleset>{article}{article.replace('PMC1', 'PMC2')}</pmc-articleset>"
    assert [each.id for each in corpus(save("download", articles))[0]] == ["PMC1", "PMC2"]


def test_tei(save, corpus):
    sections = (Section("Methods", "Cores [1].\n\nFigure 1\n\nA core."),)
    expected = Document("paper", "Soil", "One. Two.", sections, ("soil", "cores"))
    assert corpus(save("paper.xml", TEI))[0] == [expected]


def test_xml_is_read_in_the_encoding_that_it_declares(save, corpus):
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + TEI.replace("Soil", "Café")
    assert corpus(save("a.xml", declared.encode("latin-1")))[0][0].title == "Café"


def test_an_entity_is_neither_expanded_nor_fetched(save, corpus):
    secret = save("secret.txt", "hidden")
    for definition in ('"ha"', f'SYSTEM "{secret.as_uri()}"'):
        paper = f"<!DOCTYPE article [<!ENTITY e {definition}>]><article><body>&e;</body></article>"
        with pytest.raises(LdkpError, match="entities are never expanded"):
            corpus(save("a.xml", paper))


def test_a_dtd_is_not_read(save, corpus):
    dtd = save("outer.dtd", '<!ENTITY e "hidden">').as_uri()
    for doctype in (f'SYSTEM "{dtd}"', f'[<!ENTITY % outer SYSTEM "{dtd}"> %outer;]'):
        paper = f"<!DOCTYPE article {doctype}><article><body>a&e;b</body></article>"
        assert corpus(save("a.xml", paper))[0][0].text == "a b"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<article>" + "<p>" * 100_000, "nested past the limit"),
        ("<article>\n<p></article>", "not well-formed.*line 2"),
        ("<rss/>", "<rss>, which is neither JATS nor TEI"),
    ],
    ids=["deep", "broken", "other"],
)
def test_bad_xml(save, corpus, content, message):
    with pytest.raises(LdkpError, match=message):
        corpus(save("a.xml", content))


def test_xml_at_the_limit_of_nesting_is_read(save, corpus):
    paper = "<article><body>" + "<sec>" * 198 + "deep" + "</sec>" * 198 + "</body></article>"
    assert corpus(save("a.xml", paper))[0][0].text == "deep"


@pytest.mark.parametrize("saved", [MARKDOWN, "\ufeff" + MARKDOWN.replace("\n", "\r\n")])
def test_markdown(save, corpus, saved):
    sections = (Section("Methods", "One\n\nTwo"),)
    expected = Document("notes", "Soil cores", "We take cores & probes .", sections)
    assert corpus(save("notes.md", saved))[0] == [expected]


def test_front_matter(save, corpus):
    paper = "---\nTitle: 1984\nabstract: A.\nkeywords: [no, soil]\n---\n# One\nText."
    expected = Document("a", "1984", "A.", (Section("One", "Text."),), ("no", "soil"))
    assert corpus(save("a.md", paper))[0] == [expected]


@pytest.mark.parametrize("text", ["[1] A note, on text.", "PAR1 is a receptor.", "Title\nAbstract"])
def test_plain_text_is_not_taken_for_rows(save, corpus, text):
    assert corpus(save("a.txt", text))[0] == [Document("a", sections=(Section("", text),))]


@pytest.mark.parametrize("label", ["## Keywords", "**Keywords:**"])
def test_a_bulleted_list_of_keywords_goes_whole(save, corpus, label):
    text = f"# Moss\n\n{label}\n\n- lichen\n- old walls\n- rain\n\n## Sites\n\n- One\n- Two\n"
    [document], counts = corpus(save("a.md", text))
    assert document.text == "Moss\n\nSites\n\nOne\n\nTwo"
    assert counts["keyword_lines_removed"] == 1


def test_an_opening_abstract_is_no_title(save, corpus):
    assert corpus(save("a.md", "# Abstract\n\nMoss grows."))[0] == [
        Document("a", "", "Moss grows.")
    ]


def test_a_subtitle_is_read(save, corpus):
    article = JATS.replace("</title-group>", "<subtitle>a survey</subtitle></title-group>")
    assert corpus(save("a.xml", article))[0][0].title == "CO2 in soil: a survey"


def test_a_docbook_article_is_not_read_as_an_empty_one(save, corpus):
    with pytest.raises(LdkpError, match="neither JATS nor TEI"):
        corpus(save("a.xml", "<article><title>Moss</title><para>It grows.</para></article>"))
