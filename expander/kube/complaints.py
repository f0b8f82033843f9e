"""Logging a lasting fault now and then, instead of at every retry."""

import logging

from expander.kube.api import ApiError
from expander.once import Once

log = logging.getLogger(__name__)

_REPEAT_AFTER = 60


class Complaints:
    def __init__(self, activity: str, permission: str) -> None:
        self._activity = activity
        self._permission = permission
        self._once = Once(_REPEAT_AFTER)

    def failed(self, error: BaseException) -> None:
        status = error.status if isinstance(error, ApiError) else type(error)
        if not self._once.is_new(status):
            return
        advice = f" The missing permission is: {self._permission}." if status == 403 else ""
        log.warning("%s failed, and is being retried: %s.%s", self._activity, str(error).rstrip("."), advice)

    def succeeded(self) -> None:
        if self._once.forget():
            log.info("%s works again", self._activity)
