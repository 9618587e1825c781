"""The doctor's checks with those of the two servers, whose libraries need not be installed."""

from collections.abc import Mapping
from typing import Any

from ldkp.doctor.examination import Checkup, examine
from ldkp.doctor.findings import Finding, gist, promptly
from ldkp.doctor.storage import probe_name, try_folder
from ldkp.errors import LdkpError
from ldkp.files import home


def check_up(profile: str, overrides: Mapping[str, Any], pool: str | None = None) -> Checkup:
    servers = {"mlflow": lambda: _check_mlflow(pool), "prefect": _check_prefect}
    return examine(profile, overrides, pool, servers)


def _check_mlflow(pool: str | None) -> Finding:
    from ldkp.tracking.checkup import check_mlflow
    from ldkp.tracking.database import MLFLOW
    from ldkp.tracking.store import tracking_uri

    found = check_mlflow()
    if pool and found.status == "ok" and tracking_uri() == MLFLOW.url:
        advice = "Runs from other machines will fail here, unless you set MLFLOW_TRACKING_URI."
        return Finding("warning", f"This worker tracks in its own home folder. {advice}")
    return found


def _check_prefect() -> Finding:
    from ldkp.platform.servers import configured_prefect, connect_prefect
    from ldkp.tracking.addresses import live_addresses
    from ldkp.tracking.database import PREFECT

    try_folder(home() / PREFECT.library, "LDKP_HOME")
    if not (configured_prefect() or live_addresses()):
        if PREFECT.path.exists():
            with PREFECT.connect() as database:
                database.execute("SELECT count(*) FROM sqlite_master")
        return Finding("ok", f"No server is set. A command starts its own, in {PREFECT.folder}.")
    with connect_prefect() as wait:
        server = f"Prefect at {configured_prefect()}"
        promptly(wait, server, "Check PREFECT_API_URL.")
        promptly(lambda: _write_variable(server), server, "Check its database.")
    return Finding("ok", f"{server} took a variable.")


def _write_variable(server: str) -> None:
    from prefect.client.schemas.actions import VariableCreate

    from ldkp.platform.connection import Connection

    connection, name = Connection(), probe_name()
    try:
        connection.ask(lambda client: client.create_variable(VariableCreate(name=name, value="")))
        connection.ask(lambda client: client.delete_variable_by_name(name))
    except Exception as error:
        raise LdkpError(
            f"{server} cannot write and remove a variable. {gist(error)}. Check the rights of "
            "PREFECT_API_KEY or PREFECT_API_AUTH_STRING, and the server's database."
        ) from error
