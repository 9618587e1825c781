import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ldkp.documents import Keyphrase, Prediction
from ldkp.errors import LdkpError
from ldkp.readers.predictions import read_predictions, write_predictions

texts = st.text(st.characters(codec="utf-8"), min_size=1).map(str.strip).filter(bool)
counts = st.none() | st.integers(0, 1000)
offsets = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=2).map(tuple)
scores = st.floats(allow_nan=False, allow_infinity=False)
phrases = st.lists(st.builds(Keyphrase, texts, scores, offsets, st.booleans()), max_size=3)
predictions = st.builds(Prediction, texts, phrases.map(tuple), counts, counts, st.none() | texts)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(predictions, max_size=3))
def test_predictions_survive_a_file(source, written):
    stream = io.StringIO()
    assert write_predictions(stream, written) == len(written)
    assert list(read_predictions(source("a.jsonl", stream.getvalue()))) == written


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 1, "keyphrases": ["a b", "c"]}',
        '[{"ID": "1", "Keywords": "a b; c"}]',
        '{"id": "1", "keyphrases": [["a b", 0.1], ["c", 0.9]]}',
        '{"id": "1", "keyphrases": [{"phrase": "a b"}, {"Phrase": "c", "Score": "2"}]}',
        "id;keyphrases\n1;a b, c\n",
        "id,rank,phrase\n1,2,c\n1,1,a b\n",
        "id,keyword\n1,a b\n1,c\n",
        "id,keyphrase\n1,a b; c\n",
        "id,keyphrases,predictions\n1,the; references,a b; c\n",
        '{"id": 1, "keywords": ["references"], "Predicted Keywords": ["a b", "c"]}',
        "id;keyphrases\n1;[('a b', np.float64(0.1)), ('c', np.float32(2e-3))]\n",
        'id;keyphrases\n1;c("a b", "c")\n',
    ],
)
def test_anyones_file_stands_by_its_whole_list(source, content):
    [prediction] = read_predictions(source("theirs", content))
    assert prediction.id == "1"
    assert [keyphrase.phrase for keyphrase in prediction.keyphrases] == ["a b", "c"]
    assert prediction.chosen == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"keyphrases": []}, "line 1: a prediction needs an `id`"),
        ({"id": "1", "text": "a"}, "needs `id` and `keyphrases`"),
        ({"id": "1", "keyphrases": [{"score": 1}]}, "have `phrase`"),
        ({"id": "1", "keyphrases": [], "chosen": -1}, "whole number"),
        ({"id": "1", "keyphrases": [], "format": 2}, "Upgrade ldkp"),
        ({"id": "1", "keyphrases": ["a"], "keywords": ["b"]}, "Keep one of them"),
        ({"id": "1", "keyphrases": "[('a', 0.5), ('b', 0."}, "cut short"),
        ({"id": "1", "keyphrases": [{"phrase": "a", "offsets": [[0, 1e999]]}]}, "have `phrase`"),
    ],
)
def test_a_bad_row_is_named(source, row, message):
    with pytest.raises(LdkpError, match=message):
        list(read_predictions(source("a.jsonl", [row])))


def test_the_references_never_stand_in_for_an_empty_prediction(source):
    table = source("a.csv", "id,keyphrases,predictions\n1,moss,\n2,moss,NA\n")
    assert [prediction.keyphrases for prediction in read_predictions(table)] == [(), ()]
