from ldkp.corpus.building import split_corpus
from ldkp.flows.tag import tag_flow
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import export
from ldkp.stages.outputs import open_output
from ldkp.tasks.checks import CORPUS_FILE, ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.tracking.card import log_card


@ldkp_flow("ldkp-split", lambda **_: "split")
def split_flow(
    tagged: str = "",
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> str:
    """Split tagged papers into train (small, medium, large), validation and test, with a card.

    Args:
        tagged: The output of a tag run (its MLflow tag ldkp.output). Empty for the sample.
        out: A folder or URL to copy the corpus to.
    """
    with flow_context("split", "split", profile, settings, sample=not tagged) as context:
        papers = open_output(tagged or tag_flow(**context.passed_on()))
        corpus = split_corpus(papers, context.settings, context.workspace)
        log_card(context, corpus)
        context.record(corpus)
        return export(corpus, out, CORPUS_FILE) if out else corpus.location
