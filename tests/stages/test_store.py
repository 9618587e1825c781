import errno
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
from filelock import FileLock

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


def rewrite(path, text):
    """Leaves the time of modification as it was, as unpacking an archive does."""
    before = path.stat()
    time.sleep(0.01)
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("one")
    return path


def stage_of(path, calls=None, **settings):
    inputs = {"source": find_sources([str(path)])[0], **settings}
    return Stage("shout", shout, inputs, {"calls": calls})


def test_a_second_run_is_reused_with_its_counts(workspace, text):
    first, second = workspace.run(stage_of(text)), workspace.run(stage_of(text))
    assert (first.reused, second.reused) == (False, True)
    assert second.counts == {"rows_out": 1}
    assert second.fingerprint == first.fingerprint


def test_a_changed_input_or_setting_is_redone(workspace, text):
    workspace.run(stage_of(text))
    assert not workspace.run(stage_of(text, suffix="!")).reused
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
        lambda folder: (folder / MANIFEST).write_text("[]"),
        lambda folder: (folder / MANIFEST).write_text('{"format": 1}'),
        lambda folder: (folder / MANIFEST).write_bytes(b"\xff\xfe\x80"),
        lambda folder: rewrite(
            folder / MANIFEST, (folder / MANIFEST).read_text().replace("rows_out", "x")
        ),
        lambda folder: rewrite(folder / "deep/out.txt", "ONe"),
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
    assert not list(Path(workspace.store.location).rglob("half"))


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


def test_files_of_one_name_size_and_time_are_told_apart(workspace, text, tmp_path):
    (twin := tmp_path / "other/in.txt").parent.mkdir()
    twin.write_text("two")
    for path in (text, twin):
        os.utime(path, (0, 0))

    def read(path):
        return workspace.run(stage_of(path)).path("deep/out.txt").read_text()

    assert [read(text), read(twin)] == ["ONE", "TWO"]
    (link := tmp_path / "link.txt").symlink_to(text)
    assert read(link) == "ONE"
    rewrite(text, "six")
    assert [read(text), read(link)] == ["SIX", "SIX"]


def test_a_remote_file_with_other_bytes_of_the_same_length_is_redone(text):
    remote = Workspace("memory://overwritten", workers=1)
    file = f"{remote.run(stage_of(text)).location}/deep/out.txt"
    fsspec.filesystem("memory").pipe_file(file, b"ONE")
    assert remote.run(stage_of(text)).reused
    fsspec.filesystem("memory").pipe_file(file, b"ONe")
    assert not remote.run(stage_of(text)).reused
    assert fsspec.filesystem("memory").cat_file(file) == b"ONE"


def test_a_forced_run_redoes_each_stage_once(workspace, text):
    workspace.run(stage_of(text))
    forced = Workspace(workspace.store.location, 1, force="a")
    assert [forced.run(stage_of(text)).reused for _ in range(2)] == [False, True]
    assert workspace.run(stage_of(text)).reused
    assert not Workspace(workspace.store.location, 1, force="b").run(stage_of(text)).reused


def test_many_shards_share_tasks_and_progress_counts_papers(workspace, monkeypatch, caplog):
    monkeypatch.setattr("ldkp.stages.workspace._MOST_TASKS", 2)
    monkeypatch.setattr("ldkp.progress.SECONDS_BETWEEN_LINES", 0)
    stages = [
        Stage("size", lambda folder, shard: {"n": len(shard)}, {"shard": "x" * n})
        for n in (1, 2, 30, 400)
    ]
    with caplog.at_level("INFO", "ldkp"):
        assert [each.counts["n"] for each in workspace.run_shards(stages)] == [1, 2, 30, 400]
    assert [line.partition(", ")[0] for line in caplog.messages[:2]] == [
        "size: 3 of 433",
        "size: 433 of 433",
    ]


def test_nothing_is_stored_from_an_input_that_another_run_rewrote(workspace):
    draws = iter("ab")
    draw = Stage("draw", lambda folder: {"n": (folder / "x").write_text(next(draws))}, {})
    copy = Stage("copy", lambda folder, drawn: {}, {"drawn": [workspace.run(draw)]})
    Workspace(workspace.store.location, 1, force="other").run(draw)
    with pytest.raises(LdkpError, match="another run has rewritten"):
        workspace.run(copy)
    assert not workspace.store.finished(copy)


def test_a_reused_stage_is_tidied_too_unless_another_run_is_writing_it(workspace):
    tidied = []
    stage = Stage("long", lambda folder: {}, {}, tidy=lambda: tidied.append(1))
    with FileLock(f"{workspace.run(stage).location}.lock"):
        assert workspace.run(stage).reused and tidied == [1]
    assert workspace.run(stage).reused and tidied == [1, 1]


def test_a_worker_with_other_code_stores_nothing(workspace, text, monkeypatch):
    stage = stage_of(text)
    assert stage.key
    monkeypatch.setattr(Stage, "code_here", lambda stage: "newer")
    with pytest.raises(LdkpError, match="other code"):
        workspace.run(stage)
