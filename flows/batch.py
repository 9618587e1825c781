from typing import Annotated

from ldkp.experiment.checks import plan_batch
from ldkp.experiment.extraction import DEFAULT_METHOD
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import Changes, Location, MethodName, Profile, Top, configured, showing
from ldkp.tasks import extract_keyphrases, read_corpus, write_predictions
from ldkp.tracking.registry import fetch_models


@ldkp_flow("batch", lambda inputs, **_: f"batch {short_name(inputs)}")
def batch_flow(
    inputs: list[Location] = ["sample"],
    method: MethodName = DEFAULT_METHOD,
    model: Location = "",
    top: Top = None,
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("text_encoding")] = {},
    force: bool = False,
) -> str:
    """Extract the keyphrases of a large collection, shard by shard. A killed run resumes.

    Args:
        inputs: Files, folders, globs or URLs of PDF, XML, Markdown, text or tables.
        method: One that needs no training, or your own as file.py:Class.
        model: In place of the method, a trained model: a folder, a URL or a models:/ address.
        top: Phrases for each document. By default the model's own choice, or ten.
        out: A folder or URL to copy predictions.jsonl to.
    """
    chosen = configured(profile, settings, force)
    given = fetch_models([model])[0] if model else ""
    plan = plan_batch(inputs, "" if model else method, given, top, out, chosen)
    with tracked("batch", plan):
        corpus = read_corpus(plan.tests[0])
        return write_predictions(corpus, extract_keyphrases(corpus))
