"""`-` as a file's name."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def with_standard_input(locations: Sequence[str]) -> Iterator[list[str]]:
    """The locations, with a file named `stdin` for `-` and one for each pipe.

    PDF, Parquet and zip are read from their ends, which a pipe cannot do.
    """
    with TemporaryDirectory(prefix="ldkp-") as folder:
        yield [_saved(each, Path(folder, str(number))) for number, each in enumerate(locations)]


def _saved(location: str, folder: Path) -> str:
    is_standard = location in ("-", "/dev/stdin")
    if not (is_standard or Path(location).is_fifo()):
        return location
    folder.mkdir()
    path = folder / ("stdin" if is_standard else Path(location).name)
    standard = nullcontext(sys.stdin.buffer)
    with standard if is_standard else Path(location).open("rb") as pipe, path.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return str(path)
