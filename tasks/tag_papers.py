from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Output


@ldkp_task(lambda mapped: f"tag {mapped.counts.get('rows_out', 0):,} papers")
def tag_papers(mapped: Output) -> Output:
    """Clean the matched papers and their keyphrases, and tag each token B, I or O."""
    from ldkp.build.building import tag_corpus

    context = current()
    with context.step("tag", "tag", context.plan.configuration.values("corpus")) as run:
        return record(run, "tag", tag_corpus(mapped, context.plan.settings, context.workspace))
