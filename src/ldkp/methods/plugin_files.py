"""The files that a user's own extractor depends on, as far as its source names them."""

import ast
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, TypeGuard

_INSTALLED = {"site-packages", "dist-packages"}
_CLIMBING = re.compile(rb"parents\[|parent\.parent|dirname\([\w.]*dirname|pardir|[\"']\.\.[\"']")


def find_module(name: str, further: Sequence[Path] = ()) -> ModuleSpec | None:
    """Where an import would find a module, or else in some `further` folders. Imports nothing."""
    package, _, last = name.rpartition(".")
    with suppress(ImportError, ValueError, KeyError):
        if not package:
            found = PathFinder.find_spec(name, [*sys.path, *map(str, further)])
            return found or importlib.util.find_spec(name)
        if (parent := find_module(package, further)) and parent.submodule_search_locations:
            # By its last name, since a namespace package would look its parent up.
            return PathFinder.find_spec(last, list(parent.submodule_search_locations))
    return None


def local_modules(name: str, file: Path) -> dict[str, Path]:
    """A module, and all that it imports from its own package or from no installed one."""
    found, waiting, seen = {name: file}, [name], {name}
    while waiting:
        importer = waiting.pop()
        for each in {*_imports(importer, found[importer]), *with_packages(importer)} - seen:
            seen.add(each)
            top, spec = each.partition(".")[0], None
            if top != "ldkp" and top not in sys.builtin_module_names:
                spec = find_module(each, _bases(found[importer]))
            if spec and spec.origin and spec.has_location:
                path = Path(spec.origin)
                if top == name.partition(".")[0] or not _is_installed(path):
                    found[each] = path
                    waiting.append(each)
    return found


def named_files(module: Path) -> Iterator[Path]:
    """The files and folders that a module's strings name, from its folder or the working one."""
    bases = _bases(module)
    for pattern in sorted(set(filter(None, map(_pattern, _nodes(module))))):
        # A pattern that starts with a folder's own name may start at the root.
        root = [Path("/")] if re.match(r"/[^*/]+/", pattern) else []
        for base in (*bases, Path.cwd(), *root):
            with suppress(OSError, ValueError):
                yield from (path for path in base.glob(pattern.lstrip("/")) if path.is_file())
    for text in sorted({n.value for n in _nodes(module) if _is_string(n)}):
        # Such as the end of f"{HERE}/weights.json", and the argument of `with_suffix`.
        paths = [Path(text).expanduser(), *(base / text.lstrip("/") for base in bases)]
        for path in [*paths, module.parent / (module.stem + text)]:
            with suppress(OSError, ValueError):
                path = path.resolve()
                holds_more = module.resolve().is_relative_to(path) or Path.cwd().is_relative_to(
                    path
                )
                if path.is_file() or (not holds_more and any(path.iterdir())):
                    yield path


def _pattern(node: ast.AST) -> str:
    """`model_*.txt` for f"model_{language}.txt", or for such a template of `format` or `%`."""
    pattern = re.sub(
        r"(\{\w*\}|%[sd]|\*(?!\*/)(?<!\*\*))+", "*", _template(node).removeprefix("{}/")
    )
    # It must end in a suffix, so that no message is taken for a path.
    return pattern if "*" in pattern and re.fullmatch(r"[\w*./-]*\.\w+", pattern) else ""


def _template(node: ast.AST) -> str:
    match node:
        case ast.JoinedStr(values=parts):
            return "".join(part.value if _is_string(part) else "{}" for part in parts)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return "/".join(filter(None, [_template(left), _template(right)]))
        case ast.Call(func=ast.Attribute(attr="rglob", value=folder), args=[names]):
            return f"{_template(folder) or '.'}/**/{_template(names)}"
    return node.value if _is_string(node) else ""


def _bases(module: Path) -> Sequence[Path]:
    """Its folder and, if its source climbs from there, the two above."""
    climbs = module.suffix == ".py" and _CLIMBING.search(module.read_bytes())
    return module.resolve().parents[: 3 if climbs else 1]


def _is_string(node: ast.AST) -> TypeGuard[Any]:
    text = getattr(node, "value", None) if isinstance(node, ast.Constant) else None
    return (
        isinstance(text, str)
        and 0 < len(text) < 1000
        and not re.match(r"~[^/]|/(dev|proc|sys|tmp/?$)", text)
    )


def _imports(name: str, file: Path) -> Iterator[str]:
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    for node in _nodes(file):
        if isinstance(node, ast.Import):
            yield from (each for alias in node.names for each in with_packages(alias.name))
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                start = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (
                    each for alias in node.names for each in with_packages(f"{start}.{alias.name}")
                )
        elif isinstance(node, ast.Call) and re.search(
            "import_module|__import__", ast.unparse(node.func)
        ):
            yield from (each for n in node.args if _is_string(n) for each in with_packages(n.value))


def with_packages(name: str) -> list[str]:
    """`a` and `a.b` for `a.b`."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _is_installed(path: Path) -> bool:
    return bool(_INSTALLED & {*path.parts}) or path.is_relative_to(sysconfig.get_path("stdlib"))


def _nodes(file: Path) -> list[ast.AST]:
    return _parse(file.read_bytes()) if file.suffix == ".py" else []


@lru_cache(maxsize=256)
def _parse(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        # Importing it says more.
        return []
