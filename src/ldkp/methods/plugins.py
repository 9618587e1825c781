"""A user's own extractor: a class that follows `Extractor` and is built with no arguments."""

import importlib
import importlib.util
import runpy
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ldkp.errors import LdkpError
from ldkp.methods.plugin_files import find_module, local_modules, named_files, with_packages
from ldkp.methods.protocol import Extractor
from ldkp.stages import Source, digest, find_sources
from ldkp.stages.stage import STARTED
from ldkp.stages.store import forcing

# The folders of the extractors that were named as files, which `sys.path` has at its end.
_folders: list[str] = []
# The state of each extractor's files when this process last looked.
_states: dict[tuple[str, str], str] = {}


def prediction_settings(method: str, settings: Any) -> str:
    """A digest of its code and its data, so that editing either redoes its predictions."""
    modules = _modules(method)
    _refresh(method, "named", named := _files(modules))
    declared = []
    # Importing it may be slow, and only this needs it.
    if any(b"depends_on" in file.read_bytes() for file in modules.values()):
        given = getattr(_class(method), "depends_on", ())
        for each in [given] if isinstance(given, str | Path) else given:
            beside = next(iter(modules.values())).parent / each
            declared.append(str(beside if beside.exists() else each))
    return digest([named, _sources(declared)])


def load(method: str, model: Path | None, settings: Any) -> Extractor:
    # A module may have read its data when it was imported.
    _refresh(method, "all", prediction_settings(method, settings) + forcing.get())
    return _class(method)()


def _class(method: str) -> Any:
    where, _, name = method.rpartition(":")
    is_file = where.endswith(".py")
    names = runpy.run_path(where) if is_file else vars(importlib.import_module(where))
    if not hasattr(names.get(name), "extract"):
        raise LdkpError(f"{where} has no class {name} with a method extract(document, top)")
    return names[name]


def _modules(method: str) -> dict[str, Path]:
    """Its own module, and then the local ones that it imports."""
    where = method.rpartition(":")[0]
    importlib.invalidate_caches()
    if where.endswith(".py"):
        # It may import its siblings, which hide nothing that is installed.
        own = str(Path(where).resolve().parent)
        others = [each for each in sys.path if each not in _folders]
        _folders[:] = [each for each in dict.fromkeys([own, *_folders]) if each not in others]
        sys.path[:] = others + _folders
        return local_modules("", Path(where))
    if not (spec := find_module(where)) or not spec.origin:
        raise LdkpError(f"cannot import {where!r}. Install it, or name its file as file.py:Class.")
    return local_modules(where, Path(spec.origin))


def _files(modules: dict[str, Path]) -> str:
    code = {name: file.read_bytes().hex() for name, file in modules.items()}
    named = {path for file in modules.values() for path in named_files(file)}
    return digest([code, _sources(sorted(map(str, named)), missing_ok=True)])


def _sources(locations: list[str], missing_ok: bool = False) -> list[Source]:
    found: list[Source] = []
    for location in locations:
        with suppress(*[LdkpError] * missing_ok):
            found += find_sources([location])
    return [each for each in found if "/__pycache__/" not in each.location]


def _refresh(method: str, aspect: str, state: str) -> None:
    """Make the next import read the extractor's modules anew, if they can be out of date."""
    changed = _states.get((method, aspect), state) != state
    _states[method, aspect] = state
    modules = {n: file for n, file in _modules(method).items() if n and file.suffix == ".py"}
    for name, file in modules.items():
        # Python tells stale bytecode only by its source's size and second.
        compiled, edited = Path(importlib.util.cache_from_source(str(file))), file.stat().st_ctime
        with suppress(OSError):
            if compiled.stat().st_mtime <= edited:
                compiled.unlink()
        # Another extractor's sibling may have its name, or it was edited since the user's import.
        loaded = getattr(sys.modules.get(name), "__file__", None)
        is_new = _states.get((name, ""), "") != str(edited) and edited > STARTED
        changed |= bool(loaded and (Path(loaded) != file or is_new))
        _states[name, ""] = str(edited)
    # A package without a file still holds its modules.
    names = {each for own in modules for each in with_packages(own)} - {"__main__"}
    for name in names if changed else ():
        sys.modules.pop(name, None)
