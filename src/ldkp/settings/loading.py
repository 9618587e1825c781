"""Settings from a profile, a YAML file and KEY=VALUE pairs, each overriding the one before."""

import codecs
import difflib
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from ldkp.errors import LdkpError
from ldkp.settings import corpus, neural
from ldkp.settings.base import Profile, Profiles
from ldkp.settings.root import Settings

PROFILES = get_args(Profile)
_OWN: Profiles = {"gpu": {"device": "gpu"}, "paper": {"device": "gpu", "engine": "pke"}}
_GROUPS = {"corpus": corpus, "neural": neural}


def profile_settings(profile: Profile, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Only the overrides count as set by the user, for `Group.set_by_user`."""
    if profile not in PROFILES:
        raise LdkpError(f"unknown profile {profile!r}. Choose from {', '.join(PROFILES)}.")
    groups = {name: module.PROFILES.get(profile, {}) for name, module in _GROUPS.items()}
    users = flatten(overrides or {})
    chosen = flatten(_OWN.get(profile, {}) | groups) | users
    known = dict(setting_fields())
    for key in sorted(chosen.keys() - known.keys()):
        close = [name for name in known if name.endswith(f".{key}") or name.startswith(f"{key}.")]
        close = close[:3] or difflib.get_close_matches(key, known, 1)
        hint = f"Did you mean {' or '.join(close)}?" if close else "`ldkp settings` lists them."
        raise LdkpError(f"unknown setting {key!r}. {hint}")
    try:
        settings = Settings.model_validate(nest(chosen))
        codecs.lookup(settings.encoding)
    except LookupError as error:
        raise LdkpError(str(error)) from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise LdkpError(f"setting {place}: {fault['msg']}, not {fault['input']!r}") from None
    for key in chosen.keys() - users.keys():
        *path, name = key.split(".")
        reduce(getattr, path, settings).model_fields_set.discard(name)
    return settings


def read_overrides(config: str | None, pairs: Sequence[str]) -> dict[str, Any]:
    """The dotted keys and values of a YAML file, and then of KEY=VALUE pairs."""
    overrides = {}
    if config:
        content = _yaml(Path(config).expanduser().read_bytes(), config) or {}
        if not isinstance(content, Mapping):
            raise LdkpError(f"{config}: expected settings such as `seed: 1`, one a line")
        overrides = flatten(content)
    known = dict(setting_fields())
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise LdkpError(f"--set {pair}: expected KEY=VALUE")
        overrides[key.lower()] = _value(text, known.get(key.lower()), f"--set {pair}")
    return overrides


def setting_fields(group: type[BaseModel] = Settings) -> Iterator[tuple[str, FieldInfo]]:
    """Each setting's dotted key and its field."""
    for name, field in group.model_fields.items():
        if inner := subgroup(field):
            yield from ((f"{name}.{key}", leaf) for key, leaf in setting_fields(inner))
        else:
            yield name, field


def subgroup(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def flatten(values: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).strip().lower()
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[name] = value
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *groups, name = key.split(".")
        place = nested
        for group in groups:
            place = place.setdefault(group, {})
        place[name] = value
    return nested


def _value(text: str, field: FieldInfo | None, where: str) -> Any:
    """Scalars stay text, which pydantic converts: YAML would make a folder named 007 a number."""
    kinds = (field.annotation, *get_args(field.annotation)) if field else ()
    if type(None) in kinds and text.lower() in ("", "null", "none"):
        return None
    if not any(get_origin(kind) in (list, tuple) for kind in kinds):
        return text
    if text.startswith("["):
        return _yaml(text, where)
    return [item.strip() for item in text.split(",") if item.strip()]


def _yaml(content: str | bytes, where: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LdkpError(f"{where}{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise LdkpError(f"{where}: not a YAML file in UTF-8") from None
