from typing import Annotated

from ldkp.experiment.checks import plan_training
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    Profile,
    Trainable,
    configured,
    showing,
)
from ldkp.tasks import copy_output, keep_test_papers_out, read_corpus, train_model


@ldkp_flow("train", lambda method, train, **_: f"train {method} on {short_name(train)}")
def train_flow(
    method: Trainable = "longformer",
    train: list[Location] = ["sample"],
    validation: list[Location] = [],
    exclude: list[Location] = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[
        Changes, showing("training_papers", "encoder", "epochs", "random_seed")
    ] = {},
    force: bool = False,
) -> str:
    """Train one extractor, and register it in MLflow. A killed run resumes when started again.

    Args:
        train: Training corpora: files, built folders, URLs, or names such as ldkp3k/small.
        exclude: Test corpora whose papers must not be trained on.
        out: A folder or URL to copy the model to.
    """
    plan = plan_training(
        method, train, validation, exclude, out, configured(profile, settings, force)
    )
    with tracked("train", plan):
        apart = keep_test_papers_out(read_corpus.each(plan.tests), read_corpus.each(plan.training))
        model = train_model(plan.systems[0], apart).model
        assert model
        return copy_output(model.output, "model")
