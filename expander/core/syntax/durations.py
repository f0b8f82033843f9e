"""Durations as Go writes them, such as 90s and 1h30m, and times in UTC."""

import re
from datetime import UTC, datetime

from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

_SECONDS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "ns": 1e-9}
_MICROSECOND = 1e-6  # which has three spellings
_PART = re.compile(r"([0-9]{1,19}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(ms|[nu\u00b5\u03bc]s|h|m|s)")
_WHOLE = re.compile(rf"[-+]?(?:(?:{_PART.pattern})++|0)")
_LONGEST = 2**63 / 1e9


def parse_duration(text: str) -> float:
    """Reads a duration, in seconds."""
    if not _WHOLE.fullmatch(text):
        raise InputError(
            f"{quote(text)} is not a duration. Write numbers with the units h, m or s, such as 90s, 30m or 1h30m."
        )
    seconds = sum(float(amount) * _SECONDS.get(unit, _MICROSECOND) for amount, unit in _PART.findall(text))
    if seconds > _LONGEST:
        raise InputError(f"the duration {quote(text)} is too long.")
    return -seconds if text.startswith("-") else seconds


def time_text(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def format_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), whole_seconds), "hms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount)
