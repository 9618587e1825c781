from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.display import show_markdown
from ldkp.stages import Output
from ldkp.tracking.results import log_card


@ldkp_task(lambda tagged: f"split {tagged.counts.get('rows_out', 0):,} papers")
def create_splits(tagged: Output) -> Output:
    """Divide the papers into training sets of three sizes, a validation set and a test set."""
    from ldkp.build.building import split_corpus
    from ldkp.report.data_card import funnel_markdown

    context = current()
    with context.step("split", "split", context.plan.configuration.values("corpus")) as run:
        corpus = split_corpus(tagged, context.plan.settings, context.workspace)
        log_card(run, corpus)
        description = "From records to papers, with each reason for a drop"
        show_markdown("corpus-funnel", description, funnel_markdown(corpus.counts))
        return record(run, "split", corpus)
