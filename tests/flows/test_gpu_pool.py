"""A deployed benchmark, with a real worker for each pool. The `gpu` worker trains on the CPU."""

from contextlib import ExitStack

import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from ldkp.platform.deploying import POOLS, deploy
from ldkp.platform.servers import service
from ldkp.tracking.runs import PARENT
from tests.stack.harness import until


@pytest.fixture
def client(prefect_server, tmp_path):
    deploy(tmp_path)
    with ExitStack() as stack:
        for pool in POOLS:
            command = ["prefect", "worker", "start", "--pool", pool]
            env = {"PREFECT_WORKER_QUERY_SECONDS": "1"}
            stack.enter_context(service(f"{pool} worker", command, env, lambda: True))
        yield stack.enter_context(get_client(sync_client=True))


def test_an_encoder_works_on_the_gpu_pool_unless_its_work_is_done(
    client, tracker, write_papers, tmp_path
):
    parameters = {
        "corpus": [write_papers("pooled", range(3))],
        "train": [write_papers("train", range(3, 11))],
        "methods": ["yake", "longformer"],
        "profile": "demo",
        "settings": {"store": str(tmp_path / "store"), "workers": 1, "neural": {"epochs": 1}},
    }

    def run():
        deployment = client.read_deployment_by_name("ldkp-benchmark/benchmark")
        id = client.create_flow_run_from_deployment(deployment.id, parameters=parameters).id
        until(lambda: client.read_flow_run(id).state.is_final(), 300)
        state = client.read_flow_run(id).state
        assert state.is_completed(), state.message
        sent = client.read_flow_runs(
            flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [id]})
        )
        [own] = tracker.find(
            f"tags.`prefect.flow_run_id` = '{id}'", "tags.`ldkp.stage` = 'benchmark'"
        )
        children = tracker.find(f"tags.`{PARENT}` = '{own.info.run_id}'")
        return {each.name: each for each in sent}, {each.info.run_name: each for each in children}

    sent, first = run()
    training, predicting = "train longformer on train", "predict longformer on pooled"
    assert {name: each.work_pool_name for name, each in sent.items()} == {
        training: "gpu",
        predicting: "gpu",
    }
    assert first["train longformer"].data.tags["prefect.flow_run_id"] == str(sent[training].id)
    assert {each.info.status for each in first.values()} == {"FINISHED"}
    assert first["longformer"].data.metrics["documents"] == 3

    sent, second = run()
    assert sent == {}
    assert set(second) == set(first)
    assert second["longformer"].data.metrics == first["longformer"].data.metrics
