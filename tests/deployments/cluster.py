"""A real Kubernetes control plane on loopback. It has no node."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ldkp.platform.servers import answers
from tests.deployments.processes import output, running
from tests.deployments.programs import programs
from tests.loopback import free_port

# The administrator, and a user who may do nothing until given a role.
_USERS = {"admin": "system:masters", "prefect-worker": "workers"}


@dataclass
class Cluster:
    programs: Path
    folder: Path

    def config(self, user):
        return self.folder / f"{user}.kubeconfig"

    def command(self, *arguments):
        own = ["--kubeconfig", self.config("admin"), "--cache-dir", self.folder / "cache"]
        return [self.programs / "kubectl", *own, *arguments]

    def kubectl(self, *arguments, **options):
        return output(self.command(*arguments), **options)

    def answers(self, *arguments):
        return subprocess.run(self.command(*arguments), capture_output=True).returncode == 0

    def of(self, run, kind):
        """A flow run's `jobs` or `pods`."""
        selector = f"prefect.io/flow-run-id={run.id}"
        return json.loads(self.kubectl("get", kind, "-l", selector, "-o", "json"))["items"]


def _write_logins(cluster, port):
    server = {"server": f"https://127.0.0.1:{port}"}
    server["certificate-authority"] = str(cluster.folder / "apiserver.crt")
    tokens = {user: secrets.token_hex() for user in _USERS}
    for user, token in tokens.items():
        config = {
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        cluster.config(user).write_text(json.dumps(config))
    lines = [f"{tokens[user]},{user},{user},{group}\n" for user, group in _USERS.items()]
    (cluster.folder / "tokens.csv").write_text("".join(lines))


@contextmanager
def control_plane(folder):
    packages = ("kubernetes-server >=1.31", "kubernetes-client", "etcd", "openssl")
    cluster, port = Cluster(programs(*packages), folder), free_port()
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    _write_logins(cluster, port)
    output([cluster.programs / "openssl", "genrsa", "-out", folder / "accounts.key"])
    with ExitStack() as servers:

        def start(name, options, ready=lambda: True):
            command = [cluster.programs / name, *options.split()]
            servers.enter_context(running(command, folder / f"{name}.log", ready, cwd=folder))

        start(
            "etcd",
            f"--listen-client-urls={store} --advertise-client-urls={store} "
            f"--listen-peer-urls={peer}",
            lambda: answers(f"{store}/health"),
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port} "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. "
            "--token-auth-file=tokens.csv --authorization-mode=RBAC "
            "--service-account-issuer=tests --service-account-key-file=accounts.key "
            "--service-account-signing-key-file=accounts.key",
            lambda: cluster.answers("get", "--raw", "/readyz"),
        )
        client = "--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false"
        start("kube-scheduler", client)
        start(
            "kube-controller-manager",
            f"{client} --controllers=job,garbagecollector,serviceaccount",
            lambda: cluster.answers("get", "serviceaccount", "default"),
        )
        yield cluster
