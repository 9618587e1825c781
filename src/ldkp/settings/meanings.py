"""What each setting means: the docstring under its field.

Pydantic can read these, but does so at import, which is a tenth of a short command's time.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from ldkp.settings.loading import subgroup
from ldkp.settings.root import Settings


def meanings(group: type[BaseModel] = Settings) -> dict[str, str]:
    """By dotted key."""
    found: dict[str, str] = {}
    for name, field in group.model_fields.items():
        if inner := subgroup(field):
            found |= {f"{name}.{key}": meaning for key, meaning in meanings(inner).items()}
        else:
            found[name] = meaning_of(group, name)
    return found


def meaning_of(group: type[BaseModel], name: str) -> str:
    owners = (each for each in group.__mro__ if name in inspect.get_annotations(each))
    said = (_docstrings(inspect.getfile(each)).get((each.__name__, name)) for each in owners)
    return next(filter(None, said), "")


@cache
def _docstrings(file: str) -> dict[tuple[str, str], str]:
    found = {}
    for group in ast.parse(Path(file).read_bytes()).body:
        for pair in pairwise(group.body if isinstance(group, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                    found[group.name, name] = " ".join(text.split())  # type: ignore[attr-defined]
    return found
