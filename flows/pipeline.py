from typing import Annotated

from ldkp.experiment.checks import plan_pipeline
from ldkp.experiment.inputs import Size, short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    MethodNames,
    Profile,
    configured,
    showing,
)
from ldkp.tasks import (
    Report,
    create_splits,
    join_titles,
    keep_test_papers_out,
    predict_corpus,
    read_corpus,
    score_predictions,
    tag_papers,
    train_model,
    write_report,
)


@ldkp_flow("pipeline", lambda papers, corpus, **_: f"pipeline {short_name(papers or [corpus])}")
def pipeline_flow(
    papers: list[Location] = [],
    keyphrases: list[Location] = [],
    corpus: Location = "",
    size: Size = "auto",
    methods: MethodNames = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("training_papers", "test_papers", "epochs")] = {},
    force: bool = False,
) -> Report:
    """Build a corpus, train the extractors, run the baselines and compare them all. As it stands
    it runs on a small synthetic sample.

    Args:
        corpus: In place of those two: a built folder, a name such as ldkp3k/small, or one file.
        size: Of the training set. auto is large for a built corpus, and small for LDKP3K or 10K.
        methods: By default, every method. Type your own as file.py:Class.
    """
    chosen = configured(profile, settings, force)
    plan = plan_pipeline(papers, keyphrases, corpus, size, methods, out, chosen)
    with tracked("pipeline", plan):
        label = short_name(papers or [corpus])
        if not corpus:
            corpus = create_splits(tag_papers(join_titles(papers, keyphrases))).location
            size = "large" if size == "auto" else size
        plan = plan.on_corpus(corpus, size, label)
        apart = keep_test_papers_out(read_corpus.each(plan.tests), read_corpus.each(plan.training))
        trained = train_model.start_each(plan.untrained, apart)
        predicted = predict_corpus.each(plan.passes(apart, trained))
        return write_report(score_predictions(predicted))
