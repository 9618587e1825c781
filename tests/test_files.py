import errno
import gzip

import httpx
import pytest

from ldkp.errors import LdkpError, can_pass
from ldkp.files import replacing


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    target = tmp_path / "new" / "file"
    with replacing(target) as partial:
        partial.write_text("first")
    with pytest.raises(KeyboardInterrupt), replacing(target) as partial:
        partial.write_text("sec")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in target.parent.iterdir()} == {"file": "first"}


def test_a_folder_takes_anothers_place_and_a_killed_writers_is_cleared(tmp_path):
    for folder in ("out", "out.partial"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "old").touch()
    with replacing(tmp_path / "out", tmp_path / "out.partial") as partial:
        partial.mkdir()
        (partial / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


@pytest.mark.parametrize(
    ("cause", "passes"),
    [
        (ConnectionResetError(), True),
        (OSError(errno.EIO, "Input/output error"), True),
        (httpx.ReadTimeout(""), True),
        (OSError(errno.ENOSPC, "No space left"), False),
        (PermissionError(), False),
        (gzip.BadGzipFile(), False),
        (ValueError(), False),
    ],
)
def test_only_a_fault_of_a_disk_or_a_network_can_pass(cause, passes):
    explained = LdkpError("explained")
    explained.__cause__ = cause
    assert (can_pass(cause), can_pass(explained)) == (passes, passes)
