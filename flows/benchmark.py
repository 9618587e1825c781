from ldkp.extractors.models import open_model
from ldkp.flows.evaluate import evaluate_flow
from ldkp.flows.racing import race
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination
from ldkp.tasks.checks import REPORT_FILE, ProfileChoice
from ldkp.tasks.contest import Comparison
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import is_sample, short_name
from ldkp.tasks.lineup import MethodName, benchmark_methods
from ldkp.tasks.separation import read_papers


@ldkp_flow("ldkp-benchmark", lambda corpus, **_: f"benchmark {short_name(corpus)}")
def benchmark_flow(
    corpus: list[str] = ["sample"],
    methods: list[MethodName] = [],
    models: list[str] = [],
    train: list[str] = [],
    validation: list[str] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> Comparison:
    """Predict, score and compare methods on one or more test corpora.

    Args:
        corpus: Test corpora: files, built folders, URLs, or names such as ldkp3k/small/test.
        methods: With no method and no model, every method that can run but the Longformer.
        models: Folders or URLs of trained models.
        train: Training corpora. By default, the training splits of the test corpora.
        validation: Validation corpora. By default, the validation splits of the training corpora.
        out: A folder or URL to copy the tables and the report to.
    """
    name, sample = f"benchmark {short_name(corpus)}", is_sample(*corpus, *train)
    with flow_context("benchmark", name, profile, settings, sample=sample) as context:
        check_destination(out, REPORT_FILE)
        methods, train = benchmark_methods(
            methods, models, corpus, train, context.settings, context.profile
        )
        given = list(map(open_model, models))
        papers = read_papers(context, corpus, train, validation, given, methods)
        return evaluate_flow(race(context, papers, methods, given), out, **context.passed_on())
