"""The `ldkp` command."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ldkp.collector import collect_less_often
from ldkp.errors import LdkpError

# A command's file is imported only when it is the one that runs.
COMMANDS = {
    "run": "the whole pipeline: build a corpus, train, predict and compare",
    "build": "build a corpus from full texts and keyphrase records",
    "train": "train one extractor",
    "benchmark": "predict, score and compare methods on test corpora",
    "sweep": "train and score a grid of training sizes, encoders and seeds",
    "batch": "extract keyphrases from a large collection, resumably",
    "up": "start Prefect, MLflow and local workers",
    "compare": "compare MLflow runs, with a paired test",
    "extract": "print the keyphrases of documents",
    "score": "score anyone's predictions",
    "match": "match two bibliographies",
    "migrate": "update the MLflow models of an earlier release",
    "settings": "list every setting",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    collect_less_often()
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LdkpError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[union-attr]
        print(f"ldkp: error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ldkp: interrupted", file=sys.stderr)
        return 130
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("ldkp", description="Keyphrases of long documents.")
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
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def _log_to_stderr() -> None:
    logger = logging.getLogger("ldkp")
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _Stderr) for handler in logger.handlers):
        logger.addHandler(_Stderr())
