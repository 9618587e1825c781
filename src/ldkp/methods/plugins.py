"""A user's own extractor: a class that follows `Extractor` and is built with no arguments."""

import importlib
import importlib.util
import re
import runpy
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ldkp.errors import LdkpError
from ldkp.methods.plugin_files import find_module, local_modules, named_files, with_packages
from ldkp.methods.protocol import Extractor
from ldkp.stages import Source, digest, find_sources
from ldkp.stages.code import own_code
from ldkp.stages.stage import STARTED
from ldkp.stages.store import forcing

# The folders of the extractors that were named as files, which `sys.path` has at its end.
_folders: list[str] = []
# The state of each extractor's files when this process last looked.
_states: dict[tuple[str, str], str] = {}


def prediction_settings(method: str, settings: Any) -> str:
    """A digest of its code and its data, so that editing either redoes its predictions."""
    modules = _modules(method)
    _refresh(method, modules, "named", named := _files(modules))
    if (declared := _declared(method, list(modules.values()))) is not None:
        # Importing it may have changed the path on which its modules are found.
        named = _files(_modules(method))
    # It may call any part of ldkp.
    return digest([named, _sources(declared or ()), own_code().whole])


def _declared(method: str, files: Sequence[Path]) -> list[str] | None:
    """Its `depends_on`. Importing it may be slow, so that is done only where it can matter."""
    source = b"".join(file.read_bytes() for file in files)
    if not re.search(rb"depends_on|sys\.path", source):
        return None
    holder = _class(method)
    holder = holder() if re.search(rb"self\.depends_on|def depends_on", source) else holder
    given = getattr(holder, "depends_on", ())
    given = given() if callable(given) else given
    listed = [given] if isinstance(given, str | Path) else given
    return [str(at if (at := files[0].parent / each).exists() else each) for each in listed]


def load(method: str, model: Path | None, settings: Any) -> Extractor:
    # A module may have read its data when it was imported.
    state = prediction_settings(method, settings) + forcing.get()
    _refresh(method, _modules(method), "all", state)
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
    """By their stamps, so that an edit during a run cannot hide by being undone."""
    named = {path for file in modules.values() for path in named_files(file)}
    data = _sources(sorted(map(str, named)), missing_ok=True)
    return digest([_sources(map(str, sorted(modules.values()))), data])


def _sources(locations: Iterable[str], missing_ok: bool = False) -> list[Source]:
    found: list[Source] = []
    for location in locations:
        with suppress(*[LdkpError] * missing_ok):
            found += find_sources([location])
    return [each for each in found if "/__pycache__/" not in each.location]


def _refresh(method: str, modules: dict[str, Path], aspect: str, state: str) -> None:
    """Make the next import read the extractor's modules anew, if they can be out of date."""
    changed = _states.get((method, aspect), state) != state
    _states[method, aspect] = state
    modules = {n: file for n, file in modules.items() if n and file.suffix == ".py"}
    for name, file in modules.items():
        # Python tells stale bytecode only by its source's size and second.
        compiled, edited = Path(importlib.util.cache_from_source(str(file))), file.stat().st_ctime
        with suppress(OSError):
            if compiled.stat().st_mtime <= edited:
                compiled.unlink()
                changed |= name in sys.modules
        # Another extractor's sibling may have its name, or it was edited since the user's import.
        loaded = getattr(sys.modules.get(name), "__file__", None)
        is_new = _states.get((name, ""), "") != str(edited) and edited > STARTED
        changed |= bool(loaded and (Path(loaded) != file or is_new))
        _states[name, ""] = str(edited)
    # A package without a file still holds its modules.
    names = {each for own in modules for each in with_packages(own)} - {"__main__"}
    for name in names if changed else ():
        sys.modules.pop(name, None)
