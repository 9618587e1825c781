import logging
from collections.abc import Sequence

from ldkp.corpora.corpus import Corpus
from ldkp.methods.prediction import total
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Output

log = logging.getLogger(__name__)


@ldkp_task(lambda corpus: f"extract from {len(corpus):,} documents of {corpus.name}")
def extract_keyphrases(corpus: Corpus) -> Sequence[Output]:
    """As many phrases for each document as `ldkp extract` would print, shard by shard."""
    context = current()
    context.run.log_corpora({"test": corpus})
    parts = context.experiment.extract(corpus)
    counts, label = total(parts), context.plan.systems[0].label
    context.counts |= {f"read/{name}": n for name, n in corpus.output.counts.items()}
    context.counts |= {f"{label}/{name}": n for name, n in counts.items()} | dict(counts)
    kept = sum(part.counts["rows_out"] for part in parts if part.reused)
    log.info(f"{label}: {len(corpus) - kept:,} documents done, {kept:,} reused")
    reused = str(all(part.reused for part in parts)).lower()
    context.run.log(tags={"ldkp.reused": reused, "corpus": corpus.name})
    return parts
