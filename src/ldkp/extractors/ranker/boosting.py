"""Fitting trees with LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from ldkp.analysis.arrays import Floats
from ldkp.extractors.protocol import Monitor
from ldkp.extractors.ranker.examples import Examples
from ldkp.extractors.ranker.forest import MOST_LEAVES, Forest

FOLDS = 3
_SCREEN_TREES, _PATIENCE, _LOGGED_EVERY = 80, 50, 10


@dataclass(frozen=True)
class Boosting:
    seed: int
    # Groups of features that the trees do not see.
    omit: Sequence[str]
    threads: int

    def screen(self, examples: Examples) -> Forest:
        parameters = self._parameters(examples) | {"learning_rate": 0.12, "feature_fraction": 0.5}
        booster = lightgbm.train(parameters, self._dataset(examples), _SCREEN_TREES)
        return Forest.average([booster.dump_model()])

    def ranking(
        self, examples: Examples, learning_rate: float, most_trees: int, monitor: Monitor
    ) -> tuple[Forest, Floats]:
        """The trees, and each row's score from trees that were not fitted on its paper."""
        parameters = self._parameters(examples) | {"feature_fraction": 0.15}
        dataset = self._dataset(examples)
        papers = np.repeat(np.arange(len(examples.sizes)), examples.sizes)
        held = [papers % FOLDS == fold for fold in range(min(FOLDS, len(examples.sizes)))]

        def log(state: Any) -> None:
            if state.iteration % _LOGGED_EVERY == 0:
                monitor.log({"held_out/loss": state.evaluation_result_list[0][2]}, state.iteration)

        # Twice the rate finds the number of trees in half the time.
        trial = lightgbm.cv(
            parameters | {"learning_rate": 2 * learning_rate},
            dataset,
            max(1, most_trees // 2),
            folds=[(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held],
            callbacks=[log, lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=2e-5)],
            return_cvbooster=True,
        )
        trees = len(trial["valid binary_logloss-mean"])
        boosters: Any = trial["cvbooster"]
        scores = np.zeros(len(papers))
        for rows, fold in zip(held, boosters.boosters, strict=True):
            forest = Forest.average([fold.dump_model(trees)])
            for block in np.array_split(np.flatnonzero(rows), 1 + len(rows) // 50_000):
                scores[block] = forest.score(examples.rows[block])
        parameters["learning_rate"] = learning_rate
        booster = lightgbm.train(parameters, dataset, min(most_trees, 2 * trees))
        return Forest.average([booster.dump_model()]), scores

    def _parameters(self, examples: Examples) -> dict[str, Any]:
        # Small corpora need small leaves to learn anything.
        keyphrases = int(examples.labels.sum())
        return {
            "objective": "binary",
            "num_leaves": MOST_LEAVES,
            "min_data_in_leaf": int(np.clip(keyphrases // 20, 3, 60)),
            "lambda_l2": float(np.clip(keyphrases / 50, 1, 20)),
            "max_bin": 31,
            "bin_construct_sample_cnt": 50_000,
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": self.threads,
            "verbose": -1,
        }

    def _dataset(self, examples: Examples) -> lightgbm.Dataset:
        omitted = [name.partition("/")[0] in self.omit for name in examples.names.tolist()]
        examples.rows[:, omitted] = 0
        return lightgbm.Dataset(
            examples.rows,
            examples.labels,
            weight=examples.weights,
            params=self._parameters(examples),
        )
