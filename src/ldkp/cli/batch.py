"""Extract the keyphrases of a large collection into DIR/predictions.jsonl. A killed run resumes."""

import argparse

from ldkp.cli.flows import add_flow_options, run_flow
from ldkp.cli.options import model_location


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="files, folders, globs or URLs")
    parser.add_argument("--method", metavar="NAME", help="by default, the best without training")
    parser.add_argument("--model", metavar="DIR", help="a trained model, or models:/NAME/VERSION")
    parser.add_argument("--top", metavar="K", type=int, help="default: the model's choice, or 10")
    parser.add_argument("--out", metavar="DIR", required=True, help="where the predictions go")
    add_flow_options(parser)
    parser.set_defaults(method="", model="")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_batch

    model = model_location(arguments.model)
    print(run_flow("batch", plan_batch, arguments, "inputs method top out", model=model))
