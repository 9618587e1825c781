"""Putting right the variables that HTTP, S3, hub and MLflow clients read."""

import os

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_BYPASSES = ("NO_PROXY", "no_proxy")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CLIENTS = ("AWS_", "HF_", "LDKP_", "MLFLOW_")


def tidy_environment() -> None:
    """Call it before a client is imported: some read their variables only then."""
    _drop_empty()
    if any(name.lower() in _PROXIES for name in os.environ):
        _bypass_loopback()


def _drop_empty() -> None:
    # A Docker pool passes a variable that its worker lacks as an empty one. Clients would take
    # that for an address or a token, and Python lets an empty `no_proxy` cancel `NO_PROXY`.
    for name, value in list(os.environ.items()):
        if not value and (name.startswith(_CLIENTS) or name.lower() in _PROXIES + _BYPASSES):
            del os.environ[name]


def _bypass_loopback() -> None:
    own = ",".join(os.environ.get(name, "") for name in _BYPASSES).replace(",", " ").split()
    # Most clients understand `*` only where it stands alone.
    hosts = "*" if "*" in own else ",".join(dict.fromkeys([*own, *_LOOPBACK]))
    os.environ.update(dict.fromkeys(_BYPASSES, hosts))
