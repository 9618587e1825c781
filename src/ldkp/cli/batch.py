"""Extract the keyphrases of a large collection into DIR/predictions.jsonl. A killed run resumes."""

import argparse

from ldkp.cli.flows import Launch, add_flow_options
from ldkp.cli.options import model_location


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="files, folders, globs or URLs")
    parser.add_argument("--method", metavar="NAME", help="by default, the best without training")
    parser.add_argument("--model", metavar="DIR", help="a trained model, or models:/NAME/VERSION")
    parser.add_argument("--top", metavar="K", type=int, help="default: the model's choice, or 10")
    parser.add_argument("--out", metavar="DIR", required=True, help="where the predictions go")
    add_flow_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.extractors.extraction import Extraction
    from ldkp.extractors.prediction import PREDICTIONS
    from ldkp.readers.corpora import find_input
    from ldkp.stages.export import check_destination
    from ldkp.tasks.inputs import is_sample
    from ldkp.tasks.lineup import check_methods

    sample = is_sample(*arguments.inputs)
    launch = Launch.of(arguments, sample)
    for location in () if sample else arguments.inputs:
        find_input(location)
    check_destination(arguments.out, PREDICTIONS)
    model = arguments.model and model_location(arguments.model)
    method = Extraction.of(
        arguments.method, model, arguments.top, launch.settings
    ).contestant.method
    check_methods([method], launch.settings, trainable=bool(model))
    launch.check_hardware([], [model] if model else [])
    named = {name: getattr(arguments, name) for name in ("inputs", "top", "out")}
    print(launch.run("batch", method=method, model=model, **named))
