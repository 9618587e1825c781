"""Whether a new model beats the one in use, on papers that neither has trained on."""

from dataclasses import dataclass

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.overlap import Known, leave_out, overlap
from ldkp.errors import LdkpError
from ldkp.methods.models import TRAINED, Model
from ldkp.methods.prediction import Predictor, failures, predict
from ldkp.methods.ranker.stored import TAGGER
from ldkp.scoring.evaluation import evaluate
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.significance import Comparison
from ldkp.scoring.standings import HEADLINES, Standings
from ldkp.settings.root import Settings
from ldkp.stages import Workspace
from ldkp.text.words import reference_keys

SCORE = HEADLINES[0]


@dataclass(frozen=True)
class Challenge:
    corpus: Corpus
    papers: int
    challenger: float
    holder: float
    test: Comparison

    @property
    def won(self) -> bool:
        return self.challenger > self.holder and self.test.significant

    @property
    def figures(self) -> dict[str, object]:
        return {
            "corpus": self.corpus.name,
            "corpus_fingerprint": self.corpus.fingerprint,
            "papers": self.papers,
            "f1_at_5": round(self.challenger, 6),
            "holder_f1_at_5": round(self.holder, 6),
            "p": round(self.test.p, 6),
        }

    def __str__(self) -> str:
        return (
            f"F1@5 {100 * self.challenger:.1f} against {100 * self.holder:.1f} on {self.papers:,} "
            f"validation papers, p = {self.test.p:.2g}"
        )


def challenge(
    challenger: Model, holder: Model, validation: Corpus, settings: Settings, workspace: Workspace
) -> Challenge | None:
    """None if no paper is left to compare them on."""
    models = {"challenger": challenger, "holder": holder}
    trained = [
        Known(model.output, file)
        for model in models.values()
        for file in (TRAINED, f"{TAGGER}/{TRAINED}")
        if model.output.path(file).exists()
    ]
    seen = overlap(validation, trained, workspace)
    if len(seen) == len(validation):
        return None
    corpus = leave_out(validation, seen, workspace)
    if not (papers := sum(bool(reference_keys(paper)) for paper in corpus)):
        return None
    # Each predicts as it will when it is served, and not as this run's settings would have it.
    plain = Settings(device=settings.device, workers=settings.workers, protocol="padded")
    predictors = {role: Predictor(model.method, model) for role, model in models.items()}
    predictions = predict(corpus, predictors, plain, workspace, offsets=False)
    for role, output in predictions.items():
        if errors := list(failures(output).values()):
            raise LdkpError(f"the {role} failed on {len(errors):,} papers ({errors[0]}).")
    results = evaluate(corpus, predictions, plain, workspace)
    cards = {result.method: Scorecard.read(result.output.path()) for result in results}
    [test] = Standings(corpus.name, cards, wanted=[SCORE]).comparisons[SCORE]
    new, old = (card.metrics[SCORE] for card in cards.values())
    return Challenge(corpus, papers, new, old, test)
