from pydantic import PositiveInt

from ldkp.experiment.checks import plan_batch
from ldkp.experiment.extraction import DEFAULT_METHOD
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import UNTOUCHED, MethodName, Profile, SettingsForm, configured
from ldkp.tasks import extract_keyphrases, read_corpus, write_predictions


@ldkp_flow("batch", lambda inputs, **_: f"batch {short_name(inputs)}")
def batch_flow(
    inputs: list[str] = ["sample"],
    method: MethodName = DEFAULT_METHOD,
    model: str = "",
    top: PositiveInt | None = None,
    out: str = "",
    profile: Profile = "auto",
    settings: SettingsForm = UNTOUCHED,
    force: bool = False,
) -> str:
    """Extract the keyphrases of a large collection, shard by shard. A killed run resumes.

    Args:
        inputs: Files, folders, globs or URLs of PDF, XML, Markdown, text or tables.
        method: A method that needs no training.
        model: In place of the method, the folder or URL of a trained model.
        top: Phrases for each document. By default the model's own choice, or ten.
        out: A folder or URL to copy predictions.jsonl to.
    """
    chosen = configured(profile, settings, force)
    plan = plan_batch(inputs, "" if model else method, model, top, out, chosen)
    with tracked("batch", plan):
        corpus = read_corpus(plan.tests[0])
        return write_predictions(corpus, extract_keyphrases(corpus))
