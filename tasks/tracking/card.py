"""A built corpus's data card, in MLflow and in the Prefect UI."""

from ldkp.stages.outputs import Output, read_manifest
from ldkp.tasks.context import FlowContext
from ldkp.tasks.display import show_counts


def log_card(context: FlowContext, corpus: Output) -> None:
    manifest = read_manifest(corpus.location) or {}
    for name in manifest["files"]:
        if name.endswith((".md", ".png", "statistics.json", "review.csv")):
            context.run.log_files(corpus.path(name), "card")
    description = "From records to papers, with each reason for a drop"
    show_counts("corpus-funnel", description, corpus.counts, context.root.flow_run)
