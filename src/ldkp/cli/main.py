"""The `ldkp` command."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from ldkp.cli.signals import interruption, signals_interrupt
from ldkp.collector import collect_less_often
from ldkp.environment import tidy_environment
from ldkp.errors import LdkpError
from ldkp.text.markup import terminal_lines

# A command's file is imported only when it is the one that runs.
COMMANDS = {
    "run": "the whole pipeline: build a corpus, train, predict and compare",
    "build": "build a corpus from full texts and keyphrase records",
    "train": "train one extractor",
    "benchmark": "predict, score and compare methods on test corpora",
    "sweep": "train and score a grid of training sizes, encoders and seeds",
    "batch": "extract keyphrases from a large collection, resumably",
    "up": "start Prefect, MLflow and local workers",
    "worker": "take runs from a work pool",
    "doctor": "check that this machine can do the work, and how fast",
    "compare": "compare MLflow runs, with a paired test",
    "extract": "print the keyphrases of documents",
    "score": "score anyone's predictions",
    "match": "match two bibliographies",
    "prune": "free the stored work that has not been used for a while",
    "migrate": "update the MLflow models of an earlier release",
    "settings": "list every setting",
}


def main(argv: Sequence[str] | None = None) -> int:
    tidy_environment()
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    collect_less_often()
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with signals_interrupt():
            arguments.run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Exception, KeyboardInterrupt) as error:
        if number := interruption(error):
            _say("ldkp: interrupted")
            return 128 + number
        if (problem := _remote_problem(error, arguments) or _problem(error)) is None:
            raise
        _say(f"ldkp: error: {problem}")
        return 1
    return 0


def _remote_problem(error: BaseException, arguments: argparse.Namespace) -> str | None:
    """Inputs explain their own errors. The store, `--out` and models are reached in many places."""
    if "fsspec" not in sys.modules or isinstance(error, MemoryError):
        return None
    from ldkp.cli.options import overrides_from
    from ldkp.stages.remote_errors import explain_remote

    store = os.environ.get("LDKP_STORE", "")
    with suppress(LdkpError, OSError):
        store = overrides_from(arguments).get("store", store) if "set" in arguments else store
    given = (getattr(arguments, name, None) for name in ("out", "model"))
    explained = explain_remote(error, *(each for each in (store, *given) if isinstance(each, str)))
    return str(explained) if explained else None


def _problem(error: BaseException) -> str | None:
    """What to tell the user, or None for a fault of ldkp's, which needs its traceback."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, LdkpError | OSError):
        return str(error)
    # Under a cap on address space, loading a library is often what fails first.
    unmapped = isinstance(error, ImportError) and "failed to map segment" in str(error)
    if isinstance(error, MemoryError) or unmapped:
        return "out of memory. Allow the command more, or give it less input."
    return None


def _say(message: str) -> None:
    """Messages quote the names of files and what they hold, which may be escape codes."""
    print(terminal_lines(message), file=sys.stderr, flush=True)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(terminal_lines(message))


def _version() -> str:
    from importlib.metadata import version

    return f"ldkp {version('ldkp')}"


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser("ldkp", description="Keyphrases of long documents.")
    # Looking the version up would slow every command.
    is_asked = bool(argv) and argv[0].startswith("--v")
    parser.add_argument("--version", action="version", version=_version() if is_asked else "")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in argv[:1]:
            module = import_module(f"ldkp.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv or ["--help"])


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + record.getMessage())


def _log_to_stderr() -> None:
    logger = logging.getLogger("ldkp")
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _Stderr) for handler in logger.handlers):
        logger.addHandler(_Stderr())
