"""What torchrun starts in each training process: `python -m ldkp.neural.worker JOB_FILE`."""

import json
import logging
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import torch

from ldkp.errors import LdkpError
from ldkp.neural.launch import JOB, REPORT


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
        sys.stdin.readline()

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        _report("log", metrics, step)

    def emit(self, record: logging.LogRecord) -> None:
        _report("message", record.levelno, record.getMessage())


def _report(*report: object) -> None:
    sys.stdout.write(f"{REPORT}{json.dumps(report)}\n")
    sys.stdout.flush()


def main(path: Path) -> None:
    job, checkpoints = JOB.validate_json(path.read_bytes())
    reporter, leads = Reporter(checkpoints), os.environ["RANK"] == "0"
    if leads:
        logging.getLogger("ldkp").addHandler(reporter)
        logging.getLogger("ldkp").setLevel(logging.INFO)
    if job.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.distributed.init_process_group("nccl" if job.device == "cuda" else "gloo")
    try:
        counts = job.run(reporter)
    except LdkpError as error:
        _report("error", str(error))
        sys.exit(1)
    if leads:
        _report("done", counts)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
