from pydantic import PositiveInt

from ldkp.corpus.gathering import gather
from ldkp.extractors.extraction import DEFAULT_METHOD
from ldkp.extractors.models import open_model
from ldkp.extractors.prediction import PREDICTIONS, RANKED
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination, export
from ldkp.tasks.checks import ProfileChoice
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import is_sample, read_corpus, short_name
from ldkp.tasks.lineup import MethodName, check_methods
from ldkp.tasks.predicting import predict_all, shorten


@ldkp_flow("ldkp-batch", lambda inputs, **_: f"batch {short_name(inputs)}")
def batch_flow(
    inputs: list[str] = ["sample"],
    method: MethodName = DEFAULT_METHOD,
    model: str = "",
    top: PositiveInt | None = None,
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> str:
    """Extract the keyphrases of a large collection, shard by shard. A killed run resumes.

    Args:
        inputs: Files, folders, globs or URLs of PDF, XML, Markdown, text or tables.
        method: A method that needs no training.
        model: In place of the method, the folder or URL of a trained model.
        top: Phrases for each document. By default the model's own choice, or ten.
        out: A folder or URL to copy predictions.jsonl to.
    """
    name, sample = short_name(inputs), is_sample(*inputs)
    models = [open_model(model)] if model else []
    encoder = any(model.neural for model in models)
    with flow_context(
        "batch", f"batch {name}", profile, settings, sample=sample, encoder=encoder
    ) as context:
        chosen, workspace = context.settings, context.workspace
        check_destination(out, PREDICTIONS)
        methods = [] if models else check_methods([method], chosen, trainable=False)
        if sample:
            corpus = read_corpus(inputs, "test", chosen, workspace)
        else:
            corpus = gather(inputs, name, chosen.encoding, workspace)
        context.counts |= {f"read/{key}": count for key, count in corpus.output.counts.items()}
        [predicted] = predict_all(
            context, corpus, methods, models, None, top or RANKED, offsets=True
        )
        output = shorten(predicted, top, workspace)
        context.record(output)
        return f"{export(output, out, PREDICTIONS) if out else output.location}/{PREDICTIONS}"
