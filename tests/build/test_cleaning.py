from collections import Counter

import pytest

from ldkp.build.cleaning import clean_keyphrases
from ldkp.text.brackets import undo_bracket_codes
from ldkp.text.sections import standard_section


@pytest.mark.parametrize(
    ("pieces", "phrases"),
    [
        ("2|4-dichlorophenoxyacetic acid|soil", "2,4-dichlorophenoxyacetic acid|soil"),
        ("2,4-dichlorophenoxyacetic acid", "2,4-dichlorophenoxyacetic acid"),
        ("inositol 1|4|5-trisphosphate", "inositol 1,4,5-trisphosphate"),
        ("poly -lrb- 3|4-ethylenedioxythiophene -rrb-", "poly (3,4-ethylenedioxythiophene)"),
        ("n|n-dimethylglycine", "n,n-dimethylglycine"),
        ("il-6|5-ht|web 2|3-dimensional", "il-6|5-ht|web 2|3-dimensional"),
        ("cox-1|2|4-dinitrophenol", "cox-1|2,4-dinitrophenol"),
        ("2004|3-way analysis", "3-way analysis"),
        ("C|C++|sperner 's lemma", "C|C++|sperner's lemma"),
    ],
)
def test_phrases_are_kept_whole(pieces, phrases):
    assert "|".join(clean_keyphrases(pieces.split("|"), Counter())) == phrases


def test_junk_is_dropped_and_counted():
    counts = Counter()
    junk = ["1999:14:555-558", "doi:10.1000/abc", "10.1016/j.x.2004", "pp. 12-19", "Heaps", " "]
    assert clean_keyphrases([" heap ", *junk], counts) == ("heap",)
    assert +counts == {
        "keyphrases_dropped/no_letter": 1,
        "keyphrases_dropped/doi_or_pages": 3,
        "keyphrases_dropped/repeat": 1,
    }


def test_bracket_codes():
    assert undo_bracket_codes("-LRB- a -rrb- -lsb- b -RSB- sub-b-c") == "( a ) [ b ] sub-b-c"


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("1 . INTRODUCTION", "introduction"),
        ("V. CONCLUSION", "conclusion"),
        ("Discussion and Conclusions", "conclusion"),
        ("2.1. Related Works", "related work"),
        ("Materials and methods::Cell culture", "methodology"),
        ("RESULTS AND DISCUSSION", "results"),
        ("4 Error analysis", "analysis"),
        ("A. Reward Uncertainty:", "reward uncertainty"),
        ("A model of 3D flow", "a model of 3d flow"),
        ("3D flow", "3d flow"),
        ("3.2.", ""),
    ],
)
def test_section_names(heading, name):
    assert standard_section(heading) == name
