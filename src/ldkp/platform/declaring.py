"""How ldkp's flows and tasks are declared."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Flow, Task, flow
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import CancelledRun
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed

from ldkp.errors import LdkpError, can_pass
from ldkp.experiment.configuration import check_urls
from ldkp.experiment.omissions import listening
from ldkp.platform.context import current
from ldkp.platform.display import show_logs
from ldkp.platform.watch import watched

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = [2.0, 10.0]
# What a parameter means, unless its flow's own docstring says otherwise.
_PARAMETERS = """Args:
        papers: S2ORC or doc2json files, folders, globs or URLs. Empty for the synthetic sample.
        keyphrases: KP20k, OAGKX or your own keyphrase records. Empty for the synthetic sample.
        corpus: Test corpora: files, built folders, URLs, or names such as ldkp3k/small/test.
        method: The extractor to train.
        models: Folders or URLs of trained models.
        train: Training corpora. By default, the training splits of the test corpora.
        validation: Validation corpora. By default, the validation splits of the training corpora.
        out: A folder or URL to copy the tables and the report to.
        profile: Ready-made settings. `demo` is tiny, `cpu` suits a laptop, `gpu` trains
            longformer-base-4096, and `paper` follows the paper's own procedure. `auto` is `demo`
            for the sample, and otherwise `gpu` or `cpu` by the hardware.
        settings: Changes to the profile. A field that says `profile` takes the profile's value.
        force: Redo all work, and reuse nothing that an earlier run stored."""


class Step(Task[P, R]):
    """A task that can be called for each of some items. An `encoder` item may go to the pool."""

    def start_each(self, items: Iterable[Any], *shared: Any) -> list[Any]:
        """Each item's result, or a future for one that the pool works on meanwhile."""
        task: Any = self
        pool, listed = current().pool, list(items)
        sent = {
            place: pool.watch(task.submit(item, *shared))
            for place, item in enumerate(listed)
            if pool and getattr(item, "encoder", False)
        }
        return [sent.get(place) or task(item, *shared) for place, item in enumerate(listed)]

    def each(self, items: Iterable[Any], *shared: Any) -> list[R]:
        started = self.start_each(items, *shared)
        if pool := current().pool:
            pool.wait()
        return [each.result() if isinstance(each, PrefectFuture) else each for each in started]


def ldkp_task(run_name: Callable[..., str]) -> Callable[[Callable[P, R]], Step[P, R]]:
    """A task that is tried again after a passing fault. `run_name` gets its parameters by name."""

    def name_run(parameters: dict[str, Any]) -> str:
        return " ".join(run_name(**parameters).split())[:200]

    return lambda function: Step(
        function,
        task_run_name=cast(Any, name_run),
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=lambda task, run, state: can_pass(cast(Exception, state.data)),
        # Manifests are the only cache: Prefect's would miss changed inputs and deleted outputs.
        cache_policy=NO_CACHE,
        persist_result=False,
    )


def ldkp_flow(name: str, run_name: Callable[..., str]) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """A flow that ends in `profile`, `settings` and `force`. `run_name` gets them all by name."""

    def name_run() -> str:
        # An error here would crash the run. The flow's own checks report it.
        with suppress(LdkpError, OSError):
            return run_name(**flow_run.parameters)
        return name

    def declare(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def body(*arguments: P.args, **named: P.kwargs) -> Any:
            show_logs()
            check_urls([*arguments, *named.values()])
            try:
                with watched() as watch, listening() as omissions:
                    result = function(*arguments, **named)
                    watch.hand_back(result)
            except CancelledRun as error:
                # Prefect would call it a failed or a crashed one.
                return Cancelled(message=str(error))
            if faults := omissions.summary("input", "method"):
                message = f"Left out {faults}. The next run tries these again."
                return Completed(name="Incomplete", message=message, data=result)
            return result

        summary, _, own = (function.__doc__ or "").partition("Args:")
        body.__doc__ = f"{summary.rstrip()}\n\n    {_PARAMETERS}{own}"
        return flow(
            name=f"ldkp-{name}",
            description=" ".join(summary.split()),
            flow_run_name=name_run,
            persist_result=False,
        )(body)

    return declare
