import pytest

from ldkp.errors import LdkpError
from ldkp.stages.export import INCOMING, Destination
from ldkp.stages.outputs import open_output
from ldkp.stages.stage import Stage


def written(workspace, **files):
    def write(folder, files):
        for name, text in files.items():
            (folder / name).write_text(text)
        return {}

    return workspace.run(Stage("files", write, {"files": files}))


def export(output, location, signature):
    return Destination.checked(location, signature).receive(output)


def test_a_new_export_replaces_the_old_one_and_keeps_the_users_files(workspace, tmp_path):
    out = tmp_path / "new" / "out"
    export(written(workspace, card="1", stale="x"), str(out), "card")
    (out / "notes.txt").write_text("mine")
    second = written(workspace, card="2")
    export(second, str(out), "card")
    assert {path.name: path.read_text() for path in out.glob("[!.]*")} == {
        "card": "2",
        "notes.txt": "mine",
    }
    assert open_output(str(out)).fingerprint == second.fingerprint


def test_a_file_that_the_user_edited_is_kept_beside_the_new_one(workspace, tmp_path):
    out = tmp_path / "out"
    for edit in ("first", "second"):
        export(written(workspace, card="1", other="2"), str(out), "card")
        (out / "card").write_text(edit)
    export(written(workspace, card="1", other="3"), str(out), "card")
    found = {path.name: path.read_text() for path in out.glob("[!.]*")}
    assert found == {"card": "1", "other": "3", "card.edited": "first", "card.edited1": "second"}


def test_a_folder_that_ldkp_did_not_make_is_refused(workspace, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/card").write_text("mine")
    for place in ("out", "out/card"):
        with pytest.raises(LdkpError, match="did not write"):
            export(written(workspace, card="1"), str(tmp_path / place), "card")
    assert (tmp_path / "out/card").read_text() == "mine"


def test_an_export_of_another_kind_is_refused(workspace, tmp_path):
    export(written(workspace, corpus="1"), str(tmp_path / "out"), "corpus")
    with pytest.raises(LdkpError, match="did not write"):
        export(written(workspace, card="1"), str(tmp_path / "out"), "card")


def test_an_export_that_was_cut_short_is_not_finished_and_can_be_repeated(workspace, tmp_path):
    (tmp_path / "out" / INCOMING).mkdir(parents=True)
    (tmp_path / "out/card").write_text("half")
    with pytest.raises(LdkpError, match="not the finished output"):
        open_output(str(tmp_path / "out"))
    export(written(workspace, card="whole"), str(tmp_path / "out"), "card")
    assert open_output(str(tmp_path / "out")).path("card").read_text() == "whole"


def test_an_export_to_a_url_opens_again(workspace):
    location = export(written(workspace, card="1"), "memory://exports/out", "card")
    assert open_output(location).path("card").read_text() == "1"


def test_a_folder_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    # Not by permissions, which do not bind the superuser.
    with pytest.raises(LdkpError, match="cannot be written"):
        Destination.writable(f"{tmp_path}/file/new/out", "a")
    assert Destination.writable(f"{tmp_path}/new/out", "a").location == f"{tmp_path}/new/out"
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
