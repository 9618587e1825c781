"""Whatever has happened to the inputs and the store, a run gives what an empty home would give."""

import errno
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

import ldkp
from ldkp.corpora import gathering, reading
from ldkp.experiment.checks import plan_batch
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.steps import running
from ldkp.stages.outputs import MANIFEST
from ldkp.stages.pruning import prune

WORDS = [f"{first}{last}ora" for first in ("bal", "dem", "fin", "gol") for last in "klmnp"]
PLUGIN = """
import os
from pathlib import Path
import lexicon
from ldkp import Keyphrase, Prediction

class Mine:
    def extract(self, document, top):
        if document.id == os.environ.get("FAILING_PAPER"):
            raise RuntimeError("no answer")
        late = (Path(__file__).parent / "late.txt").read_text()
        phrases = ["{}", lexicon.WORD, lexicon.LOADED, late]
        return Prediction(document.id, tuple(Keyphrase(each, 1.0) for each in phrases))
"""
TEMPLATES = {
    "mine.py": PLUGIN,
    "lexicon.py": 'WORD = "{}"\nLOADED = open(__file__[:-10] + "weights.txt").read()',
    "weights.txt": "{}",
    "late.txt": "{}",
}
CHANGES = {"limit.test": 3, "protocol": "padded", "seed": 1, "encoding": "latin-1"}
CHANGES |= {"classical.yake.window": 4, "classical.tfidf.longest": 2, "classical.most_phrases": 9}
KILLED = """
import json, os, signal, sys
from tests.experiment.test_reuse import outcome
left = [int(sys.argv[1])]

def kill(event, arguments):
    if event in ("os.rename", "os.mkdir", "os.remove") and "/home/store" in str(arguments[0]):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
outcome(*json.loads(sys.argv[2]))
"""


def outcome(folder, home, method, top, changes, force=False):
    """A batch's predictions, a benchmark's scores, and what each left out."""
    papers, mine = f"{folder}/papers", f"{folder}/mine.py:Mine"
    changes = changes | {"workers": 1}
    small = mock.patch.multiple(gathering, PIECE_BYTES=100_000, SHARD_BYTES=20_000)
    with mock.patch.dict(os.environ, LDKP_HOME=f"{folder}/{home}"), small:
        chosen = Configuration.of("cpu", changes, force)
        plan = plan_batch([papers], method or mine, "", top, f"{folder}/{home}/out", chosen)
        with running(plan) as batch:
            corpus = batch.read(plan.tests[0])
            lines = Path(batch.deliver(corpus, batch.extract(corpus))).read_text().splitlines()
        done = ldkp.benchmark(papers, methods=[mine, "tfidf"], settings=changes, force=force)
    scores = {
        (system, name): value
        for system, metrics in done.scores["papers"].items()
        for name, value in metrics.items()
        if "seconds" not in name and value == value
    }
    return (
        list(map(json.loads, lines)),
        scores,
        done.counts,
        [*batch.omissions.values()],
        done.left_out,
    )


def save(path, content):
    """Every version of a file has one time, and most have one size."""
    time.sleep(0.01)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (0, 0))


STEPS = []


def step(method):
    STEPS.append(method)
    return method


class Researcher:
    def __init__(self, folder, draw):
        self.folder, self.draw = folder, draw
        self.method, self.top, self.changes, self.words, self.homes = "", None, {}, {}, 0
        (self.folder / "papers").mkdir()
        for number in range(6):
            self.write_paper(number)
        for name in TEMPLATES:
            self.edit_plugin(name)

    def arguments(self, home="home"):
        return str(self.folder), home, self.method, self.top, self.changes

    @step
    def write_paper(self, number=None):
        draw, number = self.draw, self.draw.randrange(9) if number is None else number
        title, keywords = " ".join(draw.sample(WORDS, 4)), ", ".join(draw.sample(WORDS, 8))
        text = ". ".join(" of ".join(draw.sample(WORDS, 3)) for _ in range(12))
        save(
            self.folder / f"papers/p{number}.md",
            f"---\ntitle: {title}\nkeywords: {keywords}\n---\n{text}",
        )

    @step
    def remove_paper(self):
        (self.folder / f"papers/p{self.draw.randrange(2, 6)}.md").unlink(missing_ok=True)

    @step
    def write_rubbish(self):
        name = self.draw.choice(["p4.md", "p9.pdf", "notes.docx"])
        save(self.folder / "papers" / name, b"\x80\x81 rubbish")

    @step
    def edit_plugin(self, name=None):
        name = name or self.draw.choice(list(TEMPLATES))
        word = self.words[name] = self.draw.choice(
            [w for w in WORDS if w not in self.words.values()]
        )
        save(self.folder / name, TEMPLATES[name].format(word))

    @step
    def choose(self):
        self.method, self.top = map(self.draw.choice, (["", "yake", "tfidf"], [None, 2, 20]))

    @step
    def change_settings(self):
        self.changes = dict(self.draw.sample(sorted(CHANGES.items()), 2))

    @step
    def harm_store(self):
        harm = self.draw.choice(["remove", "alter", "manifest"])
        pattern = MANIFEST if harm == "manifest" else "[!.]*"
        files = sorted(f for f in self.folder.glob(f"home/store/*/*/{pattern}") if f.is_file())
        for file in self.draw.sample(files, len(files) // 2):
            before, content = file.stat(), file.read_bytes()
            file.write_bytes(content.replace(b"1", b"2") if harm == "alter" else b"[]")
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
            if harm == "remove":
                file.unlink()

    @step
    def prune_store(self):
        list(prune(self.folder / "home/store", time.time()))

    @step
    def run_with_a_read_error(self):
        self.write_paper(1)
        read = reading.file_documents

        def failing(source, *rest):
            if source.name == "p1.md":
                raise OSError(errno.EIO, "Input/output error")
            return read(source, *rest)

        with mock.patch.object(reading, "file_documents", failing):
            for _ in range(2):
                predictions, _, _, *omissions = outcome(*self.arguments())
                assert "p1" not in [row["id"] for row in predictions]
                for left_out in omissions:
                    assert "p1.md: [Errno 5]" in str(
                        [o.names for o in left_out if o.fault == "input"]
                    )

    @step
    def run_with_a_failing_method(self):
        self.edit_plugin("late.txt")
        with mock.patch.dict(os.environ, FAILING_PAPER="p0"):
            for _ in range(2):
                [failed] = [
                    each for each in outcome(*self.arguments())[-1] if each.fault == "method"
                ]
                assert failed.names == ["p0: RuntimeError('no answer')"]

    @step
    def run_and_be_killed(self):
        self.write_paper(0)
        command = [
            sys.executable,
            "-c",
            KILLED,
            str(self.draw.randint(1, 25)),
            json.dumps(self.arguments()),
        ]
        assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -9

    def gives_what_an_empty_home_gives(self):
        self.homes += 1
        found = outcome(*self.arguments())
        # Forcing also empties this process's own caches.
        assert found == outcome(*self.arguments(f"empty-{self.homes}"), force=True)
        if not self.method:
            phrases = [each["phrase"] for each in found[0][0]["keyphrases"]]
            assert phrases == [self.words[name] for name in TEMPLATES][: self.top]


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 10))]
)
def test_after_each_step_a_run_equals_one_in_an_empty_home(tmp_path, seed):
    draw = random.Random(seed)
    researcher = Researcher(tmp_path, draw)
    researcher.gives_what_an_empty_home_gives()
    steps = [*STEPS, *draw.choices(STEPS, k=3), *[Researcher.edit_plugin] * 2]
    for take in draw.sample(steps, len(steps)):
        print(take.__name__)
        take(researcher)
        researcher.gives_what_an_empty_home_gives()
