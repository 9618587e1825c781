from pathlib import Path

from ldkp.corpora.corpus import Corpus
from ldkp.experiment.bearing import of_build
from ldkp.experiment.inputs import Split, short_name
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import absolute


@ldkp_task(lambda split: f"read {split.role} papers of {split.label or short_name(split.corpora)}")
def read_corpus(split: Split) -> Corpus:
    """Read one split, in whatever format it came, into shards."""
    corpus = current().experiment.read(split)
    places = (absolute(each) if Path(each).exists() else each for each in split.corpora)
    role = f"source/{split.role}"
    named = dict.fromkeys([*current().sources.get(role, "").split("\n"), *places])
    current().sources[role] = "\n".join(filter(None, named))[:5000]
    if split.role == "test":
        builds, built = current().builds, of_build(split.corpora)
        # Of two corpora with one name, only what both share is known.
        earlier = builds.get(corpus.name, built)
        builds[corpus.name] = {
            key: value for key, value in built.items() if earlier.get(key, ...) == value
        }
    return corpus
