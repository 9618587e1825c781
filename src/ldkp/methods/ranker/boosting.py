"""Fitting trees with LightGBM."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from ldkp.methods.analysis import Floats, Ints
from ldkp.methods.protocol import Monitor
from ldkp.methods.ranker.examples import Examples
from ldkp.methods.ranker.forest import MOST_LEAVES, Forest

_SCREEN_TREES, _PATIENCE, _LOGGED_EVERY = 80, 30, 10
# With fewer rows than this each, threads mostly wait for one another.
_ROWS_A_THREAD = 100_000
_SCREENING = {"learning_rate": 0.12, "feature_fraction": 0.5, "extra_trees": False}
# That other authors chose a phrase, or its words, never speaks against it.
_RISING = (
    "choices/chosen", "choices/inside", "choices/alone", "choices/rate", "choices/salient_rate",
    "choices/early_rate", "choices/frequent_rate", "choices/word_rate", "choices/first_opens",
    "choices/last_closes", "topic/votes", "topic/nearest", "topic/rate", "topic/piece_votes",
    "topic/word_votes",
)  # fmt: skip


@dataclass(frozen=True)
class Boosting:
    seed: int
    threads: int

    def screen(self, examples: Examples) -> Forest:
        parameters = self._parameters(examples) | _SCREENING
        booster = lightgbm.train(parameters, self._dataset(examples), _SCREEN_TREES)
        return Forest.of(booster.dump_model())

    def ranking(self, examples: Examples, rate: float, trees: int) -> Forest:
        parameters = self._parameters(examples) | {"learning_rate": rate}
        return Forest.of(lightgbm.train(parameters, self._dataset(examples), trees).dump_model())

    def trial(
        self, examples: Examples, folds: Ints, rate: float, most_trees: int, monitor: Monitor
    ) -> tuple[int, Floats]:
        """How many trees to fit, and each row's score from trees fitted without its fold."""
        dataset, sampled = self._dataset(examples), folds[examples.weights > 0]
        numbers = np.unique(folds)

        def log(state: Any) -> None:
            if state.iteration % _LOGGED_EVERY == 0:
                monitor.log({"held_out/loss": state.evaluation_result_list[0][2]}, state.iteration)

        # Twice the rate finds the number of trees in half the time.
        trial: Any = lightgbm.cv(
            self._parameters(examples) | {"learning_rate": 2 * rate},
            dataset,
            max(1, most_trees // 2),
            folds=[(np.flatnonzero(sampled != n), np.flatnonzero(sampled == n)) for n in numbers],
            callbacks=[log, lightgbm.early_stopping(_PATIENCE, verbose=False)],
            return_cvbooster=True,
        )
        trees = len(trial["valid binary_logloss-mean"])
        scores = np.zeros(len(folds))
        for number, held_out in zip(numbers, trial["cvbooster"].boosters, strict=True):
            rows = folds == number
            scores[rows] = Forest.of(held_out.dump_model(trees)).score(examples.rows[rows])
        # All the folds together bear a quarter more trees than four of them.
        return min(most_trees, trees * 5 // 2), scores

    def _parameters(self, examples: Examples) -> dict[str, Any]:
        # Small corpora need small leaves to learn anything.
        keyphrases = int(examples.labels.sum())
        return {
            "objective": "binary",
            "num_leaves": MOST_LEAVES,
            "min_data_in_leaf": int(np.clip(keyphrases // 20, 3, 60)),
            "lambda_l2": float(np.clip(keyphrases / 50, 1, 20)),
            "monotone_constraints": [int(name.startswith(_RISING)) for name in examples.names],
            "feature_fraction": 0.15,
            # Random thresholds overfit the noisy choices of authors less.
            "extra_trees": True,
            "max_bin": 31,
            "bin_construct_sample_cnt": 20_000,
            "seed": self.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": min(self.threads, 1 + len(examples.rows) // _ROWS_A_THREAD),
            "verbose": -1,
        }

    def _dataset(self, examples: Examples) -> lightgbm.Dataset:
        sampled = examples.weights > 0
        rows, labels = examples.rows[sampled], examples.labels[sampled]
        weights = examples.weights[sampled]
        return lightgbm.Dataset(rows, labels, weight=weights, params=self._parameters(examples))
