import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from ldkp.tracking.runs import PARENT, Tracker
from tests.stack.harness import run_id, until


@pytest.fixture(scope="session")
def tracker(prefect_server):
    return Tracker.connect()


@pytest.fixture(scope="session")
def family(tracker):
    """Gives a comparison's MLflow run, and its children by name."""

    def read(comparison):
        parent = tracker.client.get_run(run_id(comparison.mlflow))
        children = tracker.find(f"tags.`{PARENT}` = '{parent.info.run_id}'")
        return parent, {run.info.run_name: run for run in children}

    return read


@pytest.fixture
def form(prefect_server, tmp_path):
    """Gives settings with a store of the test's own."""
    return lambda changes={}: dict({"store": str(tmp_path / "store"), "workers": 1} | changes)


@pytest.fixture(scope="session")
def task_runs(prefect_server):
    """Gives the tasks of an MLflow run's flow run in their order, once the `last` has ended."""

    def read(run, last):
        own = FlowRunFilter(id={"any_": [run.data.tags["prefect.flow_run_id"]]})

        def ended():
            with get_client(sync_client=True) as client:
                tasks = client.read_task_runs(flow_run_filter=own)
            done = all(task.state and task.state.is_final() for task in tasks)
            return done and last in {task.name for task in tasks} and tasks

        return sorted(until(ended, 60), key=lambda task: task.start_time)

    return read
