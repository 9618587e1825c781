import subprocess
import sys
from uuid import UUID, uuid4

import psutil
import pytest
from prefect import get_client

from ldkp.errors import LdkpError
from ldkp.flows.benchmark import benchmark_flow
from ldkp.tasks.servers import claim_port
from ldkp.tasks.tracking.orphans import FLOW_RUN, PROCESS, close_orphans, process_tags


def test_a_failed_stage_leaves_failed_runs(form, tracker, write_papers, tmp_path):
    (tmp_path / "mine.py").write_text("class Broken:\n    def extract(self, *_): 1 / 0")
    corpus = [write_papers("failing", range(12))]
    with pytest.raises(LdkpError, match="ZeroDivisionError"):
        benchmark_flow(corpus, [f"{tmp_path}/mine.py:Broken"], settings=form())
    failed = tracker.find("tags.`ldkp.error` LIKE '%ZeroDivisionError%'")
    assert [run.info.status for run in failed] == ["FAILED", "FAILED"]
    assert tracker.find("attributes.status = 'RUNNING'", f"tags.`{PROCESS}` LIKE '%'") == []
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(UUID(failed[0].data.tags[FLOW_RUN])).state.is_failed()


def test_only_the_runs_of_a_dead_process_are_marked_killed(tracker):
    process = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    tags = process_tags(psutil.Process(process.pid)) | {FLOW_RUN: str(uuid4())}
    run = tracker.start("orphan", tags)
    close_orphans(tracker)
    assert tracker.client.get_run(run.id).info.status == "RUNNING"
    process.kill()
    process.communicate()
    close_orphans(tracker)
    assert tracker.client.get_run(run.id).info.status == "KILLED"


def test_a_tracking_server_that_is_down_is_named_without_its_password(
    form, write_papers, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{claim_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(LdkpError, match=r"MLflow at http://127\.0\.0\.1:\d+ does not answer"):
        benchmark_flow([write_papers("test", range(2))], ["yake"], settings=form())
