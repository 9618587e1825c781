import json
import textwrap
from typing import Any

from ldkp.extractors.models import open_model
from ldkp.settings.form import SettingsForm
from ldkp.tasks.checks import ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.display import show_markdown
from ldkp.tasks.handover import hand_back, sender
from ldkp.tasks.inputs import is_sample, read_corpus, short_name
from ldkp.tasks.lineup import NOT_CLASSICAL, MethodName, check_methods, default_methods
from ldkp.tasks.predicting import predict_all
from ldkp.tasks.separation import read_papers


def _name(methods: list[str], models: list[str], **_: Any) -> str:
    names = [*methods, *(open_model(model).method for model in models)]
    return f"predict {names[0] if len(names) == 1 else 'baselines'}"


@ldkp_flow("ldkp-predict", lambda corpus, **rest: f"{_name(**rest)} on {short_name([corpus])}")
def predict_flow(
    corpus: str = "sample",
    methods: list[MethodName] = [],
    models: list[str] = [],
    train: list[str] = [],
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> list[dict[str, Any]]:
    """Predict keyphrases with several methods, parsing each paper once for all of them.

    Args:
        corpus: A file, built folder or URL, or a name such as ldkp3k/small/test.
        methods: With no method and no model, every baseline that can run.
        models: Folders or URLs of trained models.
        train: Corpora to fit counts, topics and classifiers on. With none, counts and topics come
            from the corpus itself.
    """
    given = list(map(open_model, models))
    encoder = any(model.neural for model in given)
    with flow_context(
        "predict",
        _name(methods, models),
        profile,
        settings,
        sample=is_sample(corpus),
        encoder=encoder,
    ) as context:
        chosen, workspace = context.settings, context.workspace
        if not methods and not models:
            methods = default_methods(chosen, context.profile, bool(train), NOT_CLASSICAL)
        methods = check_methods(methods, chosen, bool(train))
        if context.parent or sender() is not None:
            papers = read_corpus([corpus], "test", chosen, workspace)
            training = read_corpus(train, "train", chosen, workspace) if train else None
        else:
            # No flow above this one has kept the test papers apart.
            read = read_papers(context, [corpus], train, [], given, methods)
            papers, training = read.tests[0], read.train
        rows = [row.model_dump() for row in predict_all(context, papers, methods, given, training)]
        listing = textwrap.indent(json.dumps(rows, indent=1), "    ")
        show_markdown("predicted", "For the evaluate flow", listing, context.flow_run)
    return hand_back(rows)
