"""Which of MLflow's errors are an outage, and which a refusal."""

import logging
import math
import re

from ldkp.errors import can_pass

# ldkp says once that a server is down, and urllib3 would at each try.
logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)

# Its server answers 500 to a call that it cannot serve, and also while its storage is away.
_SERVER_ERROR_SECONDS = 120
_OUT_OF_RETRIES = re.compile(r"too many (\d+) error responses")


def patience(error: BaseException | None) -> float:
    """The seconds for which a call is worth trying again."""
    if error is None:
        return 0
    # MLflow hides the cause in the message, or in the context, of an error of its own.
    found = _OUT_OF_RETRIES.search(str(error))
    response = getattr(error, "response", None)
    status = int(found[1]) if found else getattr(response, "status_code", None)
    if status in (408, 429, 502, 503, 504) or can_pass(error):
        return math.inf
    if status:
        return _SERVER_ERROR_SECONDS if status >= 500 else 0
    return patience(error.__cause__ or error.__context__)
