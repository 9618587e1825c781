"""The tagger's evidence on papers that it was not trained on, for fitting the fusion."""

from pathlib import Path

import numpy as np

from ldkp.corpora.fingerprints import Fingerprints
from ldkp.methods.analysis.arrays import Ints
from ldkp.methods.models import TRAINED, Model
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.ranker import examples
from ldkp.methods.ranker.examples import identity
from ldkp.methods.ranker.forest import Forest
from ldkp.methods.ranker.fusion import tagger_features
from ldkp.methods.ranker.model import SCREEN, load_arrays
from ldkp.methods.ranker.portions import Portion, Selection
from ldkp.methods.ranker.shortlist import Shortlist
from ldkp.progress import progress
from ldkp.stages import Counts, Output, Stage

_PROBABILITIES = "probabilities.npz"


def unseen(papers: Selection, among: int, tagger: Model) -> Ints:
    """The places of those of a selection's first papers that the tagger was not trained on."""
    trained = Fingerprints.load(tagger.output.path(TRAINED))
    new = [not trained.holds(document) for portion in papers.first(among) for document in portion]
    return np.sort(np.argsort(papers.order[:among])[np.array(new, bool)])


def tagging_stage(papers: Portion, tagger: Model, windows: int, device: str) -> Stage:
    inputs = {"papers": papers, "tagger": tagger, "windows": windows}
    return Stage("ranker-tag", 1, _tag, inputs, {"device": device})


def _tag(folder: Path, papers: Portion, tagger: Model, windows: int, device: str) -> Counts:
    from ldkp.methods.neural.tagger import Tagger

    loaded = Tagger.load(tagger.path, device)
    tagged = {
        str(identity(document)): loaded.tag(document, windows).probabilities
        for document in progress(papers, "tagging", len(papers))
    }
    np.savez(folder / _PROBABILITIES, allow_pickle=False, **tagged)
    return {"rows_in": len(papers)}


def write_evidence(
    folder: Path, papers: Portion, knowledge: Output, screen: Output, tags: Output
) -> Counts:
    forest = load_arrays(screen.path(SCREEN), Forest)
    found = []
    with np.load(tags.path(_PROBABILITIES)) as tagged:
        for salient in examples.read(papers, knowledge):
            paper, phrases = salient.paper, Shortlist.of(salient, forest).phrases
            tagging = Tagging.of(paper.document, tagged[str(identity(paper.document))])
            labels = paper.labels(phrases.candidates.hashes)
            found.append(examples.Examples.of(paper, tagger_features(phrases, tagging), labels))
    examples.save(folder / "evidence", found)
    return {"rows_in": len(papers), "rows_out": len(found)}
