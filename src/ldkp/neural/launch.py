"""Several training processes: torchrun starts them, and the first one's reports are relayed."""

import json
import logging
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import torch
from pydantic import TypeAdapter

from ldkp.errors import LdkpError
from ldkp.extractors.protocol import Monitor
from ldkp.neural.job import Job
from ldkp.stages.pool import cores

log = logging.getLogger(__name__)

# Starts each report, since libraries also write to standard output.
REPORT = "ldkp-report "
JOB = TypeAdapter(tuple[Job, Path])


def launch(job: Job, monitor: Monitor) -> dict[str, float]:
    """What `job.run(monitor)` does, on `neural.processes` processes of `neural.nodes` nodes."""
    settings = job.settings
    devices = {"cuda": torch.cuda.device_count(), "mps": 0}.get(job.device, settings.processes)
    if settings.processes > devices:
        raise LdkpError(
            f"neural.processes={settings.processes} needs as many CUDA GPUs, and this machine has "
            f"{torch.cuda.device_count()}. Lower it, or use --set device=cpu."
        )
    path = job.folder / "job.json"
    path.write_bytes(JOB.dump_json((job, monitor.checkpoints)))
    host, port = (settings.rendezvous or f"127.0.0.1:{_free_port()}").split(":")

    def arguments(node: int) -> list[str]:
        return [
            *(f"--nnodes={settings.nodes}", f"--node-rank={node}"),
            *(f"--nproc-per-node={settings.processes}", f"--master-addr={host}"),
            *(f"--master-port={port}", "-m", "ldkp.neural.worker", str(path)),
        ]

    for node in range(1, settings.nodes):
        log.warning(f"Waiting for node {node}. Run there: torchrun {shlex.join(arguments(node))}")
    defaults = {"OMP_NUM_THREADS": str(max(1, cores() // settings.processes))}
    if host == "127.0.0.1" and sys.platform == "linux":
        defaults |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-m", "torch.distributed.run", *arguments(0)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=defaults | os.environ
    ) as run:
        try:
            counts = _relay(run, monitor)
        except BaseException:
            run.terminate()
            raise
    path.unlink()
    if run.returncode or counts is None:
        raise LdkpError(
            f"A training process failed, and torchrun ended with status {run.returncode}. Its "
            "messages are on standard error. The same command resumes from the last checkpoint."
        )
    return counts


def _relay(run: subprocess.Popen[str], monitor: Monitor) -> dict[str, float] | None:
    counts = None
    for line in run.stdout or ():
        _, found, report = line.partition(REPORT)
        match json.loads(report) if found else None:
            case ["log", metrics, step]:
                monitor.log(metrics, step)
            case ["saved"]:
                monitor.saved()
                print(file=run.stdin, flush=True)
            case ["message", level, message]:
                log.log(level, message)
            case ["error", message]:
                raise LdkpError(message)
            case ["done", counts]:
                pass
            case _:
                log.info(line.rstrip())
    return counts


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
