from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Output


@ldkp_task(lambda output: f"deliver to {current().plan.destination.location or 'the store'}")
def copy_output(output: Output) -> str:
    """Copy a corpus or a model to `out`, if that is given, and say where it is."""
    return current().plan.destination.receive(output)
