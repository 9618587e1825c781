"""Join keyphrase records to full texts, then clean, tag and split them. Prints the folder."""

import argparse

from ldkp.cli.flows import add_flow_options, add_repeated, run_flow


def add_build_options(parser: argparse.ArgumentParser, required: bool) -> None:
    kinds = "files, folders, globs or URLs (repeats)"
    add_repeated(parser, "--papers", "PATH", f"S2ORC or doc2json: {kinds}", required=required)
    add_repeated(
        parser, "--keyphrases", "PATH", f"KP20k, OAGKX or a table: {kinds}", required=required
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, required=True)
    parser.add_argument("--out", metavar="DIR", required=True, help="where the corpus goes")
    add_flow_options(parser, "encoding")


def run(arguments: argparse.Namespace) -> None:
    from ldkp.experiment.checks import plan_build

    with run_flow("build", plan_build, arguments, "papers keyphrases out") as result:
        print(result)
