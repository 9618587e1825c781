"""A digest of the part of ldkp that a function can run, found by reading the source.

From the function, every name is followed to its definition, in annotations and in late imports too.
A string that names one of ldkp's modules, or a file beside the module, counts as a use of it.
"""

import ast
import hashlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ldkp.files import home, replacing
from ldkp.stages.stage import STARTED

# A module and one of its top-level names. The empty name is the code that runs at its import.
Name = tuple[str, str]
EVERYTHING = "*"
# These carry work and results, and decide none. Settings and method rows enter keys by value.
_PLUMBING = (
    "ldkp.stages", "ldkp.settings", "ldkp.errors", "ldkp.files", "ldkp.progress", "ldkp.collector",
    "ldkp.methods.table", "ldkp.methods.checkpoints",
)  # fmt: skip
_UNSEEN_FIELDS = {"annotation", "returns", "ctx", "type_comment", "kind"}


@dataclass
class _Definition:
    words: list[str] = field(default_factory=list)
    # Dotted names as the module writes them, and its strings.
    names: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)


class Code:
    """A package's files as they were when it was made."""

    def __init__(self, package: Path) -> None:
        self._files: dict[str, bytes] = {}
        self._modules: dict[str, _Module] = {}
        self._digests: dict[tuple[str, ...], str] = {}
        for folder, folders, names in os.walk(package):
            folders[:] = [name for name in folders if name != "__pycache__"]
            within = package.name + folder.removeprefix(str(package))
            for name in names:
                with Path(folder, name).open("rb") as file:
                    content, changed = file.read(), os.fstat(file.fileno()).st_mtime
                dotted = f"{within}/{name}".removesuffix(".py").replace("/", ".")
                if STARTED < changed < time.time() and dotted in sys.modules:
                    # This process may run what the file held before, so none other shares its keys.
                    content += f"\nid({STARTED})".encode()
                self._files[f"{within}/{name}"] = content

    def digest(self, *roots: str) -> str:
        """Of all that some `module:name`s, or whole modules, can run."""
        if roots not in self._digests:
            kept = home() / "cache/code" / self.whole / _hash(roots)
            if not (found := kept.read_text() if kept.is_file() else ""):
                reached = sorted(self.reach(roots))
                found = _hash(self._content(*name) for name in reached)
                with suppress(OSError), replacing(kept) as partial:
                    partial.write_text(found)
            self._digests[roots] = found
        return self._digests[roots]

    def reach(self, roots: Iterable[str]) -> set[Name]:
        """The definitions, and the files, that the roots lead to."""
        seen: set[Name] = set()
        waiting = [(root.partition(":")[0], root.partition(":")[2] or EVERYTHING) for root in roots]
        while waiting:
            if (name := waiting.pop()) not in seen and not is_plumbing(name[0]):
                seen.add(name)
                waiting += self._uses(*name)
        return {name for name in seen if self._content(*name)}

    @cached_property
    def whole(self) -> str:
        """A digest of every byte."""
        files = sorted(self._files.items())
        return _hash(name + hashlib.sha256(content).hexdigest() for name, content in files)

    def _content(self, module: str, name: str) -> str:
        if module in self._files:
            return hashlib.sha256(self._files[module]).hexdigest()
        found = self._module(module)
        return (
            " ".join(found.definitions[name].words) if found and name in found.definitions else ""
        )

    def _uses(self, module: str, name: str) -> Iterator[Name]:
        if not (found := self._module(module)):
            return
        if name == EVERYTHING:
            yield from ((module, each) for each in [*found.definitions, *found.imports])
        for target in found.imports.get(name, ()):
            yield from self._resolve(target)
        if definition := found.definitions.get(name):
            yield module, ""
            for first, dot, rest in (dotted.partition(".") for dotted in definition.names):
                yield from [(module, first)] * (first in found.definitions)
                for target in found.imports.get(first, ()):
                    yield from self._resolve(target + dot + rest)
            for text in definition.strings:
                yield from [(text, EVERYTHING)] * (text.startswith("ldkp.") and self._has(text))
            for path in self._data(found.folder):
                if path.removeprefix(f"{found.folder}/").partition("/")[0] in definition.strings:
                    yield path, ""

    def _data(self, folder: str) -> list[str]:
        return [path for path in self._others if path.startswith(f"{folder}/")]

    @cached_property
    def _others(self) -> list[str]:
        return [path for path in self._files if not path.endswith(".py")]

    def _resolve(self, dotted: str) -> Iterator[Name]:
        module, name = dotted, EVERYTHING
        while module and not self._has(module):
            module, _, name = module.rpartition(".")
        yield from [(module, name)] if module else []

    def _has(self, module: str) -> bool:
        return bool(self._path(module))

    def _path(self, module: str) -> str:
        stem = module.replace(".", "/")
        return next((p for p in (f"{stem}.py", f"{stem}/__init__.py") if p in self._files), "")

    def _module(self, name: str) -> "_Module | None":
        if name not in self._modules and (path := self._path(name)):
            self._modules[name] = _Module(path.rpartition("/")[0], self._files[path])
        return self._modules.get(name)


class _Module:
    def __init__(self, folder: str, source: bytes) -> None:
        self.folder = folder
        self.definitions: dict[str, _Definition] = {}
        self.imports: defaultdict[str, set[str]] = defaultdict(set)
        for statement in ast.parse(source).body:
            read = _Definition()
            self._read(statement, read, read.words)
            for name in _defined(statement) if read.words else ():
                definition = self.definitions.setdefault(name, _Definition())
                definition.words += read.words
                definition.names |= read.names
                definition.strings |= read.strings

    def _read(self, node: Any, into: _Definition, words: list[str]) -> None:
        """`words` spell what the node does, alike in each Python, whatever its layout."""
        match node:
            case ast.Import() | ast.ImportFrom():
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    bound = alias.asname or alias.name.partition(".")[0]
                    self.imports[bound].add(start + (alias.name if alias.asname else bound))
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                self._read(node.body, into, words)
            case ast.Expr(ast.Constant() | ast.Call(ast.Attribute(ast.Name(id="log")))):
                pass
            case ast.Name() | ast.Attribute() if dotted := _dotted(node):
                into.names.add(dotted)
                # Which library a name comes from matters, and where in ldkp it lives does not.
                origins = self.imports.get(dotted.partition(".")[0], ())
                words += [dotted, *sorted(o for o in origins if not o.startswith("ldkp."))]
            case ast.Constant():
                words.append(ascii(node.value))
                if isinstance(node.value, str):
                    into.strings.add(node.value)
                    # An annotation may be quoted.
                    into.names.update([node.value] * node.value.isidentifier())
            case ast.AST():
                words.append(f"({type(node).__name__}")
                for name, value in ast.iter_fields(node):
                    spelt = [] if name in _UNSEEN_FIELDS or value in (None, []) else words
                    self._read([name, value], into, spelt)
                words.append(")")
            case list():
                for item in node:
                    self._read(item, into, words)
            case _:
                words.append(str(node))


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = getattr(statement, "targets", None) or [statement.target]  # type: ignore[union-attr]
        return [n.id for each in targets for n in ast.walk(each) if isinstance(n, ast.Name)]
    # What a condition or a loop defines is not told apart, so it counts for the whole module.
    return [""]


def _hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:20]


def is_plumbing(module: str) -> bool:
    return f"{module}.".startswith(tuple(f"{each}." for each in _PLUMBING))


@cache
def own_code() -> Code:
    return Code(Path(__file__).parents[1])


def root_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__qualname__.partition('.')[0]}"
