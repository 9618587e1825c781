"""What the commands that run a flow share: early checks, the servers, and the printed results."""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ldkp.cli.options import add_settings_options, overrides_from
from ldkp.errors import LdkpError
from ldkp.home import home

if TYPE_CHECKING:
    from ldkp.settings.root import Settings
    from ldkp.tasks.checks import ProfileChoice
    from ldkp.tasks.contest import Comparison

CORPUS_HELP = "a file, a folder, a URL, a name such as ldkp3k/small/test, or `sample`"


def add_flow_options(parser: argparse.ArgumentParser, engine: bool = True) -> None:
    if engine:
        parser.add_argument(
            "--engine", choices=("ldkp", "pke"), help="what runs the classical methods"
        )
    parser.add_argument("--encoding", help="of the input files (default: utf-8)")
    add_settings_options(parser)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--protocol", choices=("ldkp", "padded"), help="how precision is divided")
    parser.add_argument("--out", metavar="DIR", help="copy the tables and the report here")


def add_repeated(
    parser: argparse.ArgumentParser, name: str, metavar: str, help: str, **more: Any
) -> None:
    """An option that repeats, and also takes what a shell makes of a glob."""
    parser.add_argument(
        name, metavar=metavar, action="extend", nargs="+", default=[], help=help, **more
    )


@dataclass
class Launch:
    """A flow command whose settings have been checked."""

    profile: ProfileChoice
    overrides: dict[str, Any]
    settings: Settings

    @classmethod
    def of(cls, arguments: argparse.Namespace, sample: bool) -> Launch:
        from ldkp.tasks.checks import check_urls, choose_profile, resolve_settings

        check_urls(value for name, value in vars(arguments).items() if name != "set")
        overrides = overrides_from(arguments)
        profile = choose_profile(arguments.profile or "auto", overrides, sample, encoder=False)
        return cls(profile, *resolve_settings(profile, overrides))

    def check_hardware(self, methods: Sequence[str], models: Sequence[str] = ()) -> None:
        """Settle the profile `auto`, and refuse a GPU profile on a machine without one."""
        from ldkp.extractors.methods import is_neural
        from ldkp.extractors.models import open_model
        from ldkp.neural.devices import choose_device
        from ldkp.tasks.checks import choose_profile, resolve_settings

        neural = [open_model(model).neural for model in models]
        if any(neural + [is_neural(method, self.settings.tagger) for method in methods]):
            self.profile = choose_profile(self.profile, self.overrides, sample=False, encoder=True)
            self.settings = resolve_settings(self.profile, self.overrides)[1]
            if self.settings.device != "auto":
                choose_device(self.settings.device)

    def run(self, name: str, **parameters: Any) -> Any:
        """Run `ldkp.flows.NAME` in this process."""
        from ldkp.tasks.servers import connect_prefect

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        quiet_prefect()
        with connect_prefect() as wait:
            import httpx
            from prefect.exceptions import CancelledRun, TerminationSignal

            from ldkp.settings.form import to_form
            from ldkp.tasks.tracking.runs import Tracker

            flow = getattr(import_module(f"ldkp.flows.{name}"), f"{name}_flow")
            # MLflow's store opens while Prefect's server is still starting.
            Tracker.connect()
            wait()
            given = {key: value for key, value in parameters.items() if value is not None}
            try:
                return flow(**given, profile=self.profile, settings=to_form(self.overrides))
            except (CancelledRun, TerminationSignal):
                raise LdkpError("the run was cancelled") from None
            except httpx.HTTPError as error:
                raise LdkpError(
                    f"the Prefect server failed ({type(error).__name__}). Finished work is kept. "
                    f"If it is ldkp's own, check the free space and the logs under {home()}."
                ) from None


def quiet_prefect() -> None:
    """A command prints ldkp's own lines. Prefect's, with their tracebacks, go to its UI."""
    from ldkp.tasks.servers import CONSOLE_LEVEL

    os.environ.setdefault(CONSOLE_LEVEL, "CRITICAL")


def print_comparison(comparison: Comparison) -> None:
    print(comparison.table.rstrip(), flush=True)
    lines = ["", f"Report: {comparison.report}", *_where_to_look(comparison.mlflow)]
    print("\n".join(lines), file=sys.stderr)


def _where_to_look(mlflow: str | None) -> list[str]:
    from prefect.settings import get_current_settings

    from ldkp.tasks.addresses import live_addresses, without_credentials

    prefect = without_credentials(get_current_settings().ui_url or "")
    lost = "the server was lost. Run the same command again: it logs the results, and redoes none."
    served = live_addresses() or os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")
    start = [] if served else [f"To see this run in the two UIs, start `{_program()} up` and open:"]
    return [*start, f"  Prefect  {prefect}", f"  MLflow   {mlflow or lost}"]


def _program() -> str:
    return "ldkp" if shutil.which("ldkp") or not sys.argv[0].endswith("ldkp") else sys.argv[0]
