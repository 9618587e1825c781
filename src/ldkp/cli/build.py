"""Join keyphrase records to full texts, then clean, tag and split them. Prints the folder."""

import argparse

from ldkp.cli.flows import Launch, add_flow_options, add_repeated


def add_build_options(parser: argparse.ArgumentParser, required: bool) -> None:
    kinds = "files, folders, globs or URLs (repeats)"
    add_repeated(parser, "--papers", "PATH", f"S2ORC or doc2json: {kinds}", required=required)
    add_repeated(
        parser, "--keyphrases", "PATH", f"KP20k, OAGKX or a table: {kinds}", required=required
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, required=True)
    parser.add_argument("--out", metavar="DIR", required=True, help="where the corpus goes")
    add_flow_options(parser, engine=False)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.stages.export import check_destination
    from ldkp.tasks.checks import CORPUS_FILE
    from ldkp.tasks.inputs import check_pipeline_inputs

    launch = Launch.of(arguments, sample=False)
    check_pipeline_inputs(arguments.papers, arguments.keyphrases, None, launch.settings)
    check_destination(arguments.out, CORPUS_FILE)
    inputs = {name: getattr(arguments, name) for name in ("papers", "keyphrases", "out")}
    print(launch.run("build", **inputs))
