from collections.abc import Sequence

from ldkp.corpora.corpus import Corpus
from ldkp.experiment.leaks import Papers
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.tracking.results import fingerprints


@ldkp_task(lambda tests, **_: f"keep {sum(map(len, tests)):,} test papers out of training")
def keep_test_papers_out(tests: Sequence[Corpus], training: Sequence[Corpus]) -> Papers:
    """Find the papers that are on both sides, by their titles and their texts."""
    papers = current().experiment.keep_apart(tests, training)
    current().counts |= papers.counts
    # A sweep's points differ in their training papers, and the train flow has its own run.
    if current().stage in ("pipeline", "benchmark"):
        corpora = {"training": papers.train, "validation": papers.validation}
        current().run.log(params=fingerprints(corpora))
    return papers
