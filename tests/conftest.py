import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def ldkp_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ["LDKP_HOME"] = str(home)
    return home


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the research data in ../shared/data")
    return SHARED


@pytest.fixture
def workspace(tmp_path):
    from ldkp.stages.workspace import Workspace

    return Workspace(tmp_path / "store", workers=1)
