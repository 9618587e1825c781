"""The errors of S3, HTTP, FTP and zip archives, each as one line with its URL and its remedy."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ldkp.errors import LdkpError
from ldkp.stages.sources import is_url, without_credentials

_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_EXPIRED = ("ExpiredToken", "InvalidToken", "TokenRefreshRequired")
_OTHER_REGION = ("301", "PermanentRedirect", "AuthorizationHeaderMalformed")


class RemoteError(LdkpError):
    """Its `__cause__` is the library's own error, which tells whether the fault can pass."""


def explain_remote(error: BaseException, *locations: str) -> RemoteError | None:
    """The error in users' words, if it came from reaching one of the locations.

    Local ones are passed over, so a caller may give all that its work touched.
    """
    causes = list(_causes(error))
    if any(isinstance(cause, RemoteError) for cause in causes):
        return None
    for scheme, describe in (("s3", _s3), ("http", _http), ("ftp", _ftp), ("zip", _zip)):
        urls = [each for each in locations if is_url(each) and each.startswith(scheme)]
        if urls and (problem := next(filter(None, map(describe, causes)), None)):
            line = f"{' or '.join(dict.fromkeys(urls))}: {problem}"
            explained = RemoteError(" ".join(without_credentials(line).split()))
            explained.__cause__ = error
            return explained
    return None


@contextmanager
def reaching(location: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explained := explain_remote(error, location):
            raise explained from error
        raise


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _kinds(error: BaseException, library: str) -> set[str]:
    """By name, since the library need not be installed, and takes long to import."""
    return {kind.__name__ for kind in type(error).__mro__ if kind.__module__.startswith(library)}


def _s3(error: Any) -> str | None:
    kinds = _kinds(error, "botocore")
    if isinstance(error, ImportError) and "s3fs" in str(error):
        return "s3fs is not installed. Install the extra ldkp[s3]."
    if kinds & {"NoCredentialsError", "PartialCredentialsError"}:
        return f"no credentials for S3. Set {_KEYS}, or AWS_PROFILE."
    if kinds & {"ConnectionError", "HTTPClientError"}:
        return "S3 does not answer. Check AWS_ENDPOINT_URL and the network."
    if isinstance(error, ValueError) and str(error).startswith("Invalid endpoint"):
        return "the endpoint is not a URL. Check AWS_ENDPOINT_URL."
    if "ParamValidationError" in kinds:
        return "not a valid name for a bucket."
    if "ClientError" in kinds:
        return _s3_answer(error.response, error.operation_name)
    return f"{error}. Check AWS_PROFILE and the other AWS_ variables." if kinds else None


def _s3_answer(response: dict[str, Any], operation: str) -> str | None:
    code = response.get("Error", {}).get("Code")
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if code == "NoSuchBucket" or (operation, status) == ("HeadBucket", 404):
        return "no such bucket. Check its name, and AWS_ENDPOINT_URL."
    if code in _OTHER_REGION:
        return "the bucket is in another region. Check AWS_DEFAULT_REGION."
    # The answer to a HEAD request has no body, and so only a number for a code.
    if code in (*_EXPIRED, "400") or status in (401, 403):
        return (
            f"S3 refuses access ({code}). Check {_KEYS}, AWS_SESSION_TOKEN if they are temporary, "
            "and the key's rights to the bucket."
        )
    return None if status == 404 else f"S3 fails ({code}). Check AWS_ENDPOINT_URL, or try again."


def _http(error: Any) -> str | None:
    kinds = _kinds(error, "aiohttp")
    if "ClientResponseError" in kinds:
        advice = " Put the login in ~/.netrc." if error.status in (401, 403) else ""
        answer = f"the server answers {error.status} {error.message}.{advice}"
        return None if error.status == 404 else answer
    if "ClientSSLError" in kinds:
        return f"no secure connection ({error}). SSL_CERT_FILE names the authorities to trust."
    if "InvalidURL" in kinds:
        return "not a valid URL."
    return _silence(error) if kinds or isinstance(error, ConnectionError) else None


def _ftp(error: BaseException) -> str | None:
    # These mean a missing file, or a command for which fsspec has another.
    if _kinds(error, "ftplib") and not str(error).startswith(("450", "50", "550")):
        advice = " Give a login in fsspec's configuration." if str(error).startswith("530") else ""
        return f"the server answers {str(error).rstrip('.')}.{advice}"
    is_lost = isinstance(error, ConnectionError | TimeoutError | EOFError | socket.gaierror)
    return _silence(error) if is_lost else None


def _silence(error: BaseException) -> str:
    reason = str(error) or type(error).__name__
    return f"the server does not answer, or broke off ({reason}). Check the URL and the network."


def _zip(error: BaseException) -> str | None:
    if _kinds(error, "zipfile") or _kinds(error, "zlib") or isinstance(error, EOFError):
        return f"not a zip archive, or a damaged one ({error})."
    # zipfile's errors for a password and for a compression that it lacks.
    if isinstance(error, RuntimeError):
        return "encrypted, or compressed in an unknown way. Unpack the archive first."
    return None
