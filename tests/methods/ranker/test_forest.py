import lightgbm
import numpy as np
import pytest

from ldkp.methods.ranker.forest import MOST_LEAVES, Forest


@pytest.mark.parametrize("leaves", [2, 7, MOST_LEAVES])
def test_scores_are_lightgbms(leaves):
    draw = np.random.default_rng(leaves)
    rows = np.column_stack([draw.normal(size=(3000, 4)), draw.poisson(1, (3000, 3))])
    rows = rows.astype(np.float32)
    labels = rows[:, 0] * rows[:, 4] + rows[:, 1] + draw.normal(size=3000) > 0.5
    parameters = {"objective": "binary", "num_leaves": leaves, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(rows[:2000], labels[:2000]), 120)
    scores = Forest.of(booster.dump_model()).score(rows)
    assert scores == pytest.approx(booster.predict(rows, raw_score=True), abs=1e-5)


def test_a_tree_with_no_split_scores_every_row_alike():
    forest = Forest.of({"tree_info": [{"tree_structure": {"leaf_value": -2.0}}]})
    assert forest.score(np.ones((3, 5))).tolist() == [-2, -2, -2]
    assert forest.score(np.ones((0, 5))).tolist() == []
