from collections.abc import Sequence

from ldkp.experiment.inputs import short_name
from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Output


@ldkp_task(lambda papers, **_: f"join titles of {short_name(papers)}")
def join_titles(
    papers: Sequence[str] = (), keyphrases: Sequence[str] = (), review: str = ""
) -> Output:
    """Map keyphrase records to full texts. With neither, those of the sample."""
    from ldkp.build.inputs import check_inputs
    from ldkp.build.mapping import map_corpus

    context = current()
    with context.step("map", "map", context.plan.configuration.values("corpus")) as run:
        papers, keyphrases = context.experiment.raw_files(papers, keyphrases)
        run.log(params={"papers": papers, "keyphrases": keyphrases})
        inputs = check_inputs(papers, keyphrases, context.plan.settings)
        return record(
            run, "map", map_corpus(inputs, context.plan.settings, context.workspace, review)
        )
