import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from ldkp.experiment.checks import plan_batch
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.steps import running


@pytest.fixture
def batch(tmp_path):
    """Runs the batch flow's steps, with a store of the test's own."""

    def run(*inputs, method="yake", store="store", out="out", force=False, **changes):
        changes |= {"store": str(tmp_path / store), "workers": 1}
        chosen, out = Configuration.of("cpu", changes, force), out and str(tmp_path / out)
        plan = plan_batch(list(map(str, inputs)), method, "", None, out, chosen)
        with running(plan) as experiment:
            corpus = experiment.read(plan.tests[0])
            parts = experiment.extract(corpus)
            text = Path(experiment.deliver(corpus, parts)).read_text()
        rows = list(map(json.loads, text.splitlines()))
        return SimpleNamespace(
            rows=rows,
            ids=[row["id"] for row in rows],
            reread=sum(piece.counts["rows_out"] for piece in corpus.pieces if not piece.reused),
            redone=sum(part.counts["rows_out"] for part in parts if not part.reused),
            left_out={each.fault: each.names for each in experiment.omissions.values()},
        )

    return run
