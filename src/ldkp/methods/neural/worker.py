"""The training processes: this module, run with a job's file, alone or under torchrun."""

import json
import logging
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import torch

from ldkp.errors import LdkpError
from ldkp.methods.neural.launch import JOB, REPORT

# The others wait while the first process saves, and for a node that is started by hand.
_PATIENCE = timedelta(hours=2)
# How long a stopped process has to save, as under torchrun.
_NOTICE_SECONDS = 30
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Reporter(logging.Handler):
    """A monitor and a log that write to the launching process.

    If that was killed, writing fails, and so no training is left running.
    """

    def __init__(self, checkpoints: Path) -> None:
        super().__init__()
        self.checkpoints = checkpoints

    def saved(self) -> None:
        _report("saved")
        # The folder must not change until the launcher has taken its copy, and answered.
        os.read(0, 1)

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        _report("log", metrics, step)

    def emit(self, record: logging.LogRecord) -> None:
        _report("message", record.levelno, record.getMessage())


def _report(*report: object) -> None:
    sys.stdout.write(f"{REPORT}{json.dumps(report)}\n")
    sys.stdout.flush()


def work(local_rank: int, path: Path, meeting: str | None) -> None:
    """`meeting` is a file URL at which one machine's processes meet. Without it, ask torchrun."""
    job, checkpoints = JOB.validate_json(path.read_bytes())
    if job.device == "cuda":
        torch.cuda.set_device(local_rank)
    place = {"rank": local_rank, "world_size": job.settings.processes} if meeting else {}
    torch.distributed.init_process_group(
        "nccl" if job.device == "cuda" else "gloo", meeting, _PATIENCE, **place
    )
    reporter, leads = Reporter(checkpoints), torch.distributed.get_rank() == 0
    if leads:
        logging.getLogger("ldkp").addHandler(reporter)
        logging.getLogger("ldkp").setLevel(logging.INFO)
    try:
        _exit_on_signals()
        counts = job.run(reporter)
    except LdkpError as error:
        _report("error", str(error))
        _leave()
    except SystemExit:
        _leave()
    if leads:
        _report("done", counts)
    torch.distributed.destroy_process_group()


def _leave() -> NoReturn:
    # An orderly exit would wait for exchanges that the other processes will never finish.
    os._exit(1)


def _exit_on_signals() -> None:
    """On the first only: one sent to the whole process group is also passed on by the parent."""
    heard = False

    def stop(*_: object) -> None:
        nonlocal heard
        if not heard:
            heard = True
            sys.exit(1)

    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, stop)


def main(path: Path) -> None:
    job, _ = JOB.validate_json(path.read_bytes())
    if job.settings.nodes > 1:
        work(int(os.environ["LOCAL_RANK"]), path, None)
        return
    _exit_on_signals()
    # torchrun would listen on every interface, which one machine has no need for.
    with TemporaryDirectory() as folder:
        arguments = (path, f"file://{folder}/meeting")
        try:
            torch.multiprocessing.spawn(work, arguments, job.settings.processes, daemon=True)
        finally:
            _end_children()


def _end_children() -> None:
    children, deadline = multiprocessing.active_children(), time.monotonic() + _NOTICE_SECONDS
    for child in children:
        child.terminate()
    for child in children:
        child.join(max(0, deadline - time.monotonic()))
        child.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
