import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = ("pyproject.toml", "setup.py", "prefect.yaml", "README.md", "LICENSE")


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    ignore = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in ("src", "flows", "tasks"):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignore)
    for file in FILES:
        shutil.copy(ROOT / file, copy)
    return copy


def build(checkout):
    command = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--skip-dependency-check",
    ]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True)


def test_the_wheel_holds_every_file_under_one_package(checkout):
    wanted = {
        Path(folder, name).relative_to(checkout / "src").as_posix()
        for folder, _, names in os.walk(checkout / "src", followlinks=True)
        for name in names
    }
    assert build(checkout).returncode == 0
    names = set(zipfile.ZipFile(next(checkout.glob("dist/*.whl"))).namelist())
    assert {name for name in names if ".dist-info" not in name} == wanted
    assert {"ldkp/flows/pipeline.py", "ldkp/prefect.yaml"} <= names


def test_a_checkout_without_symlinks_fails_clearly(checkout):
    (checkout / "src/ldkp/flows").unlink()
    (checkout / "src/ldkp/flows").write_text("../../flows")
    done = build(checkout)
    assert done.returncode != 0
    assert "core.symlinks" in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(checkout, tmp_path, source):
    if source == "wheel":
        build(checkout)
        requirement = str(next(checkout.glob("dist/*.whl")))
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            subprocess.run([*git, *step], cwd=checkout, check=True, capture_output=True)
        requirement = f"git+{checkout.as_uri()}"
    python = tmp_path / "venv/bin/python"
    venv.create(tmp_path / "venv")
    install = ["pip", "--python", str(python), "install", "--no-deps", requirement]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    # The dependencies are borrowed. A path in a .pth file brings none of the editable install.
    packages = next(tmp_path.glob("venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(checkout)
    env = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    env["LDKP_HOME"] = str(tmp_path / "home")

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    probe = "from ldkp.platform import deploying as d; print(d.__file__, len(d.definitions()))"
    assert run(python, "-c", probe).startswith(str(packages))
    methods = ["--method", "yake", "longformer", "--set", "neural.epochs=1"]
    assert "longformer" in run(python.with_name("ldkp"), "run", *methods)
