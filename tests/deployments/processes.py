"""Servers and clients that are not ldkp's own, as separate processes."""

import subprocess
from contextlib import contextmanager

from tests.stack.harness import until


def output(command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(command, log, ready=lambda: True, **options):
    """The process, once it is ready. It is killed as the block ends."""
    with log.open("ab") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
        )

    def is_up():
        assert not process.poll(), log.read_text()
        return ready()

    try:
        until(is_up, 180)
        yield process
    finally:
        process.kill()
        process.wait()
