import boto3
import pytest
from moto.server import ThreadedMotoServer

from ldkp.corpora.finding import find_input
from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.stages import Workspace, open_output
from ldkp.stages.export import Destination
from tests.loopback import free_port


@pytest.fixture
def s3(monkeypatch):
    from s3fs import S3FileSystem

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.setenv(name, "true")
    S3FileSystem.clear_instance_cache()
    client = boto3.client("s3")
    client.create_bucket(Bucket="bucket")
    yield client
    S3FileSystem.clear_instance_cache()
    server.stop()


def test_a_missing_bucket_is_told_from_a_missing_file(s3):
    problems = {
        "none": "no such bucket",
        "none/a.txt": "no such bucket",
        "bucket/a": "no such file",
    }
    for path, problem in problems.items():
        with pytest.raises(LdkpError, match=f"^s3://{path}: {problem}"):
            find_input(f"s3://{path}")


def test_folder_markers_are_no_files_and_overwritten_ones_are_noticed(s3, write_papers):
    for marker in ("corpus/", "corpus/drafts/", "out/"):
        s3.put_object(Bucket="bucket", Key=marker)
    for split, numbers in (("train", range(5)), ("test", range(5, 7))):
        s3.upload_file(write_papers(split, numbers), "bucket", f"corpus/{split}.jsonl")
    workspace = Workspace("s3://bucket/store", 1)

    def read():
        return prepare(["s3://bucket/corpus"], workspace)

    assert [paper.id for paper in read()] == ["p5", "p6"]
    assert read().output.reused
    copy = Destination.writable("s3://bucket/out", "name.txt").receive(read().output)
    assert open_output(copy).fingerprint == read().output.fingerprint
    key = f"{read().output.location.removeprefix('s3://bucket/')}/name.txt"
    s3.put_object(Bucket="bucket", Key=key, Body=read().name.upper().encode())
    assert not read().output.reused
