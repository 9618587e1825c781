import re
import sys

import pytest

import ldkp
from ldkp.cli.main import main
from ldkp.errors import LdkpError, can_pass
from ldkp.experiment.checks import plan_batch
from ldkp.experiment.configuration import Configuration
from ldkp.methods.models import open_model
from ldkp.stages import find_sources, read_manifest
from ldkp.stages.remote_errors import explain_remote
from tests.loopback import answering, dead_address, use_s3

URL = "s3://bucket/place"
NO_BUCKET = b"<Error><Code>NoSuchBucket</Code></Error>"
FAULTS = {
    "no credentials": (lambda: answering(403), "no credentials.*AWS_ACCESS_KEY_ID"),
    "refused key": (lambda: answering(403), "refuses access.*AWS_SECRET_ACCESS_KEY"),
    "missing bucket": (lambda: answering(404, NO_BUCKET), "no such bucket.*AWS_ENDPOINT_URL"),
    "dead endpoint": (dead_address, "does not answer.*AWS_ENDPOINT_URL"),
    "no s3fs": (dead_address, r"ldkp\[s3\]"),
}


@pytest.fixture(params=FAULTS)
def fault(request, monkeypatch):
    """Gives the words that explain it."""
    server, words = FAULTS[request.param]
    with server() as address:
        use_s3(monkeypatch, address, "" if request.param == "no credentials" else "hunter2")
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        if request.param == "no s3fs":
            monkeypatch.setitem(sys.modules, "s3fs", None)
            monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
        yield f"^(ldkp: error: )?{URL}: [^\n]*{words}[^\n]*$"


def batch_to(out):
    return plan_batch(["sample"], "yake", "", None, out, Configuration.of("auto", {}))


@pytest.mark.parametrize("use", [lambda url: find_sources([url]), open_model, batch_to])
def test_inputs_models_and_out(fault, use):
    with pytest.raises(LdkpError, match=fault) as raised:
        use(URL)
    assert raised.value.__cause__
    assert can_pass(raised.value) == ("does not answer" in fault)


def test_the_store_of_the_library(fault, write_papers):
    with pytest.raises(LdkpError, match=fault):
        ldkp.train("tfidf", write_papers("papers", range(2)), settings={"store": URL})


def test_extract(fault, capsys):
    assert main(["extract", URL, "--method", "yake"]) == 1
    assert re.search(fault, capsys.readouterr().err)


def test_an_error_from_anywhere_is_explained_once_and_no_other_is(monkeypatch):
    with answering(403) as address, pytest.raises(PermissionError) as raised:
        use_s3(monkeypatch, address)
        read_manifest(URL)
    explained = explain_remote(raised.value, "", "/a/folder", URL)
    assert str(explained).startswith(f"{URL}: S3 refuses") and explained.__cause__ is raised.value
    assert explain_remote(explained, URL) is None
    assert explain_remote(PermissionError("a local file"), URL) is None


@pytest.mark.slow
def test_the_store(fault, prefect_server, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("LDKP_STORE", URL)
    assert main(["batch", "sample", "--method", "yake", "--out", str(tmp_path / "out")]) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert re.search(fault, last), last
