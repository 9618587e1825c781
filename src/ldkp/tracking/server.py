"""MLflow's server, behind a password. Its own login needs an extra, and a database of users."""

import base64
import hmac
import os

from mlflow.server import constants, fastapi_app, handlers
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ldkp.tracking.relocation import artifact_root

_HINT = "Log in as ldkp. The password is in the file `secret` of ldkp's home folder."


def create_app(database: str) -> ASGIApp:
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = database
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_root()
    handlers.initialize_backend_stores(database, database, artifact_root())
    app = fastapi_app.create_fastapi_app()
    login = os.environ["LDKP_LOGIN"]
    return app if login == "none" else guarded(app, login)


def guarded(app: ASGIApp, login: str) -> ASGIApp:
    expected = b"Basic " + base64.b64encode(login.encode())

    def refusal(headers: Headers) -> ASGIApp | None:
        # A browser adds the password to any page's requests, and MLflow trusts every local page.
        origin = headers.get("origin")
        if origin and origin.partition("://")[2] != headers.get("host"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if not hmac.compare_digest(headers.get("authorization", "").encode("latin-1"), expected):
            return PlainTextResponse(_HINT, 401, {"WWW-Authenticate": 'Basic realm="ldkp"'})
        return None

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "lifespan" or scope["path"] == "/health"
        refused = None if is_open else refusal(Headers(scope=scope))
        await (refused or app)(scope, receive, send)

    return guard
