"""How ldkp's flows are declared."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow
from prefect.exceptions import CancelledRun
from prefect.runtime import flow_run
from prefect.states import Cancelled

from ldkp.settings.form import SettingsForm
from ldkp.tasks.checks import check_urls

P = ParamSpec("P")
R = TypeVar("R")

UNTOUCHED = SettingsForm()
_COMMON_PARAMETERS = """
        profile: Ready-made settings. `demo` is tiny, `cpu` suits a laptop, `gpu` trains
            longformer-base-4096, and `paper` follows the paper's own procedure. `auto` is `demo`
            for the sample, and otherwise `gpu` or `cpu` by the hardware.
        settings: Changes to the profile. A field that says `profile` takes the profile's value.
"""


def ldkp_flow(name: str, run_name: Callable[..., str]) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """A flow that ends in `profile` and `settings`. `run_name` gets its parameters by name."""

    def declare(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def body(*arguments: P.args, **named: P.kwargs) -> Any:
            check_urls([*arguments, *named.values()])
            try:
                return function(*arguments, **named)
            except CancelledRun as error:
                # Prefect would call a flow whose child was cancelled a failed one.
                return Cancelled(message=str(error))

        text = function.__doc__ or ""
        body.__doc__ = text.rstrip() + _COMMON_PARAMETERS
        return flow(
            name=name,
            description=" ".join(text.partition("Args:")[0].split()),
            flow_run_name=lambda: run_name(**flow_run.parameters),
            persist_result=False,
        )(body)

    return declare
