"""Several training processes: starting them, and relaying the first one's reports."""

import json
import logging
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from pydantic import TypeAdapter

from ldkp.errors import LdkpError
from ldkp.methods.neural.job import Job
from ldkp.methods.neural.shelter import Shelter
from ldkp.methods.protocol import Monitor
from ldkp.settings.neural import NeuralSettings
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
    defaults = {"OMP_NUM_THREADS": str(max(1, cores() // settings.processes))}
    command = [sys.executable, "-m", "ldkp.methods.neural.worker", str(path)]
    if settings.nodes == 1:
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        defaults |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    else:
        for node in range(1, settings.nodes):
            there = shlex.join([*_torchrun_options(settings, node), *command[1:]])
            log.warning(f"Waiting for node {node}. Run there: torchrun {there}")
        command[1:1] = ["-m", "torch.distributed.run", *_torchrun_options(settings, 0)]
    pipe, environment = subprocess.PIPE, defaults | os.environ
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as run,
        Shelter() as shelter,
    ):
        try:
            counts = _relay(run, monitor)
        except Exception:
            run.terminate()
            raise
        except BaseException:
            # Whatever else then fails, the run ends as stopped.
            with suppress(Exception):
                shelter.run(partial(_stop, run, monitor))
            raise
    path.unlink()
    if run.returncode or counts is None:
        raise LdkpError(
            f"A training process failed, with status {run.returncode}. Its "
            "messages are on standard error. The same command resumes from the last checkpoint."
        )
    return counts


def _stop(run: subprocess.Popen[str], monitor: Monitor) -> None:
    """End the processes, and hear them out: the first one saves a checkpoint as it goes."""
    run.terminate()
    # The stop may have come between a report and its answer.
    _answer(run)
    _relay(run, monitor)


def _answer(run: subprocess.Popen[str]) -> None:
    if run.stdin:
        with suppress(BrokenPipeError):
            os.write(run.stdin.fileno(), b"\n")


def _relay(run: subprocess.Popen[str], monitor: Monitor) -> dict[str, float] | None:
    counts = failure = None
    for line in run.stdout or ():
        _, found, report = line.partition(REPORT)
        match json.loads(report) if found else None:
            case ["log", metrics, step]:
                monitor.log(metrics, step)
            case ["saved"]:
                monitor.saved()
                _answer(run)
            case ["message", level, message]:
                log.log(level, message)
            case ["error", message]:
                # The first process may yet save a checkpoint, so the others are heard out.
                failure = failure or LdkpError(message)
            case ["done", counts]:
                pass
            case _:
                log.info(line.rstrip())
    if failure:
        raise failure
    return counts


def _torchrun_options(settings: NeuralSettings, node: int) -> list[str]:
    host, port = str(settings.rendezvous).split(":")
    return [
        f"--nnodes={settings.nodes}",
        f"--node-rank={node}",
        f"--nproc-per-node={settings.processes}",
        f"--master-addr={host}",
        f"--master-port={port}",
    ]
