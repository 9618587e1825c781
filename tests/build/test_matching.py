import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.build.matching.bibliographies import match_bibliographies
from ldkp.cli.main import main
from ldkp.settings.root import Settings
from ldkp.text.titles import is_short, title_key

SAME = [
    ("templates in c + + and f # compared", "Templates in C++ and F# Compared"),
    ("Solving the NavierStokes equations", "Solving the Navier–Stokes Equations."),
    ("eﬃcient graphs -lrb- dags -rrb- , at last", "EFFICIENT GRAPHS (DAGs), AT LAST"),
    ("Neue Managementuntersttzungssysteme im Test", "Neue Managementunterstützungssysteme im Test"),
    ("Poincare maps of Lodz strasse", "Poincaré maps of Łódź Straße"),
    ("Izmir and its harbour", "İzmir and its <i>harbour</i>"),
    ("基于深度学习的关键词抽取", "基于深度学习的关键词抽取。"),
    ("Adaptive mesh refinment for fluids", "Adaptive mesh refinement for fluids"),
    ("Cheap quantum error codes", "Cheap quantum error codes (Extended Abstract)"),
    ("Bounds on steiner triple systems", "Bounds on Steiner triple systems 1"),
    ("The formation of giant plnets", "The formation of giant planets"),
    ("Fast algoritms for sparse grids", "Fast algorithms for sparse grids"),
    ("Transport by kinesin motors", "Transport by kinsein motors"),
    ("Modelling the behaviour of crowds", "Modeling the behavior of crowds"),
    ("Anaemia in older adult", "Anemia in older adults"),
]
DIFFERENT = [
    ("Object oriented programming in C++", "Object oriented programming in C#"),
    ("Sorting networks revisited, Part I", "Sorting networks revisited, Part II"),
    ("Learning with noisy labels", "Learning with noisy labels II"),
    ("Planar drawings of trees", "Planar drawings of trees 2"),
    ("Report on the 2001 workshop", "Report on the 2002 workshop"),
    ("Eigenvalues of large symmetric matrices", "Eigenvalues of large asymmetric matrices"),
    ("Effects of caffeine on sleep in rats", "Effects of caffeine on sleep in cats"),
    ("Vitamin C intake among elderly women", "Vitamin D intake among elderly women"),
    ("Fast hashing for many cores", "Erratum to: Fast hashing for many cores"),
    ("Методы оптимизации больших систем", "Теория вероятностей для всех"),
    ("Real-time systems", "Real-time systems"),
    ("? ? ? ?", "! ! ! !"),
]


def match(folder, left, right):
    for name, rows in (("left", left), ("right", right)):
        lines = (json.dumps({"id": number} | row) + "\n" for number, row in enumerate(rows))
        (folder / name).write_text("".join(lines))
    found = match_bibliographies(str(folder / "left"), str(folder / "right"), Settings())
    return [(int(left), int(right)) for left, right, _ in found]


def test_titles_alone(tmp_path):
    left, right = ([{"title": pair[side]} for pair in SAME + DIFFERENT] for side in (0, 1))
    assert match(tmp_path, left, right) == [(number, number) for number in range(len(SAME))]


REAL_WORDS = [
    ("The formation and growth of giant plants", "The formation and growth of giant planets"),
    ("Adsorption of water in thin films", "Absorption of water in thin films"),
    ("Catalytic oxidation of alkanes at sea", "Catalytic oxidation of alkenes at sea"),
    ("Casual inference for survey data", "Causal inference for survey data"),
    ("The moral of soldiers in long wars", "The morale of soldiers in long wars"),
    ("Poets in the homes of ancient Rome", "Pets in the homes of ancient Rome"),
    ("Signalling through the kinase Erbin", "Signalling through the kinase Erbun"),
    ("Die Rolle der Kirche im Mittelalter", "Die Rolle der Kirsche im Mittelalter"),
]


@pytest.mark.parametrize("others", [0, 5])
def test_titles_that_differ_in_a_real_word_are_ambiguous(tmp_path, caplog, others):
    caplog.set_level("INFO", "ldkp")
    left, right = ([{"title": pair[side]} for pair in REAL_WORDS] for side in (0, 1))
    # However well the input knows one of the two words.
    left += [{"title": "Kirche Erbin plants adsorption alkanes casual"}] * others
    assert match(tmp_path, left, right) == []
    assert f"{len(REAL_WORDS)} more are ambiguous" in caplog.text


def test_other_evidence_confirms_titles_that_differ_in_a_real_word(site):
    for evidence in ({"abstract": site.prose(1)}, {"authors": "Ann Lee", "year": 2001}):
        left, right = ([evidence | {"title": title}] for title in REAL_WORDS[0])
        assert match(site.folder, left, right) == [(0, 0)]


@pytest.mark.parametrize(("copies", "ambiguous", "common"), [(50, 2, 0), (51, 0, 2)])
def test_titles_that_are_too_common_are_counted(tmp_path, caplog, copies, ambiguous, common):
    caplog.set_level("INFO", "ldkp")
    dated, letter = ({"title": "Letter to the editor", "year": year} for year in (2001, 1990))
    undated = {"title": "Notes from the chair"}
    right = [dated, *[letter] * 60, *[undated] * copies]
    assert match(tmp_path, [dated, undated, undated], right) == [(0, 0)]
    assert f"1 of 3 records matched; {ambiguous} more are ambiguous" in caplog.text
    assert (f"{common} more have a title that is too common" in caplog.text) == bool(common)


def test_authors_and_years_settle_and_refuse(tmp_path):
    left = [
        {"title": "Conference and journal", "year": 2001, "authors": "Böhm, K.; Li, X."},
        {"title": "Petabyte stores", "year": 1999, "authors": ["Dirk Düll"]},
        {"title": "Notes from the chair", "authors": "Ann Smith"},
        {"title": "Ties are never guessed"},
        {"title": "Mining large graphs quickly", "year": "2003", "authors": "A. Ray and B. Sen"},
    ]
    right = [
        {"title": "Conference and journal", "year": 2003, "authors": "Klemens Böhm, Xi Li"},
        {"title": "Conference and journal", "year": 2001, "authors": "Xi Li, Klemens B&#246;hm"},
        {"title": "Petabyte Stores", "year": 1999, "authors": [{"first": "D", "last": "Dull"}]},
        {"title": "Notes from the chair", "authors": "Bob Jones"},
        *[{"title": "Ties are never guessed"}] * 2,
        {
            "title": "Mining large graphs quickly: a tutorial for the busy",
            "year": 2003.0,
            "authors": "Amit Ray",
        },
    ]
    assert match(tmp_path, left, right) == [(0, 1), (1, 2), (4, 6)]


def test_a_title_that_hundreds_share_is_settled_by_abstracts(site):
    rows = [{"title": "Letter to the editor", "abstract": site.prose(n)} for n in range(300)]
    assert match(site.folder, rows, rows[::-1]) == [(n, 299 - n) for n in range(300)]


def test_an_empty_side_matches_nothing(tmp_path):
    assert match(tmp_path, [], [{"title": "Some long title"}]) == []


@pytest.mark.parametrize(
    ("title", "short"),
    [
        ("Inheritance-based subtyping", True),
        ("sperner 's lemma -lrb- ? -rrb-", True),
        ("On a lemma", False),
    ],
)
def test_short_titles(title, short):
    assert is_short(title) == short


@given(st.text("aB1 -éßİ"))
def test_keys_ignore_case_and_spacing(title):
    assert title_key(title) == title_key(" ".join(title.upper()))


def test_the_command(tmp_path, capsys):
    left, right = tmp_path / "left.csv", tmp_path / "right.csv"
    left.write_text('id,title\n"a,1",Poincaré maps in brief\n', encoding="latin-1")
    right.write_text("ID;Title\n007;Poincare maps in brief\n")
    assert main(["match", str(left), str(right)]) == 1
    assert "--encoding" in capsys.readouterr().err
    assert main(["match", str(left), str(right), "--encoding", "latin-1"]) == 0
    assert capsys.readouterr().out == 'left_id,right_id,score\n"a,1",007,1.000\n'
    for rows, message in (("id,title\n1,A\n1,B\n", "more than one row"), ("title\nA\n", "no `id`")):
        left.write_text(rows)
        assert main(["match", str(left), str(right)]) == 1
        printed = capsys.readouterr()
        assert (message in printed.err, printed.out) == (True, "")


def test_dblp_acm(shared):
    folder = shared / "title-matching"
    with (folder / "DBLP-ACM_perfectMapping.csv").open() as file:
        true = {tuple(row.values()) for row in csv.DictReader(file)}
    sides = str(folder / "DBLP2.csv"), str(folder / "ACM.csv")
    found = {pair[:2] for pair in match_bibliographies(*sides, Settings(encoding="latin-1"))}
    assert len(found & true) >= max(0.998 * len(found), 0.97 * len(true))


@pytest.mark.parametrize("note", ["NA", "[No author name available]", "Anonymous"])
def test_a_note_in_place_of_authors_refuses_nothing(tmp_path, note):
    row = {"title": "Moss on old walls", "year": 2001}
    assert match(tmp_path, [row | {"authors": note}], [row | {"authors": "Ann Lee"}]) == [(0, 0)]


def test_columns_that_matching_does_not_use_may_hold_anything(tmp_path):
    rows = [{"title": "Moss on old walls", "keywords": [{"name": "moss"}], "split": 3}]
    assert match(tmp_path, rows, rows) == [(0, 0)]


def test_each_side_has_its_encoding(tmp_path, capsys):
    paths = [str(tmp_path / "left.csv"), str(tmp_path / "right.csv")]
    for name, encoding in (("left.csv", "utf-8"), ("right.csv", "cp1251")):
        (tmp_path / name).write_text("id,title\n1,Мох на старых стенах\n", encoding=encoding)
    assert main(["match", *paths, "--right-encoding", "cp1251"]) == 0
    assert capsys.readouterr().out.endswith("1,1,1.000\n")
