from collections.abc import Sequence

from ldkp.experiment.steps import Predicted, Scored
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.tracking.results import fingerprints, log_scores


def _name(passes: Sequence[Sequence[Predicted]]) -> str:
    labels = list(dict.fromkeys(row.label for rows in passes for row in rows))
    return f"score {f'{len(labels)} systems' if labels[3:] else ', '.join(labels)}"


@ldkp_task(_name)
def score_predictions(passes: Sequence[Sequence[Predicted]]) -> list[Scored]:
    """Score each system on each corpus, and give each pair an MLflow run."""
    context = current()
    scored = context.experiment.score(passes)
    corpora = {each.predicted.corpus: each.corpus for each in scored}
    for corpus in corpora.values():
        context.run.log_corpora({"test": corpus})
    tests = {
        f"test.{number}" if number > 1 else "test": c
        for number, c in enumerate(corpora.values(), 1)
    }
    models = sorted(s.model.address or s.model.fingerprint for s in context.plan.systems if s.model)
    context.run.log(params=fingerprints(tests) | ({"models": ", ".join(models)} if models else {}))
    for each in scored:
        name = each.predicted.label + (f" on {each.corpus.name}" if len(corpora) > 1 else "")
        if (pair := (each.predicted.label, each.predicted.corpus)) not in context.logged:
            with context.step("evaluate", name, params={}) as run:
                built = context.builds.get(each.corpus.name, {})
                log_scores(run, each, context.plan.settings, built, context.plan.trial)
            context.logged.add(pair)
    return scored
