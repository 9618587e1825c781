"""Given `GRACE ARGUMENTS`, runs `python -m ARGUMENTS`, and ends it and all its descendants once
standard input closes. What has not ended after GRACE seconds is killed.

The pipe closes however the starting process ends, so not even SIGKILL leaves a server behind.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

_RUN_MODULE = """
import runpy, sys
from ldkp.collector import collect_less_often
collect_less_often()
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


def supervise(grace: float, arguments: list[str]) -> int:
    command = [sys.executable, "-P", "-c", _RUN_MODULE, *arguments]
    # A server inherits its socket.
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, close_fds=False)
    ended = threading.Event()

    def end_after_input() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        ended.set()

    threading.Thread(target=end_after_input, daemon=True).start()
    while process.poll() is None and not ended.wait(0.2):
        pass
    family = psutil.Process().children(recursive=True)
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    for member in psutil.wait_procs(family, grace)[1]:
        with suppress(psutil.Error):
            member.kill()
    return process.wait()


if __name__ == "__main__":
    sys.exit(supervise(float(sys.argv[1]), sys.argv[2:]))
