"""Say whether this machine can train with these settings, and how fast. Exits 1 if it cannot."""

import argparse

from ldkp.cli.options import add_settings_options, overrides_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as one JSON object")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.doctor.sheets import as_json, as_text
    from ldkp.platform.checkup import check_up

    checkup = check_up(arguments.profile or "auto", overrides_from(arguments))
    print((as_json if arguments.json else as_text)(checkup), flush=True)
    checkup.insist()
