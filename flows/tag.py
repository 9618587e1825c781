from ldkp.corpus.building import tag_corpus
from ldkp.flows.map import map_flow
from ldkp.settings.form import SettingsForm
from ldkp.stages.outputs import open_output
from ldkp.tasks.checks import ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow


@ldkp_flow("ldkp-tag", lambda **_: "tag")
def tag_flow(
    mapped: str = "", profile: ProfileChoice = "auto", settings: SettingsForm = UNTOUCHED
) -> str:
    """Tag each white-space token B, I or O, and sort keyphrases into present and absent.

    Args:
        mapped: The output of a map run (its MLflow tag ldkp.output). Empty for the sample.
    """
    with flow_context("tag", "tag", profile, settings, sample=not mapped) as context:
        papers = open_output(mapped or map_flow(**context.passed_on()))
        return context.record(tag_corpus(papers, context.settings, context.workspace))
