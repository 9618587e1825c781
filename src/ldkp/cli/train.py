"""Train one extractor, and print its folder. A killed run resumes when it is started again."""

import argparse

from ldkp.cli.flows import CORPUS_HELP, Launch, add_flow_options, add_repeated
from ldkp.errors import LdkpError


def add_training_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    add_repeated(parser, "--train", "CORPUS", f"{CORPUS_HELP} (repeats)", required=required)
    add_repeated(parser, "--validation", "CORPUS", "default: the training corpus's own split")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        metavar="NAME",
        required=True,
        help="ranker, longformer, kea, wingnus, tfidf, kpminer or topicalpagerank",
    )
    add_training_options(parser, required=True)
    add_repeated(parser, "--exclude", "CORPUS", "train on no paper of these test corpora")
    parser.add_argument("--out", metavar="DIR", required=True, help="where the model goes")
    add_flow_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.extractors.methods import find_method
    from ldkp.extractors.models import CARD
    from ldkp.stages.export import check_destination
    from ldkp.tasks.inputs import check_splits, is_sample

    launch = Launch.of(arguments, sample=is_sample(*arguments.train))
    method = find_method(arguments.method)
    if method.learns == "nothing":
        raise LdkpError(f"{method.name} needs no training: pass it to --method as it is")
    check_splits(arguments.exclude, arguments.train, arguments.validation, launch.settings)
    check_destination(arguments.out, CARD)
    launch.check_hardware([method.name])
    inputs = {name: getattr(arguments, name) for name in ("train", "validation", "exclude", "out")}
    print(launch.run("train", method=method.name, **inputs))
