from itertools import product
from pathlib import PurePosixPath
from typing import Any

from pydantic import PositiveInt

from ldkp.flows.evaluate import evaluate_flow
from ldkp.flows.racing import race
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import check_destination
from ldkp.tasks.checks import REPORT_FILE, ProfileChoice
from ldkp.tasks.contest import Comparison
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.inputs import is_sample, short_name
from ldkp.tasks.lineup import Trainable, benchmark_methods
from ldkp.tasks.separation import read_papers

_WORDING = {"limit.train": "n={}", "neural.encoder": "{}", "seed": "seed={}"}


@ldkp_flow("ldkp-sweep", lambda corpus, **_: f"sweep {short_name(corpus)}")
def sweep_flow(
    corpus: list[str] = ["sample"],
    method: Trainable = "longformer",
    sizes: list[PositiveInt] = [],
    encoders: list[str] = [],
    seeds: list[int] = [0, 1],
    train: list[str] = [],
    validation: list[str] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> Comparison:
    """Train and score a method at each point of a grid, and compare the points in one table.
    Stages that several points share run once.

    Args:
        corpus: Test corpora: files, built folders, URLs, or names such as ldkp3k/small/test.
        method: The extractor to train.
        sizes: Numbers of training papers. Empty for all of them.
        encoders: Hugging Face names or folders, for the Longformer. Empty for the profile's.
        seeds: Training seeds. Empty for the one in the settings.
        train: Training corpora. By default, the training splits of the test corpora.
        validation: Validation corpora. By default, the validation splits of the training corpora.
        out: A folder or URL to copy the tables and the report to.
    """
    name, sample = f"sweep {short_name(corpus)}", is_sample(*corpus, *train)
    with flow_context("sweep", name, profile, settings, sample=sample) as context:
        check_destination(out, REPORT_FILE)
        methods, train = benchmark_methods(
            [method], [], corpus, train, context.settings, context.profile
        )
        axes: dict[str, list[Any]] = dict(zip(_WORDING, (sizes, encoders, seeds), strict=True))
        axes = {key: list(dict.fromkeys(values)) for key, values in axes.items() if values}
        predicted = []
        for values in product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            varied = context.varied(point)
            # The seed varies training alone: every point is scored on the same papers.
            reading = varied.varied({"seed": context.settings.seed})
            papers = read_papers(reading, corpus, train, validation, methods=methods)
            for entry in race(varied, papers, methods, []):
                entry.label = " ".join([entry.label, *_words(point, encoders)])
                predicted.append(entry)
        return evaluate_flow(predicted, out, **context.passed_on())


def _words(point: dict[str, Any], encoders: list[str]) -> list[str]:
    names = [PurePosixPath(encoder).name for encoder in encoders]
    if encoders and len(set(names)) == len(set(encoders)):
        point = point | {"neural.encoder": PurePosixPath(point["neural.encoder"]).name}
    return [_WORDING[key].format(value) for key, value in point.items()]
