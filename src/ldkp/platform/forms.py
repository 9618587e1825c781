"""The types of the flows' parameters, as the Prefect UI draws them and its server checks them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PositiveInt, WithJsonSchema

from ldkp.errors import LdkpError
from ldkp.experiment.configuration import Configuration, Profile
from ldkp.experiment.steps import Predicted
from ldkp.methods.table import METHODS, TRAINABLE
from ldkp.settings.loading import flatten, read_overrides

# The server checks this before it stores a run. Its refusal quotes the pattern, and so the comment.
_NO_SECRET = (
    "(?#a URL must not hold a password or a token)"
    r"^(?!.*(://[^/@]*:[^/@]*@|https?://[^/@]*@|(?<!zip)://[^?]*\?.*=))"
)
_TEXT = {"type": "string", "pattern": _NO_SECRET}
_LISTED = {"type": "string", "enum": list(METHODS)}
_COUNT = {"type": "integer", "minimum": 1}


def _tabs(**choices: Mapping[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{**each, "title": name} for name, each in choices.items()]})


Location = Annotated[str, WithJsonSchema(_TEXT)]
MethodName = Annotated[str, _tabs(Choose=_LISTED, Type=_TEXT)]
MethodNames = Annotated[
    list[str],
    _tabs(Choose={"type": "array", "items": _LISTED}, Type={"type": "array", "items": _TEXT}),
]
_ROW = Predicted.model_json_schema()
_ROW["properties"] = {
    name: {"pattern": _NO_SECRET} | field for name, field in _ROW["properties"].items()
}
PredictedRow = Annotated[Predicted, WithJsonSchema(_ROW)]
Trainable = Annotated[str, WithJsonSchema({"type": "string", "enum": TRAINABLE})]
Top = Annotated[PositiveInt | None, _tabs(Automatic={"type": "null"}, Number=_COUNT)]

# The settings that have a field of their own in some form. A field that is empty sends nothing.
FIELDS: dict[str, tuple[str, Mapping[str, Any], str]] = {
    "training_papers": ("limit.train", _COUNT, "Train on only this many."),
    "test_papers": ("limit.test", _COUNT, "Use only this many."),
    "epochs": ("neural.epochs", _COUNT, "Of the Longformer."),
    "encoder": (
        "neural.encoder",
        _TEXT,
        "The Longformer's start: a Hugging Face name, or a folder.",
    ),
    "random_seed": ("seed", {"type": "integer", "minimum": 0}, "For splits and training."),
    "text_encoding": ("encoding", _TEXT, "Of the input files, if it is not utf-8."),
    "precision_at_k": (
        "protocol",
        {"type": "string", "enum": ["ldkp", "padded"]},
        "ldkp divides by min(k, predictions), and padded by k.",
    ),
}
OTHER = "other"
_OTHER = {
    "type": "array",
    "items": _TEXT,
    "description": "One KEY=VALUE an item, such as workers=2. The command ldkp settings lists all.",
}


def showing(*fields: str) -> WithJsonSchema:
    """The settings' form, with these fields. A caller may also give any setting by its key."""
    shown = {name: {**FIELDS[name][1], "description": FIELDS[name][2]} for name in fields}
    properties = {
        name: {**schema, "title": name.replace("_", " ").capitalize(), "position": place}
        for place, (name, schema) in enumerate((shown | {OTHER: _OTHER}).items())
    }
    by_key = {"pattern": _NO_SECRET, "additionalProperties": {"pattern": _NO_SECRET}}
    return WithJsonSchema(
        {"type": "object", "properties": properties, "additionalProperties": by_key}
    )


Changes = dict[str, Any]


def from_form(form: Mapping[str, Any]) -> dict[str, Any]:
    """The dotted keys and values that a form's settings give."""
    named = {name: value for name, value in form.items() if name != OTHER}
    pairs = form.get(OTHER) or []
    # A row that was added and left empty.
    pairs = [str(pair) for pair in ([pairs] if isinstance(pairs, str) else pairs) if pair]
    changes = read_overrides(None, pairs)
    for name, value in flatten(named).items():
        key = FIELDS[name][0] if name in FIELDS else name
        if key in changes:
            raise LdkpError(f"the setting {key} is given twice")
        # The word leaves a setting to the profile.
        changes |= {} if value == "profile" else {key: value}
    return changes


def configured(profile: Profile, form: Mapping[str, Any], force: bool) -> Configuration:
    return Configuration.of(profile, from_form(form), force)
