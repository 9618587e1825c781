import errno
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ldkp.errors import LdkpError
from ldkp.stages.outputs import MANIFEST, open_output
from ldkp.stages.sources import find_sources
from ldkp.stages.stage import Stage
from ldkp.stages.workspace import Workspace


def shout(folder, source, suffix="", calls=None):
    if calls is not None:
        calls.append(1)
        time.sleep(0.05)
    (folder / "deep").mkdir()
    (folder / "deep/out.txt").write_text(Path(source.location).read_text().upper() + suffix)
    return {"rows_out": 1}


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("one")
    return path


def stage_of(path, version=1, calls=None, **settings):
    inputs = {"source": find_sources([str(path)])[0], **settings}
    return Stage("shout", shout, inputs, {"calls": calls})


def test_a_second_run_is_reused_with_its_counts(workspace, text):
    first, second = workspace.run(stage_of(text)), workspace.run(stage_of(text))
    assert (first.reused, second.reused) == (False, True)
    assert second.counts == {"rows_out": 1}
    assert second.fingerprint == first.fingerprint


def test_a_changed_input_setting_or_version_is_redone(workspace, text):
    workspace.run(stage_of(text))
    assert not workspace.run(stage_of(text, suffix="!")).reused
    assert not workspace.run(stage_of(text, version=2)).reused
    text.write_text("two")
    os.utime(text, (1, 1))
    assert workspace.run(stage_of(text)).path("deep/out.txt").read_text() == "TWO"


@pytest.mark.parametrize(
    "harm",
    [
        lambda folder: (folder / "deep/out.txt").unlink(),
        lambda folder: (folder / "deep/out.txt").write_text("ONe"),
        lambda folder: (folder / MANIFEST).unlink(),
        lambda folder: (folder / MANIFEST).write_text('{"format'),
    ],
)
def test_a_harmed_output_is_redone_to_the_same_fingerprint(workspace, text, harm):
    first = workspace.run(stage_of(text))
    harm(first.path())
    second = workspace.run(stage_of(text))
    assert not second.reused
    assert second.fingerprint == first.fingerprint
    assert second.path("deep/out.txt").read_text() == "ONE"


def test_a_full_disk_leaves_nothing_that_looks_finished(workspace):
    def write(folder):
        (folder / "half").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        workspace.run(Stage("full", write, {}))
    assert not list(Path(workspace.store).rglob("half"))


def test_two_runs_at_once_write_a_stage_once(workspace, text):
    calls = []
    with ThreadPoolExecutor(2) as threads:
        outputs = list(threads.map(workspace.run, [stage_of(text, calls=calls)] * 2))
    assert len(calls) == 1
    assert outputs[0].fingerprint == outputs[1].fingerprint


def test_a_store_at_a_url_is_reused_and_read_back(text):
    remote = Workspace("memory://stages", workers=1)
    remote.run(stage_of(text))
    output = remote.run(stage_of(text))
    assert output.reused
    assert output.path("deep/out.txt").read_text() == "ONE"
    assert (output.path() / MANIFEST).exists()


def test_a_later_format_is_refused_by_name(workspace, text):
    manifest = workspace.run(stage_of(text)).path(MANIFEST)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(LdkpError, match="format version 99"):
        open_output(str(manifest.parent))


def test_shards_come_back_in_order_and_only_missing_ones_run(tmp_path):
    def number(folder, n):
        (folder / "n").write_text(str(n))
        return {"n": n, "pid": os.getpid()}

    pooled = Workspace(tmp_path, workers=2)
    stages = [Stage("number", number, {"n": n}) for n in range(5)]
    pooled.run(stages[3])
    outputs = pooled.run_shards(stages)
    assert [output.counts["n"] for output in outputs] == [0, 1, 2, 3, 4]
    assert [output.reused for output in outputs] == [False, False, False, True, False]
    assert outputs[0].counts["pid"] != os.getpid()


def test_a_worker_that_dies_names_the_settings_to_change(tmp_path):
    stages = [Stage("die", lambda folder, n: os._exit(9), {"n": n}) for n in range(2)]
    with pytest.raises(LdkpError, match="workers=N"):
        Workspace(tmp_path, workers=2).run_shards(stages)


def test_threads_share_one_pool(tmp_path):
    def pids(first):
        write = lambda folder, n: {"pid": os.getpid()}  # noqa: E731
        stages = [Stage("pid", write, {"n": n}) for n in range(first, first + 4)]
        return {output.counts["pid"] for output in Workspace(tmp_path, 2).run_shards(stages)}

    with ThreadPoolExecutor(3) as threads:
        assert len(set().union(*threads.map(pids, [0, 4, 8]))) <= 2
