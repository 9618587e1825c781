"""The settings as a flow takes them: each is the user's value, or is left to the profile."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model

from ldkp.experiment.configuration import Configuration, Profile
from ldkp.methods.table import METHODS, TRAINABLE
from ldkp.settings.loading import (
    PROFILES,
    flatten,
    nest,
    profile_settings,
    remembered_keys,
    subgroup,
)
from ldkp.settings.meanings import meaning_of
from ldkp.settings.root import Settings

BY_PROFILE = "profile"
_OWN_METHOD = {"type": "string", "title": "Your own, as file.py:Class", "pattern": ":"}
_LISTED_METHOD = {"type": "string", "title": "Of ldkp", "enum": list(METHODS)}
MethodName = Annotated[str, WithJsonSchema({"anyOf": [_LISTED_METHOD, _OWN_METHOD]})]
Trainable = Annotated[str, WithJsonSchema({"type": "string", "enum": TRAINABLE})]


def _form(group: type[BaseModel], varying: set[str], prefix: str = "") -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, field in group.model_fields.items():
        labels: dict[str, Any] = {
            "title": name.replace("_", " ").capitalize(),
            "description": meaning_of(group, name) or None,
        }
        if inner := subgroup(field):
            form = _form(inner, varying, f"{prefix}{name}.")
            fields[name] = (form, Field(default_factory=form, **labels))
            continue
        kind: Any = Annotated[field.annotation, Field(), *field.metadata]
        default = field.get_default(call_default_factory=True)
        # A form sends its defaults too, and these must not override the profile.
        if prefix + name in varying:
            kind, default = _or_by_profile(field.annotation, kind), BY_PROFILE
        fields[name] = (kind, Field(default, json_schema_extra=_name_tabs, **labels))
    config = ConfigDict(extra="forbid", frozen=True)
    return create_model(group.__name__, __config__=config, __doc__=group.__doc__, **fields)


def _or_by_profile(plain: Any, bounded: Any) -> Any:
    literal: Any = Literal
    if get_origin(plain) is Literal:
        return literal[(BY_PROFILE, *get_args(plain))]
    return literal[BY_PROFILE] | bounded


def _name_tabs(schema: dict[str, Any]) -> None:
    """The UI shows a tab for each of a field's types, named `str` or `None` unless it is titled."""
    for choice in schema.get("anyOf", ()):
        titles = {"null": "Not set", BY_PROFILE: "By profile"}
        choice["title"] = titles.get(choice.get("const", choice.get("type")), "Set")
        _name_tabs(choice)


def _varying() -> set[str]:
    defaults = flatten(Settings().model_dump())
    profiles = [flatten(profile_settings(name).model_dump()) for name in PROFILES]
    return {key for values in profiles for key in values if values[key] != defaults[key]}


if TYPE_CHECKING:
    SettingsForm = Settings
else:
    SettingsForm = _form(Settings, _varying() | remembered_keys(TRAINABLE))
UNTOUCHED = SettingsForm()


def to_form(overrides: Mapping[str, Any]) -> SettingsForm:
    return SettingsForm.model_validate(nest(overrides))


def from_form(form: SettingsForm) -> dict[str, Any]:
    """The dotted keys and values that differ from an untouched form."""
    untouched = flatten(UNTOUCHED.model_dump(mode="json"))
    values = flatten(form.model_dump(mode="json"))
    return {key: value for key, value in values.items() if value != untouched[key]}


def configured(profile: Profile, form: SettingsForm, force: bool) -> Configuration:
    return Configuration.of(profile, from_form(form), force)
