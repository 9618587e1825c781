"""Serves an application on an inherited socket: `python -m ... DESCRIPTOR FACTORY ARGUMENT...`.

uvicorn's own `--fd` takes any socket for a Unix one, and each answer then comes 40 ms late.
"""

import pkgutil
import socket
import sys

import uvicorn


def serve(descriptor: str, factory: str, *arguments: str) -> None:
    listener = socket.socket(fileno=int(descriptor))
    listener.set_inheritable(False)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = pkgutil.resolve_name(factory)(*arguments)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    server.run([listener])


if __name__ == "__main__":
    serve(*sys.argv[1:])
