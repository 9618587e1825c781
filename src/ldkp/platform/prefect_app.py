"""Prefect's server, as `serving` starts it."""

import asyncio
import logging
from http import HTTPStatus

from prefect.server.api import server
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_TRIES = 20


def create_app(kind: str) -> ASGIApp:
    """An `embedded` one has no UI and no scheduler: a command starts sooner without them."""
    return insisting(server.create_app(ephemeral=kind == "embedded", final=True))


def insisting(app: ASGIApp) -> ASGIApp:
    """On SQLite, a write that meets another is answered 503, which the UI does not try again."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            return await app(scope, receive, send)
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())
        for tries in range(1, _TRIES + 1):
            answer = await _answer(app, dict(scope), list(request), receive)
            if not answer or answer[0]["status"] != HTTPStatus.SERVICE_UNAVAILABLE:
                break
            await asyncio.sleep(0.02 * tries)
        for message in answer:
            await send(message)
        return None

    return serve


async def _answer(
    app: ASGIApp, scope: Scope, unread: list[Message], rest: Receive
) -> list[Message]:
    answer: list[Message] = []

    async def replay() -> Message:
        return unread.pop(0) if unread else await rest()

    async def keep(message: Message) -> None:
        answer.append(message)

    try:
        await app(scope, replay, keep)
    except Exception:
        # Starlette raises an error again after it has answered it.
        if not answer:
            raise
        if answer[0]["status"] != HTTPStatus.SERVICE_UNAVAILABLE:
            logging.getLogger("uvicorn.error").exception("A request failed")
    return answer
