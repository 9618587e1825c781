import json
import shutil

import pytest

from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.methods.checkpoints import CURVES, Checkpoints, read_curves
from ldkp.methods.models import CARD, open_model
from ldkp.methods.protocol import TrainingData
from ldkp.methods.training import fit
from ldkp.settings.root import Settings
from ldkp.stages.outputs import MANIFEST
from ldkp.stages.store import Store


@pytest.fixture
def folder(workspace, write_papers):
    data = TrainingData(prepare([write_papers("train", range(4))], workspace))
    return fit("tfidf", data, Settings(), workspace).path


def test_a_copy_of_the_visible_files_opens(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    assert open_model(tmp_path / "copy").method == "tfidf"


def test_a_model_with_a_file_missing_is_refused(folder):
    (folder / "seen.npz").unlink()
    with pytest.raises(LdkpError, match="missing"):
        open_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "format version 2"), ({"method": "evil.py:Run"}, "not an ldkp model card")],
)
def test_a_card_of_a_later_format_or_one_that_names_code_is_refused(folder, change, message):
    (folder / MANIFEST).unlink()
    (folder / CARD).write_text(json.dumps(json.loads((folder / CARD).read_text()) | change))
    with pytest.raises(LdkpError, match=message):
        open_model(folder)


def test_another_machine_resumes_checkpoints_from_a_remote_store(tmp_path, monkeypatch):
    monkeypatch.setenv("LDKP_HOME", str(tmp_path / "first"))
    first = Checkpoints(Store("memory://resume"), "key")
    first.restore()
    (first.checkpoints / "state").write_text("step 1")
    first.log({"loss": 0.5}, 1)
    first.saved()
    first.flush()

    monkeypatch.setenv("LDKP_HOME", str(tmp_path / "second"))
    second = Checkpoints(Store("memory://resume"), "key")
    assert second.exist()
    second.restore()
    second.log({"loss": 0.25}, 2)
    second.keep_curves(tmp_path)
    assert (second.checkpoints / "state").read_text() == "step 1"
    assert read_curves(tmp_path / CURVES) == {1: {"loss": 0.5}, 2: {"loss": 0.25}}
    second.discard()
    assert not second.exist()
