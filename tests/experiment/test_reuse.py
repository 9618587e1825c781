"""Whatever has happened to the inputs and the store, a run gives what an empty home would give."""

import errno
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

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
        phrases = ["{}", lexicon.WORD, lexicon.LOADED, (Path(__file__).parent / "late.txt").read_text()]
        return Prediction(document.id, tuple(Keyphrase(each, 1.0) for each in phrases))
"""
TEMPLATES = {
    "mine.py": PLUGIN,
    "lexicon.py": 'WORD = "{}"\nLOADED = open(__file__[:-10] + "weights.txt").read()',
    "weights.txt": "{}",
    "late.txt": "{}",
}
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
    small = mock.patch.multiple(gathering, PIECE_BYTES=100_000, SHARD_BYTES=4_000)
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


class Researcher(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.method, self.top, self.changes, self.words, self.homes = "", None, {}, {}, 0
        (self.folder / "papers").mkdir()
        for number in range(6):
            self.write_paper(number, number)
        for name in TEMPLATES:
            self.edit_plugin(name, WORDS[len(self.words)])

    def teardown(self):
        self.scratch.cleanup()

    def arguments(self, home="home"):
        return str(self.folder), home, self.method, self.top, self.changes

    @rule(number=st.integers(0, 8), seed=st.integers(0, 99))
    def write_paper(self, number, seed):
        draw = random.Random(seed)
        title, keywords = " ".join(draw.sample(WORDS, 4)), ", ".join(draw.sample(WORDS, 8))
        text = ". ".join(" of ".join(draw.sample(WORDS, 3)) for _ in range(12))
        save(
            self.folder / f"papers/p{number}.md",
            f"---\ntitle: {title}\nkeywords: {keywords}\n---\n{text}",
        )

    @rule(number=st.integers(2, 8))
    def remove_paper(self, number):
        (self.folder / f"papers/p{number}.md").unlink(missing_ok=True)

    @rule(name=st.sampled_from(["p4.md", "p9.pdf", "notes.docx"]))
    def write_rubbish(self, name):
        save(self.folder / "papers" / name, b"\x80\x81 rubbish")

    @rule(name=st.sampled_from(list(TEMPLATES)), word=st.sampled_from(WORDS))
    def edit_plugin(self, name, word):
        self.words[name] = word
        save(self.folder / name, TEMPLATES[name].format(word))

    @rule(method=st.sampled_from(["", "", "yake", "tfidf"]), top=st.sampled_from([None, 2, 20]))
    def choose(self, method, top):
        self.method, self.top = method, top

    @rule(
        change=st.sampled_from(
            [("limit.test", 3), ("limit.test", None), ("protocol", "padded"), ("seed", 1),
             ("classical.yake.window", 4), ("classical.tfidf.n", 2), ("encoding", "latin-1")]
        )
    )  # fmt: skip
    def change_setting(self, change):
        self.changes = self.changes | dict([change])

    @rule(seed=st.integers(0, 999), harm=st.sampled_from(["remove", "alter", "manifest"]))
    def harm_store(self, seed, harm):
        pattern = MANIFEST if harm == "manifest" else "[!.]*"
        files = sorted(f for f in self.folder.glob(f"home/store/*/*/{pattern}") if f.is_file())
        for file in random.Random(seed).sample(files, len(files) // 2):
            before, content = file.stat(), file.read_bytes()
            file.write_bytes(content.replace(b"1", b"2") if harm == "alter" else b"[]")
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
            if harm == "remove":
                file.unlink()

    @rule()
    def prune_store(self):
        list(prune(self.folder / "home/store", time.time()))

    @rule(seed=st.integers(100, 199))
    def run_with_a_read_error(self, seed):
        self.write_paper(1, seed)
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

    @rule(word=st.sampled_from(WORDS))
    def run_with_a_failing_method(self, word):
        self.edit_plugin("late.txt", word)
        with mock.patch.dict(os.environ, FAILING_PAPER="p0"):
            for _ in range(2):
                [failed] = [
                    each for each in outcome(*self.arguments())[-1] if each.fault == "method"
                ]
                assert failed.names == ["p0: RuntimeError('no answer')"]

    @rule(seed=st.integers(200, 299), after=st.integers(1, 25))
    def run_and_be_killed(self, seed, after):
        self.write_paper(0, seed)
        command = [sys.executable, "-c", KILLED, str(after), json.dumps(self.arguments())]
        assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -9

    @invariant()
    def gives_what_an_empty_home_gives(self):
        self.homes += 1
        found = outcome(*self.arguments())
        # Forcing also empties this process's own caches.
        assert found == outcome(*self.arguments(f"empty-{self.homes}"), force=True)
        if not self.method:
            phrases = [each["phrase"] for each in found[0][0]["keyphrases"]]
            assert phrases == [self.words[name] for name in TEMPLATES][: self.top]


class TestBriefly(Researcher.TestCase):
    settings = settings(max_examples=4, stateful_step_count=10, suppress_health_check=HealthCheck)


@pytest.mark.slow
class TestAtLength(Researcher.TestCase):
    settings = settings(TestBriefly.settings, max_examples=15, stateful_step_count=20)
