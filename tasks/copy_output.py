from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.summary import Kind
from ldkp.stages import Output, is_url
from ldkp.stages.outages import is_refusal_of_store, outlast


@ldkp_task(lambda **_: f"deliver to {current().plan.destination.location or 'the store'}")
def copy_output(output: Output, kind: Kind) -> str:
    """Copy a corpus or a model to `out`, if that is given, and say where it is."""
    out = current().plan.destination
    seconds = current().watch.outage_seconds if is_url(out.location) else 0
    fault = f"{out.location} did not take the output"
    location = outlast(lambda: out.receive(output), fault, seconds, is_refusal_of_store)
    current().watch.summary.note(kind, location)
    return location
