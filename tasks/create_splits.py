from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.display import show_markdown
from ldkp.stages import Output
from ldkp.text.markup import markdown, markdown_table
from ldkp.tracking.results import log_card


@ldkp_task(lambda tagged: f"split {tagged.counts.get('rows_out', 0):,} papers")
def create_splits(tagged: Output) -> Output:
    """Divide the papers into training sets of three sizes, a validation set and a test set."""
    from ldkp.build.building import split_corpus

    context = current()
    with context.step("split", "split", context.plan.configuration.values("corpus")) as run:
        corpus = split_corpus(tagged, context.plan.settings, context.workspace)
        log_card(run, corpus)
        description = "From records to papers, with each reason for a drop"
        rows = [[markdown(name), f"{value:,.10g}"] for name, value in corpus.counts.items()]
        show_markdown("corpus-funnel", description, markdown_table(["Count", "Value"], rows))
        return record(run, "split", corpus)
