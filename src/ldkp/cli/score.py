"""Score anyone's predictions against a corpus's keyphrases."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--references",
        metavar="CORPUS",
        required=True,
        help="documents with keyphrases: a file, a folder or a name such as ldkp3k/small/test",
    )
    parser.add_argument(
        "--predictions",
        metavar="FILE",
        required=True,
        help='rows such as {"id": "a", "keyphrases": ["best", "next"]}; - is standard input',
    )
    parser.add_argument(
        "--protocol",
        choices=("ldkp", "padded"),
        default="ldkp",
        help="precision at k divides by min(k, predictions) under ldkp (the default), and by k "
        "under padded",
    )
    parser.add_argument("--json", action="store_true", help="print one flat object, from 0 to 1")
    parser.add_argument("--encoding", default="utf-8", help="of both files (default: utf-8)")
    parser.add_argument("--references-encoding", metavar="ENCODING", help="where the two differ")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.readers.standard_input import with_standard_input
    from ldkp.scoring.pairing import score_predictions

    encodings = arguments.encoding, arguments.references_encoding
    with with_standard_input([arguments.references, arguments.predictions]) as (corpus, file):
        scores = score_predictions(corpus, file, *encodings, name=arguments.predictions)
    if arguments.json:
        print(json.dumps(scores.metrics(arguments.protocol)))
    else:
        from ldkp.report.tables import score_table

        print(score_table(scores, arguments.protocol), end="")
