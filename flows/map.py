from ldkp.corpus.building import check_inputs, map_corpus
from ldkp.settings.form import SettingsForm
from ldkp.tasks.checks import ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import sample_files, short_name


@ldkp_flow("ldkp-map", lambda papers, **_: f"map {short_name(papers)}")
def map_flow(
    papers: list[str] = [],
    keyphrases: list[str] = [],
    review: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> str:
    """Join keyphrase records to full texts by title, and clean both.

    Args:
        papers: S2ORC or doc2json files, folders, globs or URLs. Empty for the synthetic sample.
        keyphrases: KP20k, OAGKX or your own keyphrase records. Empty for the synthetic sample.
        review: A review.csv in which you have decided ambiguous matches.
    """
    sample = not papers and not keyphrases
    with flow_context("map", "map", profile, settings, sample=sample) as context:
        if sample:
            papers, keyphrases = sample_files(context.workspace)
        inputs = check_inputs(papers, keyphrases, context.settings)
        context.run.log(params={"papers": papers, "keyphrases": keyphrases})
        return context.record(
            map_corpus(inputs, context.settings, context.workspace, review or None)
        )
