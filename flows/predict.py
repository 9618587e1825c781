import json
import textwrap
from dataclasses import replace
from typing import Annotated, Any

from ldkp.experiment.checks import plan_prediction
from ldkp.experiment.inputs import short_name
from ldkp.experiment.plan import Pass
from ldkp.platform.context import current, is_sent, tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.display import show_markdown
from ldkp.platform.forms import (
    Changes,
    Location,
    MethodNames,
    Profile,
    configured,
    showing,
)
from ldkp.tasks import keep_test_papers_out, predict_corpus, read_corpus
from ldkp.tracking.registry import fetch_models


def _name(corpus: str, methods: list[str], models: list[str], **_: Any) -> str:
    names = [*methods, *(model.method for model in fetch_models(models))]
    return f"predict {names[0] if len(names) == 1 else 'baselines'} on {short_name([corpus])}"


@ldkp_flow("predict", _name)
def predict_flow(
    corpus: Location = "sample",
    methods: MethodNames = [],
    models: list[Location] = [],
    train: list[Location] = [],
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("test_papers")] = {},
    force: bool = False,
) -> list[dict[str, Any]]:
    """Predict keyphrases with several methods, parsing each paper once for all of them.

    Args:
        corpus: A file, folder, URL or name such as ldkp3k/small/test. Empty for the sample.
        methods: With no method and no model, every baseline that can run.
        train: Corpora to fit counts, topics and classifiers on. With none, counts and topics come
            from the corpus itself.
    """
    chosen = configured(profile, settings, force)
    plan = plan_prediction(corpus, methods, fetch_models(models), train, chosen)
    # A flow that sent this one has chosen the test papers, for all of its methods alike.
    with tracked("predict", replace(plan, whole_tests=is_sent())):
        apart = keep_test_papers_out(read_corpus.each(plan.tests), read_corpus.each(plan.training))
        predicted = predict_corpus(Pass(apart.tests[0], plan.systems, apart.train))
        rows = [row.model_dump() for row in predicted]
        listing = textwrap.indent(json.dumps(rows, indent=1), "    ")
        show_markdown("predicted", "For the evaluate flow", listing)
        current().watch.summary.result = (
            "To score these, open **evaluate**, choose JSON in the menu of the field `predicted`, "
            f"and paste:\n\n{listing}"
        )
        return rows
