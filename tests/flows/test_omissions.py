"""What a flow leaves out is on both of its pages, and in its state."""

import json
from pathlib import Path

import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter

from ldkp.flows.benchmark import benchmark_flow
from ldkp.flows.train import train_flow
from ldkp.tracking.results import TRAINING
from tests.stack.harness import run_id

PLUGIN = """
from ldkp import Prediction
class Mine:
    def extract(self, document, top):
        return Prediction(document.id, candidates=1 // (document.id != "p1"))
"""


def test_a_reused_run_names_them_too(form, write_papers, tracker, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "in").mkdir()
    write_papers("in/papers", range(3))
    (tmp_path / "in/<b>torn.pdf").write_bytes(b"%PDF-1.4")
    for _ in range(2):
        given = [f"{tmp_path}/in"], [f"{tmp_path}/mine.py:Mine"]
        state = benchmark_flow(*given, settings=form(), return_state=True)
        assert state.is_completed() and state.name == "Incomplete"
        assert "could not be read: 1; papers of in on which Mine failed: 1" in state.message
        run = tracker.client.get_run(run_id(state.result().mlflow))
        assert run.data.metrics["left_out/unreadable"] == run.data.metrics["left_out/failed"] == 1
        listed = tracker.client.download_artifacts(run.info.run_id, "left-out.json", str(tmp_path))
        unreadable, failed = (each["names"] for each in json.loads(Path(listed).read_text()))
        assert "torn.pdf" in unreadable[0] and failed[0].startswith("p1: ZeroDivisionError")
        own = {"flow_run_id": {"any_": [run.data.tags["prefect.flow_run_id"]]}}
        with get_client(sync_client=True) as client:
            [shown] = client.read_artifacts(
                artifact_filter=ArtifactFilter(**own, key={"any_": ["left-out"]})
            )
        assert (
            "torn" in shown.data
            and "ZeroDivisionError" in shown.data
            and "<b>" not in shown.data.replace("\\<", "")
        )


@pytest.mark.parametrize(
    ("corpus", "limit", "size"), [("sample", None, "large"), ("sample", 4, "4"), ("", None, "5")]
)
def test_the_size_is_named_only_for_a_whole_set(form, write_papers, tracker, corpus, limit, size):
    train = corpus or write_papers("small-molecules", range(5))
    model = train_flow("tfidf", [train], settings=form({"limit.train": limit}))
    assert tracker.find(f"tags.`{TRAINING}` = '{Path(model).name}'")[0].data.tags["size"] == size
