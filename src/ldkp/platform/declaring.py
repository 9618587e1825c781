"""How ldkp's flows and tasks are declared."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Flow, Task, flow
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.exceptions import CancelledRun
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed
from pydantic_core import to_jsonable_python

from ldkp.errors import LdkpError, can_pass
from ldkp.experiment.configuration import SecretInUrl, check_urls
from ldkp.experiment.omissions import listening
from ldkp.platform.context import current
from ldkp.platform.display import show_logs
from ldkp.platform.forms import from_form
from ldkp.platform.naming import is_generated
from ldkp.platform.watch import SENT_BY, Watch, watched
from ldkp.platform.wording import with_its_field
from ldkp.stages.remote_errors import explain_remote

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = [2.0, 10.0]
# What a parameter means, unless its flow's own docstring says otherwise.
_PARAMETERS = """Args:
        papers: S2ORC or doc2json files, folders, globs or URLs. Empty for the synthetic sample.
        keyphrases: KP20k, OAGKX or your own keyphrase records. Empty for the synthetic sample.
        corpus: Test corpora: files, built folders, URLs, or names such as ldkp3k/small/test.
        method: The extractor to train.
        models: Trained models: folders, URLs, or addresses such as models:/ldkp-ranker@champion.
        train: Training corpora. By default, the training splits of the test corpora.
        validation: Validation corpora. By default, the validation splits of the training corpora.
        out: A folder or URL to copy the tables and the report to.
        profile: Ready-made settings. demo is tiny, cpu suits a laptop, gpu trains the full
            Longformer, paper follows the paper. auto goes by the input and the hardware.
        settings: Changes to the profile. An empty field changes nothing.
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
        context = FlowRunContext.get()
        assert context and context.flow_run
        run = context.flow_run
        is_sent = any(tag.startswith(SENT_BY) for tag in run.tags)
        # An error here would crash the run. The flow's own checks report it.
        with suppress(Exception):
            if not (is_sent or is_generated(run.name)):
                return run.name
            return run_name(**flow_run.parameters)
        return name

    def declare(function: Callable[P, R]) -> Flow[P, R]:
        @wraps(function)
        def body(*arguments: P.args, **named: P.kwargs) -> Any:
            show_logs()
            try:
                with watched() as watch, listening() as omissions, _explained(watch):
                    result = function(*arguments, **named)
                    watch.hand_back(result)
            except CancelledRun as error:
                # Prefect would call it a failed or a crashed one.
                return Cancelled(message=str(error))
            except LdkpError as error:
                if not watch.run.deployment_id:
                    raise
                # Raised, it would come with a traceback.
                return Failed(message=with_its_field(str(error), watch.run.parameters), data=error)
            if faults := omissions.summary("input", "method"):
                message = f"Left out {faults}. The next run tries these again."
                return Completed(
                    name="Incomplete", message=f"{message} {watch.summary.line()}", data=result
                )
            return Completed(message=watch.summary.line() or None, data=result)

        summary, _, own = (function.__doc__ or "").partition("Args:")
        body.__doc__ = f"{summary.rstrip()}\n\n    {_PARAMETERS}{own}"
        return flow(
            name=f"ldkp-{name}",
            description=" ".join(summary.split()),
            flow_run_name=name_run,
            persist_result=False,
        )(body)

    return declare


@contextmanager
def _explained(watch: Watch) -> Iterator[None]:
    """Refuses a secret among the parameters, and words the errors of remote places."""
    parameters = flow_run.parameters
    changes = parameters.get("settings", {})
    try:
        check_urls([to_jsonable_python({**parameters, "settings": from_form(changes)})])
    except SecretInUrl as error:
        watch.prefect.ask(lambda client: client.update_flow_run(watch.run.id, parameters={}))
        raise LdkpError(f"{error} The parameters are erased, but revoke that secret.") from None
    try:
        yield
    except Exception as error:
        given = [parameters.get("out"), parameters.get("model"), *parameters.get("models", ())]
        with suppress(LdkpError):
            given += [from_form(changes).get("store") or os.environ.get("LDKP_STORE")]
        if explained := explain_remote(error, *filter(None, given)):
            raise explained from error
        raise
