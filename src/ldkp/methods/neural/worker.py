"""The training processes: this module, run with a job's file, alone or under torchrun."""

import json
import logging
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ldkp.errors import LdkpError
from ldkp.methods.neural.launch import JOB, REPORT


class Reporter(logging.Handler):
    """A monitor and a log that write to the launching process.

    If that was killed, writing fails, and so no training is left running.
    """

    def __init__(self, checkpoints: Path) -> None:
        super().__init__()
        self.checkpoints = checkpoints

    def saved(self) -> None:
        _report("saved")
        # The launcher may be uploading the checkpoint, which must not change until it answers.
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
        "nccl" if job.device == "cuda" else "gloo", meeting, **place
    )
    reporter, leads = Reporter(checkpoints), torch.distributed.get_rank() == 0
    if leads:
        logging.getLogger("ldkp").addHandler(reporter)
        logging.getLogger("ldkp").setLevel(logging.INFO)
    try:
        counts = job.run(reporter)
    except LdkpError as error:
        _report("error", str(error))
        sys.exit(1)
    if leads:
        _report("done", counts)
    torch.distributed.destroy_process_group()


def main(path: Path) -> None:
    job, _ = JOB.validate_json(path.read_bytes())
    if job.settings.nodes > 1:
        work(int(os.environ["LOCAL_RANK"]), path, None)
        return
    # An orderly exit ends the child processes too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # torchrun would listen on every interface, which one machine has no need for.
    with TemporaryDirectory() as folder:
        arguments = (path, f"file://{folder}/meeting")
        torch.multiprocessing.spawn(work, arguments, job.settings.processes, daemon=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
