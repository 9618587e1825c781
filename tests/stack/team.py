"""A team's servers, each of which can be taken away, and workers that share nothing else."""

import io
import os
import threading
from contextlib import ExitStack, contextmanager, suppress

import boto3
import psutil
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from prefect.client.schemas.filters import LogFilter
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings
from werkzeug.serving import WSGIRequestHandler, make_server

from ldkp.platform import servers
from ldkp.platform.deploying import deploy
from ldkp.tracking.database import MLFLOW
from ldkp.tracking.login import login
from ldkp.tracking.store import tracking_client
from tests.stack.harness import Stack, environment, until

SECRET = "s3cr3t-0f-the-bucket"


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class Bucket:
    """S3 by moto, which can be told to refuse writes."""

    def __init__(self):
        self.read_only, self.refused = False, []
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._serve, True, request_handler=_Quiet)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server.port}",
            "AWS_ACCESS_KEY_ID": "ldkp",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id="ldkp",
            aws_secret_access_key=SECRET,
        )
        self.client.create_bucket(Bucket="ldkp")

    def _serve(self, request, respond):
        if self.read_only and request["REQUEST_METHOD"] not in ("GET", "HEAD"):
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            self.refused.append(request["PATH_INFO"])
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return io.BytesIO(b"<Error><Code>AccessDenied</Code><Message>No</Message></Error>")
        return self._moto(request, respond)

    def keys(self, prefix):
        found = self.client.list_objects_v2(Bucket="ldkp", Prefix=prefix)
        return [each["Key"] for each in found.get("Contents", ())]

    def read(self, key):
        return self.client.get_object(Bucket="ldkp", Key=key)["Body"].read()


class Team(Stack):
    def __init__(self, folders, env):
        self._folders, self._env, self.bucket = folders, env, Bucket()
        self._ports, self._running = {"prefect": 0, "mlflow": 0}, {}
        self.home = folders.mktemp("servers")
        with self._at_home():
            tracking_client()
            secret = login()
        urls = [self._start(name) for name in self._ports]
        super().__init__(self.home, None, *urls, secret)
        own = {PREFECT_API_URL: f"{self.prefect_url}/api", PREFECT_API_AUTH_STRING: secret}
        with temporary_settings(own):
            deploy(self.home)

    @contextmanager
    def _at_home(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LDKP_HOME", str(self.home))
            yield

    def _start(self, name):
        listener = servers.listen(self._ports[name])
        self._ports[name], url = listener.getsockname()[1], servers.address_of(listener)
        with self._at_home():
            if name == "prefect":
                server = servers.prefect_server(listener, embedded=False)
            else:
                server = servers.mlflow_server(listener, MLFLOW.url)
            self._running[name] = ExitStack()
            self._running[name].enter_context(server).wait()
        return url

    @contextmanager
    def without(self, name):
        self._running.pop(name).close()
        try:
            yield
        finally:
            self._start(name)

    def close(self):
        for server in self._running.values():
            server.close()
        self.bucket.server.shutdown()

    @contextmanager
    def worker(self, pool, **own):
        """On a machine of its own, as far as folders go. Gives its process."""
        env = environment(
            self._folders.mktemp(pool),
            PREFECT_API_URL=f"{self.prefect_url}/api",
            PREFECT_WORKER_QUERY_SECONDS="1",
            LDKP_STORE="s3://ldkp/store",
            **self.bucket.env,
            **{"MLFLOW_TRACKING_URI": self.mlflow_url} | self._env | own,
        )
        command = ["ldkp", "worker", "--pool", pool]
        with servers.service(f"{pool} worker", command, env, lambda: True) as started:
            yield until(psutil.Process(started.process.pid).children)[0]

    def state(self, run):
        return self.prefect.read_flow_run(run.id).state.type.value

    def statuses(self, *runs):
        return [tracked.info.status for run in runs for tracked in self.tracked(run)]

    def logs(self, run):
        lines = self.prefect.read_logs(LogFilter(flow_run_id={"any_": [run.id]}))
        return "\n".join(line.message for line in lines)

    def versions(self):
        return {(each.name, each.version) for each in self.mlflow.search_model_versions()}

    def training(self, parent):
        """The parent's latest child, once it has drawn some of its curve."""
        child = until(lambda: self.sent_by(parent))[-1]
        until(lambda: any("train/loss" in run.data.metrics for run in self.tracked(child)))
        return child


def processes_of(*runs):
    """A flow run's processes, whatever has become of their parents."""
    found, ids = [], {str(run.id) for run in runs}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("PREFECT__FLOW_RUN_ID") in ids:
                found.append(process)
    return found


def send(number, processes):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process.pid, number)
