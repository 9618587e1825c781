"""A home folder survives a kill, a move, a copy and any name, and keeps its secret."""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from starlette.responses import PlainTextResponse

from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.methods.protocol import TrainingData
from ldkp.methods.training import fit
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
from ldkp.tracking.addresses import Addresses, announce, live_addresses, up_lock
from ldkp.tracking.database import MLFLOW, PREFECT, Database
from ldkp.tracking.login import USER, secret
from ldkp.tracking.registry import fetch_model, register_model
from ldkp.tracking.runs import Tracker
from ldkp.tracking.store import _client, tracking_uri

ODD = "p%20q r?s#t'u\"v é"
both = pytest.mark.parametrize("database", [MLFLOW, PREFECT], ids=["mlflow", "prefect"])


@pytest.fixture(autouse=True)
def use_home(tmp_path, monkeypatch):
    def use(name):
        monkeypatch.setenv("LDKP_HOME", str(tmp_path / "homes" / name))
        return tmp_path / "homes" / name

    for name in ("URI", "USERNAME", "PASSWORD"):
        # Set first, so that what the test sets is undone.
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", "")
        monkeypatch.delenv(f"MLFLOW_TRACKING_{name}")
    use("home")
    return use


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def tables(path):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")
        # The order of a table's constraints varies from one migration to the next.
        return {name: sorted(sql.replace(",", " ").split()) for name, sql in rows}


def logged_run(file):
    run = Tracker.connect().start("run", {})
    run.log_files(Path(file))
    run.end("FINISHED")
    return run.id


def artifacts(run):
    return [each.path for each in Tracker.connect().client.list_artifacts(run)]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@both
def test_an_interrupted_creation_leaves_no_database(database, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt)
        database.prepare()
    assert not database.path.exists()


@both
def test_a_database_that_a_kill_left_half_migrated_is_made_anew(database):
    database.prepare()
    execute(database.path, f"CREATE TABLE {database.witnesses[1]} (half)")
    assert database.prepare() and not tables(database.path)
    if database is MLFLOW:
        assert Tracker.connect().start("run", {}).id


def test_a_database_with_runs_is_never_replaced(use_home, write_papers):
    first = use_home("first")
    run = logged_run(write_papers("papers", [1]))
    shutil.copytree(first, use_home("second"))
    execute(MLFLOW.path, "PRAGMA user_version = 0; DELETE FROM alembic_version")
    with pytest.raises(LdkpError, match=r"mlflow\.db cannot be opened"):
        Tracker.connect()
    with MLFLOW.connect() as connection:
        assert connection.execute("SELECT run_uuid FROM runs").fetchall() == [(run,)]


@both
def test_a_file_that_is_no_database_is_named_and_kept(database):
    database.path.write_text("no database" * 100)
    with pytest.raises(LdkpError, match=rf"{database.library}\.db cannot be opened"):
        database.prepare()
    assert database.path.read_text().startswith("no database")


def test_another_version_of_mlflow_migrates_the_schema_once(monkeypatch):
    Tracker.connect()
    _client.cache_clear()
    monkeypatch.setattr(Database, "stamp", 7)
    assert MLFLOW.prepare()
    assert Tracker.connect().start("run", {}).id
    assert not MLFLOW.prepare()


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_runs_and_models_follow_a_home_folder_of_any_name(move, use_home, write_papers, tmp_path):
    papers, first = write_papers("papers", range(2)), use_home(f"{ODD} 1")
    workspace = Workspace(tmp_path / "store", workers=1)
    trained = fit("tfidf", TrainingData(prepare([papers], workspace)), Settings(), workspace).path
    run = logged_run(papers)
    model = shutil.copytree(trained, first / "model")
    address = register_model(Tracker.connect().client, run, model, "ldkp-tfidf")
    second = use_home(f"{ODD} 2")
    move(first, second)
    before = files(first)
    assert (fetch_model(address).path / "model.json").exists()
    assert artifacts(run) == artifacts(logged_run(papers)) == ["papers.jsonl"]
    assert len(list(second.glob("mlflow/artifacts/*/artifacts/papers.jsonl"))) == 2
    assert files(first) == before
    assert set(second.parent.iterdir()) <= {first, second}


def test_artifacts_that_the_release_wrote_to_the_former_place_are_fetched(use_home, write_papers):
    first = use_home("first")
    run = logged_run(write_papers("papers", [1]))
    shutil.copytree(first, use_home("second"), ignore=shutil.ignore_patterns(run))
    assert artifacts(run) == ["papers.jsonl"]


def test_an_experiment_of_the_users_keeps_its_place(use_home, tmp_path):
    first, own = use_home("first"), (tmp_path / "mlflow/artifacts").as_uri()
    experiment = Tracker.connect().client.create_experiment("own", own)
    first.rename(use_home("second"))
    assert Tracker.connect().client.get_experiment(experiment).artifact_location == own


def test_the_addresses_that_a_copy_brought_are_not_used(use_home):
    first = use_home("first")
    with up_lock():
        announce(Addresses())
        assert live_addresses() == Addresses()
        shutil.copytree(first, use_home("second"))
        with up_lock():
            assert live_addresses() is None


def test_the_secret_is_private_lasting_and_each_home_folders_own(use_home):
    file = use_home("first") / "secret"
    first = secret()
    assert len(first) >= 32 and file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o644)
    assert secret() == first and file.stat().st_mode & 0o777 == 0o600
    use_home("second")
    assert secret() != first


@pytest.mark.parametrize("port", [5000, 50001])
def test_only_the_mlflow_of_ldkp_up_gets_the_secret(port, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://localhost:{port}")
    with up_lock():
        announce(Addresses())
        assert tracking_uri() == f"http://localhost:{port}"
    assert os.environ.get("MLFLOW_TRACKING_PASSWORD") == (secret() if port == 5000 else None)


def test_mlflows_guard_refuses_a_wrong_login_and_other_pages():
    from ldkp.tracking.server import guarded

    async def status(path="/", **more):
        transport = httpx.ASGITransport(guarded(PlainTextResponse("in"), f"{USER}:right"))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:1") as client:
            return (await client.get(path, **more)).status_code

    right = {"auth": (USER, "right")}
    assert asyncio.run(status()) == asyncio.run(status(auth=(USER, "é"))) == 401
    assert asyncio.run(status("/health")) == asyncio.run(status(**right)) == 200
    assert asyncio.run(status(**right, headers={"Origin": "http://127.0.0.1:1"})) == 200
    assert asyncio.run(status(**right, headers={"Origin": "http://127.0.0.1:2"})) == 403
