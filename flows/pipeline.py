from ldkp.flows.build import build
from ldkp.flows.evaluate import evaluate_flow
from ldkp.flows.racing import race
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination
from ldkp.tasks.checks import REPORT_FILE, ProfileChoice
from ldkp.tasks.contest import Comparison
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import Size, check_pipeline_inputs, read_splits, short_name
from ldkp.tasks.lineup import MethodName, check_methods, default_methods
from ldkp.tasks.separation import read_papers


def _name(papers: list[str], corpus: str, **_: object) -> str:
    return f"pipeline {short_name([corpus] if corpus else papers)}"


@ldkp_flow("ldkp-pipeline", _name)
def pipeline_flow(
    papers: list[str] = [],
    keyphrases: list[str] = [],
    corpus: str = "",
    size: Size = "auto",
    methods: list[MethodName] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> Comparison:
    """Build a corpus, train the extractors, run the baselines and compare them all. As it stands
    it runs on a small synthetic sample.

    Args:
        papers: S2ORC or doc2json files, folders, globs or URLs. Empty for the synthetic sample.
        keyphrases: KP20k, OAGKX or your own keyphrase records. Empty for the synthetic sample.
        corpus: In place of papers and keyphrases, a built folder, a name such as ldkp3k/small,
            or one file of papers, which is then split at random.
        size: Which of the nested training sets to train on. `auto` is `large` for a built corpus,
            and `small` for LDKP3K and LDKP10K.
        methods: By default, every method.
        out: A folder or URL to copy the tables and the report to.
    """
    sample = not (papers or keyphrases or corpus)
    name = _name(papers, corpus)
    with flow_context("pipeline", name, profile, settings, sample=sample) as context:
        chosen, shared = context.settings, context.passed_on()
        check_pipeline_inputs(papers, keyphrases, corpus, chosen, size)
        check_destination(out, REPORT_FILE)
        methods = check_methods(methods or default_methods(chosen, context.profile), chosen)
        label = short_name([corpus] if corpus else papers)
        if not corpus:
            corpus, size = (
                build(shared, papers, keyphrases, ""),
                "large" if size == "auto" else size,
            )
        test, train, validation = read_splits(corpus, size, label, chosen, context.workspace)
        read = read_papers(context, test, train, validation, methods=methods)
        return evaluate_flow(race(context, read, methods, []), out, **shared)
