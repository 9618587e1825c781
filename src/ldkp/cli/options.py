"""Options that several commands share."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ldkp.settings.root import Settings

# Options that are short for `--set NAME=VALUE`, on the commands that have them.
SHORTHANDS = {
    "engine": (("ldkp", "pke"), "what runs the classical methods"),
    "encoding": (None, "of text files and tables (default: utf-8)"),
    "protocol": (("ldkp", "padded"), "how precision is divided"),
}


def add_extraction_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", metavar="NAME", help="by default, the best without training")
    parser.add_argument("--model", metavar="DIR", help="a trained model, or models:/NAME/VERSION")
    parser.add_argument("--top", metavar="K", type=int, help="default: the model's choice, or 10")
    parser.set_defaults(method="", model="")


def add_settings_options(parser: argparse.ArgumentParser, *shorthands: str) -> None:
    for name in shorthands:
        choices, meaning = SHORTHANDS[name]
        parser.add_argument(f"--{name}", choices=choices, help=meaning)
    group = parser.add_argument_group("settings (`ldkp settings` lists them)")
    group.add_argument(
        "--profile",
        choices=("demo", "cpu", "gpu", "paper"),
        help="demo: tiny; cpu: for a laptop; gpu: longformer-base-4096; paper: the paper's own "
        "procedure",
    )
    group.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    group.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="one setting, such as limit.train=200 (repeats)",
    )


def overrides_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user named, under dotted keys."""
    from ldkp.settings.loading import read_overrides

    named = {name: value for name in SHORTHANDS if (value := getattr(arguments, name, None))}
    return read_overrides(arguments.config, arguments.set) | named


def settings_from(arguments: argparse.Namespace) -> Settings:
    from ldkp.settings.loading import profile_settings

    return profile_settings(arguments.profile or "cpu", overrides_from(arguments))


def fetched(model: Any) -> Any:
    """A `--model` argument, or a list of them. One from MLflow's registry is fetched."""
    if isinstance(model, list):
        return list(map(fetched, model))
    if not model.startswith("models:/"):
        return model
    from ldkp.tracking.registry import fetch_model

    return fetch_model(model)
