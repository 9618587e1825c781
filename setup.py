"""Everything is in pyproject.toml but this check: without it a wheel could silently lack flows."""

from pathlib import Path

from setuptools import setup

if not all(Path("src/ldkp", name).is_dir() for name in ("flows", "tasks")):
    raise SystemExit(
        "src/ldkp/flows and src/ldkp/tasks must be symbolic links to the folders at the top level. "
        "Clone again with `git clone -c core.symlinks=true`."
    )
setup()
