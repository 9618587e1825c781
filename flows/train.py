from ldkp.errors import LdkpError
from ldkp.extractors.methods import is_neural
from ldkp.extractors.models import CARD
from ldkp.extractors.training import plan_training
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination, export
from ldkp.tasks.checks import ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.handover import hand_back
from ldkp.tasks.inputs import is_sample, short_name
from ldkp.tasks.lineup import Trainable
from ldkp.tasks.separation import read_papers
from ldkp.tasks.tracking.training import train_and_log


@ldkp_flow("ldkp-train", lambda method, train, **_: f"train {method} on {short_name(train)}")
def train_flow(
    method: Trainable = "longformer",
    train: list[str] = ["sample"],
    validation: list[str] = [],
    exclude: list[str] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> str:
    """Train one extractor, and register it in MLflow. A killed run resumes when started again.

    Args:
        method: The extractor to train.
        train: Training corpora: files, built folders, URLs, or names such as ldkp3k/small.
        validation: Validation corpora. By default, the validation splits of the training corpora.
        exclude: Test corpora whose papers must not be trained on.
        out: A folder or URL to copy the model to.
    """
    with flow_context(
        "train",
        f"train {method}",
        profile,
        settings,
        sample=is_sample(*train),
        encoder=is_neural(method, settings.tagger),
        deferred=True,
    ) as context:
        check_destination(out, CARD)
        data = read_papers(context, exclude, train, validation).training
        stage = plan_training(method, data, context.settings, context.workspace)
        if stage is None:
            raise LdkpError(f"under these settings {method} has nothing to learn")
        model = train_and_log(context, stage, data)
        location = export(model.output, out, CARD) if out else model.output.location
    return hand_back(location)
