import json
import os
import random
from pathlib import Path

import pytest
from hypothesis import settings

# Turns telemetry off before any test imports Prefect or MLflow.
import ldkp.platform  # noqa: F401

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def ldkp_home(tmp_path_factory):
    """Tests use none of the developer's own state or servers."""
    home = tmp_path_factory.mktemp("home")
    for name in ("PREFECT_API_URL", "PREFECT_PROFILES_PATH", "MLFLOW_TRACKING_URI", "LDKP_STORE"):
        os.environ.pop(name, None)
    os.environ.update(LDKP_HOME=str(home), PREFECT_HOME=str(home / "prefect"))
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


@pytest.fixture(scope="session")
def prefect_server(ldkp_home):
    """The one real Prefect server that flow tests share, started as a command starts it."""
    from ldkp.platform.servers import connect_prefect

    with connect_prefect() as wait:
        wait()
        yield os.environ["PREFECT_API_URL"]


def _paper(number):
    draw = random.Random(number)
    words = ["".join(draw.choices("bdfgklmnprtv", k=3)) + "ora" for _ in range(60)]
    phrases = [f"{words[0]} {words[1]}", f"{words[2]} {words[3]}"]

    def sentences(count):
        return " ".join(
            f"The {draw.choice(phrases)} of a {' '.join(draw.sample(words[4:], 3))} is "
            f"in {' and '.join(draw.sample(words[4:], 2))}."
            for _ in range(count)
        )

    return {
        "id": f"p{number}",
        "title": f"On {phrases[0]} for {words[4]} {words[5]}",
        "abstract": sentences(5),
        "sections": [{"heading": "Introduction", "text": sentences(20)}],
        "keyphrases": phrases,
    }


def synthetic_papers(numbers):
    """As JSON Lines. A number is always the same paper."""
    return "".join(json.dumps(_paper(number)) + "\n" for number in numbers)


@pytest.fixture
def write_papers(tmp_path):
    """Writes the synthetic papers with the given numbers."""

    def write(name, numbers):
        path = tmp_path / f"{name}.jsonl"
        path.write_text(synthetic_papers(numbers))
        return str(path)

    return write
