from collections.abc import Sequence

from ldkp.corpora.corpus import Corpus
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Output


@ldkp_task(lambda corpus, **_: f"write the keyphrases of {corpus.name}")
def write_predictions(corpus: Corpus, parts: Sequence[Output]) -> str:
    """Join a batch's shards into one file, and free what an earlier batch no longer needs."""
    location = current().experiment.deliver(corpus, parts)
    current().run.log(tags={"ldkp.output": location.rpartition("/")[0]})
    current().watch.summary.note("predictions", location)
    return location
