"""A user's own extractor: a class that follows `Extractor` and is built with no arguments."""

import hashlib
import importlib.util
import pkgutil
import runpy
from pathlib import Path
from typing import Any

from ldkp.errors import LdkpError
from ldkp.methods.protocol import Extractor


def prediction_settings(method: str, settings: Any) -> str:
    """The digest of its file, so that editing the extractor redoes its predictions."""
    return hashlib.sha256(_file(method).read_bytes()).hexdigest()


def load(method: str, model: Path | None, settings: Any) -> Extractor:
    where, _, name = method.rpartition(":")
    file = _file(method)
    names = (
        runpy.run_path(str(file)) if where.endswith(".py") else vars(pkgutil.resolve_name(where))
    )
    if not hasattr(names.get(name), "extract"):
        raise LdkpError(f"{file} has no class {name} with a method extract(document, top)")
    return names[name]()


def _file(method: str) -> Path:
    where = method.rpartition(":")[0]
    if where.endswith(".py"):
        return Path(where)
    try:
        spec = importlib.util.find_spec(where)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise LdkpError(f"cannot import {where!r}. Install it, or name its file as file.py:Class.")
    return Path(spec.origin)
