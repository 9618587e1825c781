import json
import textwrap
from dataclasses import replace
from typing import Any

from ldkp.experiment.checks import plan_prediction
from ldkp.experiment.inputs import short_name
from ldkp.experiment.plan import Pass
from ldkp.methods.models import open_model
from ldkp.platform.context import is_sent, tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.display import show_markdown
from ldkp.platform.forms import UNTOUCHED, MethodName, Profile, SettingsForm, configured
from ldkp.tasks import keep_test_papers_out, predict_corpus, read_corpus


def _name(corpus: str, methods: list[str], models: list[str], **_: Any) -> str:
    names = [*methods, *(open_model(model).method for model in models)]
    return f"predict {names[0] if len(names) == 1 else 'baselines'} on {short_name([corpus])}"


@ldkp_flow("predict", _name)
def predict_flow(
    corpus: str = "sample",
    methods: list[MethodName] = [],
    models: list[str] = [],
    train: list[str] = [],
    profile: Profile = "auto",
    settings: SettingsForm = UNTOUCHED,
    force: bool = False,
) -> list[dict[str, Any]]:
    """Predict keyphrases with several methods, parsing each paper once for all of them.

    Args:
        corpus: A file, built folder or URL, or a name such as ldkp3k/small/test.
        methods: With no method and no model, every baseline that can run.
        train: Corpora to fit counts, topics and classifiers on. With none, counts and topics come
            from the corpus itself.
    """
    plan = plan_prediction(corpus, methods, models, train, configured(profile, settings, force))
    # A flow that sent this one has chosen the test papers, for all of its methods alike.
    with tracked("predict", replace(plan, whole_tests=is_sent())):
        apart = keep_test_papers_out(read_corpus.each(plan.tests), read_corpus.each(plan.training))
        predicted = predict_corpus(Pass(apart.tests[0], plan.systems, apart.train))
        rows = [row.model_dump() for row in predicted]
        listing = textwrap.indent(json.dumps(rows, indent=1), "    ")
        show_markdown("predicted", "For the evaluate flow", listing)
        return rows
