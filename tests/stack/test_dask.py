"""Shards on a real Dask scheduler with two workers."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from ldkp.flows.batch import batch_flow
from ldkp.platform.servers import service
from tests.loopback import free_port
from tests.stack.harness import until

pytestmark = pytest.mark.slow

# Notes which process had each paper, and holds the shards until the file `go` is there.
PLUGIN = """
import os, pathlib, time
from ldkp.documents import Keyphrase, Prediction

class Slow:
    def extract(self, document, top):
        folder = pathlib.Path(__file__).parent
        (folder / f"{os.getpid()}.pid").touch()
        while not (folder / "go").exists():
            time.sleep(0.1)
        return Prediction(document.id, (Keyphrase(document.title, 1.0),))
"""


@pytest.fixture
def scheduler(prefect_server):
    from distributed import Client

    address, quiet = f"tcp://127.0.0.1:{free_port()}", ["--no-dashboard", "--dashboard-address"]
    common = ["--host", "127.0.0.1", *quiet, "127.0.0.1:0"]
    commands = [["dask", "scheduler", "--port", address.rpartition(":")[2], *common]]
    commands += [["dask", "worker", address, "--nthreads", "1", "--no-nanny", *common]] * 2
    with ExitStack() as cluster:
        for command in commands:
            cluster.enter_context(service("dask", command, {}, lambda: True))
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


def test_dask_gives_the_pools_output_even_when_a_worker_is_killed(
    scheduler, write_papers, tmp_path
):
    (tmp_path / "slow.py").write_text(PLUGIN)
    papers, slow = [write_papers("papers", range(500))], f"{tmp_path}/slow.py:Slow"

    def run(method, store, **settings):
        form = {"store": str(tmp_path / store), "workers": 2, **settings}
        return Path(batch_flow(papers, method, settings=form)).read_bytes()

    assert run("tfidf", "dask", dask=scheduler) == run("tfidf", "pool")
    with ThreadPoolExecutor(1) as thread:
        survived = thread.submit(run, slow, "dask", dask=scheduler)
        try:
            until(lambda: len(list(tmp_path.glob("*.pid"))) == 2, 120)
            victim = psutil.Process(int(next(tmp_path.glob("*.pid")).stem))
            assert "dask" in victim.cmdline()
            victim.kill()
        finally:
            (tmp_path / "go").touch()
        assert survived.result() == run(slow, "pool")
