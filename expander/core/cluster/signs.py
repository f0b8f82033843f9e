"""How a group's failure showed. It gets its type here, where the status is read. Words are only for people."""

import re
from enum import StrEnum
from functools import lru_cache

_CONFLICT_OR_THROTTLING = re.compile(
    r"object has been modified|operation cannot be fulfilled|\bconflict\b|ResourceContention|ScalingActivityInProgress"
    r"|throttl|too ?many ?requests|rate ?(?:limit|exceeded)|RequestLimitExceeded|(?:status|code|error)\W{0,3}4[02]9\b",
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

    @classmethod
    def _missing_(cls, value: object) -> "Sign | None":
        """A sign of a later release stays in the memory, so that we write it back. It holds nothing."""
        if not isinstance(value, str):
            return None
        sign = str.__new__(cls, value)
        sign._name_ = sign._value_ = value
        return sign


@lru_cache(2048)  # every status repeats the words, and searching them is slow
def sign_of_backoff(code: str, message: str) -> Sign:
    """From the words of the autoscaler and the cloud."""
    if code == "timeout":
        return Sign.SILENT
    return Sign.LOCAL if _CONFLICT_OR_THROTTLING.search(f"{code}: {message}") else Sign.REPORTED
