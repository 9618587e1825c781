import pytest

from ldkp.settings.form import to_form
from ldkp.tasks.tracking.runs import PARENT, Tracker


@pytest.fixture(scope="session")
def tracker(prefect_server):
    return Tracker.connect()


@pytest.fixture(scope="session")
def family(tracker):
    """Gives a comparison's MLflow run, and its children by name."""

    def read(comparison):
        parent = tracker.client.get_run(comparison.mlflow.rpartition("/")[2])
        children = tracker.find(f"tags.`{PARENT}` = '{parent.info.run_id}'")
        return parent, {run.info.run_name: run for run in children}

    return read


@pytest.fixture
def form(prefect_server, tmp_path):
    """Gives settings with a store of the test's own."""
    return lambda changes={}: to_form({"store": str(tmp_path / "store"), "workers": 1} | changes)
