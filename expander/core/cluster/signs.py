"""How a group's failure showed. It gets its type here, where the status is read. Words are only for people."""

import re
from enum import StrEnum
from functools import lru_cache

_THROTTLING = re.compile(
    r"throttl|too[ _]?many[ _]?requests|rate[ _-]?(?:limit|exceeded)|RequestLimitExceeded"
    r"|(?:status|code|error|response)\W{0,3}429\b",
    re.IGNORECASE,
)
_CONFLICT = re.compile(
    r"object has been modified|operation cannot be fulfilled|\bconflict\b|ResourceContention|ScalingActivityInProgress"
    r"|AnotherOperationInProgress|OperationPreempted|PreconditionFailed|resource_?NotReady|\(locked\)"
    r"|(?:status|code|error)\W{0,3}409\b",
    re.IGNORECASE,
)
# The request never reached whatever has the machines: the network, a server, a webhook or a login failed.
_FAILED_REQUEST = re.compile(
    r"(?:status|code|error|response)\W{0,3}(?:40[138]|50[0234])\b|service[ _]?unavailable|(?:server|service)_error"
    r"|internal ?(?:server ?)?(?:error|failure)|bad gateway|backend ?error|unable to handle the request|etcdserver:"
    r"|deadline ?exceeded|context canceled|(?:i/o|handshake|gateway|client\.) ?timeout|timeout: request|\(timeout\)"
    r"|connection (?:refused|reset|lost)|dial tcp|no such host|broken pipe|\bEOF\b|x509:|code = Unavailable|webhook"
    r"|unauthori[sz]ed|forbidden|AccessDenied|AuthorizationFailed|ExpiredToken|\(maintenance\)",
    re.IGNORECASE,
)
# Clouds send these with status 403, 409, 500 or 503 too.
_SHORTAGE = re.compile(
    r"SkuNotAvailable|quota|OperationNotAllowed|Allocation(?:Failed|Request)|Limit_?Exceeded|insufficient"
    r"|out of (?:host )?capacity|exhausted|stockout|enough resources|resource_unavailable|placement_error",
    re.IGNORECASE,
)


class Sign(StrEnum):
    REPORTED = "reported"
    """The cloud said that it has no capacity."""
    SILENT = "silent"
    """The nodes did not come."""
    OVERDUE = "silent-overdue"
    """The same, but we found it before the autoscaler did. It follows from the orders, and is never stored."""
    UNHEALTHY = "unhealthy"
    """Many nodes are missing."""
    LOCAL = "local"
    """An error, such as throttling, that says nothing about capacity."""


@lru_cache(2048)  # every status repeats the words, and searching them is slow
def sign_of_backoff(code: str, message: str) -> Sign:
    """From the words of the autoscaler and the cloud."""
    if code == "timeout":
        return Sign.SILENT
    words = f"{code}: {message}"
    is_mishap = _CONFLICT.search(words) or _FAILED_REQUEST.search(words)
    is_local = _THROTTLING.search(words) or (is_mishap and not _SHORTAGE.search(words))
    return Sign.LOCAL if is_local else Sign.REPORTED
