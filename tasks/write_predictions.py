from ldkp.experiment.extraction import shorten
from ldkp.experiment.steps import Predicted
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.readers.predictions import PREDICTIONS
from ldkp.stages import open_output


@ldkp_task(lambda predicted, top: f"write the keyphrases of {predicted.label}")
def write_predictions(predicted: Predicted, top: int | None) -> str:
    """Write as many phrases for each document as `ldkp extract` would print."""
    context = current()
    output = shorten(open_output(predicted.predictions), top, context.workspace)
    context.run.log_output(output)
    return f"{context.plan.destination.receive(output)}/{PREDICTIONS}"
