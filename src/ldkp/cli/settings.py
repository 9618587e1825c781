"""List every setting with its value and meaning, as YAML that --config reads."""

import argparse
import json
import textwrap

from ldkp.cli.options import add_settings_options, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ldkp.settings.loading import flatten
    from ldkp.settings.meanings import meanings

    values = flatten(settings_from(arguments).model_dump(mode="json"))
    for key, meaning in meanings().items():
        print(textwrap.indent(textwrap.fill(meaning, 98), "# "))
        print(f"{key}: {json.dumps(values[key])}\n")
