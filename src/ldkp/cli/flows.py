"""What the commands that run a flow share: early checks, the servers, and the printed results."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ldkp.cli.options import SHORTHANDS, add_settings_options, fetched, overrides_from
from ldkp.errors import LdkpError
from ldkp.files import home

if TYPE_CHECKING:
    from ldkp.experiment.plan import Plan
    from ldkp.tasks import Report

CORPUS_HELP = "a file, a folder, a URL, a name such as ldkp3k/small/test, or `sample`"


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", default="", help="copy the results here")
    add_flow_options(parser, *SHORTHANDS)


def add_repeated(
    parser: argparse.ArgumentParser, name: str, metavar: str, help: str, **more: Any
) -> None:
    """An option that repeats, and also takes what a shell makes of a glob."""
    parser.add_argument(
        name, metavar=metavar, action="extend", nargs="+", default=[], help=help, **more
    )


def add_flow_options(parser: argparse.ArgumentParser, *shorthands: str) -> None:
    parser.add_argument("--force", action="store_true", help="redo all work, and reuse none")
    add_settings_options(parser, *shorthands)


@contextmanager
def run_flow(
    name: str, check: Callable[..., Plan], arguments: argparse.Namespace, names: str, **more: Any
) -> Iterator[Any]:
    """Run `ldkp.flows.NAME` here, with the arguments of these `names` as its parameters.

    The flow's own `check` is made first, so that a mistake is named before any server starts.
    The block prints the result. After it, input that could not be read fails the command.
    """
    from ldkp.experiment.configuration import Configuration, check_urls
    from ldkp.experiment.omissions import listening

    parameters = {name: getattr(arguments, name) for name in names.split()} | more
    check_urls(parameters.values())
    chosen = Configuration.of(
        arguments.profile or "auto", overrides_from(arguments), arguments.force
    )
    models = {name: fetched(parameters[name]) for name in ("model", "models") if name in parameters}
    plan = check(**parameters | models, configuration=chosen).on_this_machine()
    if "methods" in parameters:
        parameters["methods"] = [system.method for system in plan.systems if not system.given]
    with listening() as omissions:
        result = _launch(name, plan, parameters | {"force": arguments.force})
    yield result
    # A benchmark scores a method's failures, and a batch has nothing to show for them.
    failing = ("input", "method") if name == "batch" else ("input",)
    if faults := omissions.summary(*failing):
        raise LdkpError(f"left out {faults}. The rest is done, and the next run tries these again.")


def _launch(name: str, plan: Plan, parameters: dict[str, Any]) -> Any:
    from ldkp.platform.interrupts import interrupts_held
    from ldkp.platform.servers import configured_prefect, connect_prefect, quiet_prefect
    from ldkp.tracking.database import PREFECT

    quiet_prefect()
    configuration = plan.configuration
    is_first_start = not (PREFECT.path.exists() or configured_prefect())
    with connect_prefect() as wait:
        with interrupts_held():
            import httpx
            from prefect.exceptions import CancelledRun, TerminationSignal

            from ldkp.tracking.runs import Tracker

            flow = getattr(import_module(f"ldkp.flows.{name}"), f"{name}_flow")
            # MLflow's store opens while Prefect's server is still starting.
            Tracker.connect()
        if is_first_start and any(system.encoder for system in plan.systems):
            # The server takes seconds to make its database, and these take seconds to load.
            with interrupts_held():
                import_module("ldkp.methods.neural.job")
                import_module("transformers.models.longformer.modeling_longformer")
        wait()
        try:
            return flow(
                **parameters, profile=configuration.profile, settings=configuration.overrides
            )
        except (CancelledRun, TerminationSignal):
            raise LdkpError("the run was cancelled") from None
        except httpx.HTTPError as error:
            raise LdkpError(
                f"the Prefect server failed ({type(error).__name__}). Finished work is kept. "
                f"If it is ldkp's own, check the free space and the logs under {home()}."
            ) from None


def print_report(report: Report) -> None:
    print(report.table.rstrip(), flush=True)
    lines = ["", f"Report: {report.report}", *_where_to_look(report.mlflow)]
    print("\n".join(lines), file=sys.stderr)


def _where_to_look(mlflow: str | None) -> list[str]:
    from prefect.settings import get_current_settings

    from ldkp.stages.sources import without_credentials
    from ldkp.tracking.addresses import live_addresses

    prefect = without_credentials(get_current_settings().ui_url or "")
    lost = "the server was lost. Run the same command again: it logs the results, and redoes none."
    served = live_addresses() or os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")
    program = "ldkp" if shutil.which("ldkp") or not sys.argv[0].endswith("ldkp") else sys.argv[0]
    start = [] if served else [f"To see this run in the two UIs, start `{program} up` and open:"]
    return [*start, f"  Prefect  {prefect}", f"  MLflow   {mlflow or lost}"]
