"""A stage's key covers the code that it runs, and little else."""

import logging
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import ldkp
from ldkp.methods.table import METHODS
from ldkp.stages.code import Code, is_plumbing, own_code, root_of
from ldkp.stages.store import Store

PACKAGE = Path(ldkp.__file__).parent
TRAINING = ["ldkp.methods.training:_write_model", "ldkp.methods.neural.longformer:_write_tagger"]
FILES = {
    "__init__.py": "from ldkp.deep import shout",
    "words.txt": "moss",
    "deep.py": """
from math import floor as whole
LOUD = 3
def shout(): return whole(LOUD)
def idle(): 1
""",
    "kinds.py": "class Shard:\n    def read(self): return 4",
    "worker.py": "def main(): return 5",
    "stage.py": """
import logging
from typing import TYPE_CHECKING
from ldkp import deep
if TYPE_CHECKING:
    from ldkp.kinds import Shard
log = logging.getLogger()
def write(shard: "Shard", n: int):
    'Writes.'
    from ldkp import shout
    log.info("writing")
    return shout(), deep.LOUD, "words.txt", "ldkp.worker"  # all
""",
}


def edited(folder, files, name="", old="", new=""):
    for file, text in files.items():
        (folder / "ldkp").mkdir(parents=True, exist_ok=True)
        assert file != name or old in text
        (folder / "ldkp" / file).write_text(text.replace(old, new) if file == name else text)
    return Code(folder / "ldkp").digest("ldkp.stage:write")


@pytest.mark.parametrize(
    ("name", "old", "new", "matters"),
    [
        ("stage.py", "shout(),", "shout() + 1,", True),
        ("deep.py", "LOUD = 3", "LOUD = 4", True),
        ("deep.py", "floor as", "ceil as", True),
        ("deep.py", "def idle", "LOUD += 1\ndef idle", True),
        ("kinds.py", "4", "6", True),
        ("worker.py", "5", "6", True),
        ("words.txt", "moss", "fern", True),
        ("deep.py", "idle(): 1", "idle(): return 2", False),
        ("stage.py", "'Writes.'", "'Writes well.'", False),
        ("stage.py", "# all", "", False),
        ("stage.py", '"writing"', '"at work"', False),
        ("stage.py", "n: int", "\n    n: float,\n", False),
    ],
)
def test_only_an_edit_that_can_change_the_result_changes_the_digest(
    tmp_path, name, old, new, matters
):
    before, after = edited(tmp_path / "a", FILES), edited(tmp_path / "b", FILES, name, old, new)
    assert (before != after) == matters


def test_an_upgrade_of_all_but_training_retrains_no_longformer(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "ldkp", ignore=shutil.ignore_patterns("__pycache__"))
    before = Code(copy).digest(*TRAINING)
    parts = ["cli", "flows", "tasks", "platform", "tracking", "experiment", "report", "readers"]
    parts += ["build", "methods/classical", "methods/ranker", "stages"]
    for file in (file for part in parts for file in (copy / part).rglob("*.py")):
        file.write_text(file.read_text() + "\nprint()\n")
    assert Code(copy).digest(*TRAINING) == before
    loop = copy / "methods/neural/trainer.py"
    loop.write_text(loop.read_text().replace("AdamW(", "Adam("))
    assert Code(copy).digest(*TRAINING) != before


def test_every_function_that_a_stage_calls_is_in_its_key(tmp_path, monkeypatch):
    """Watches the whole pipeline, for calls that the source does not name."""
    called, write = defaultdict(set), Store._write

    def watched(store, stage, folder):
        nested = [each for each in stage.options.values() if hasattr(each, "write")]
        roots = tuple(r for each in (stage, *nested) for r in (root_of(each.write), *each.code))
        outer = sys.getprofile()
        sys.setprofile(lambda frame, event, _: event == "call" and called[roots].add(frame.f_code))
        try:
            return write(store, stage, folder)
        finally:
            sys.setprofile(outer)

    monkeypatch.setattr(Store, "_write", watched)
    # A command that ran earlier has left its own.
    monkeypatch.setattr(logging.getLogger("ldkp"), "handlers", [])
    settings = {"store": str(tmp_path), "workers": 1, "limit.test": 2, "limit.train": 12}
    settings |= {"limit.validation": 2, "neural.epochs": 1}
    done = ldkp.benchmark("sample", methods=list(METHODS), settings=settings, force=True)
    assert len(done.scores["sample-test"]) == len(METHODS) and len(called) > 30
    missed = set()
    for roots, codes in called.items():
        reached = own_code().reach(roots)
        for code in (each for each in codes if PACKAGE in Path(each.co_filename).parents):
            path = Path(code.co_filename).relative_to(PACKAGE.parent).with_suffix("")
            module, name = ".".join(path.parts), code.co_qualname.partition(".")[0]
            # An import runs a module's top level, and makes its classes.
            is_function = not name.startswith("<") and code.co_flags & 1
            if (
                is_function
                and code.co_filename.endswith(".py")
                and not is_plumbing(module)
                and (module, name) not in reached
            ):
                missed.add((roots[0], module, name))
    assert sorted(missed) == []
