"""Kubernetes quantities: 500m, 2Gi, 1e3.

The kubernetes package reads these too, but importing it takes most of a second, and it accepts NaN.
"""

import re
from decimal import Decimal
from fractions import Fraction

from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}))(?:[eE]([-+]?[0-9]{1,2})|([KMGTPE]i|[numkMGTPE]))?"
)
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWERS_OF_TWO = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}


def parse_quantity(text: str) -> Decimal:
    found = _QUANTITY.fullmatch(text.strip())
    if not found:
        raise InputError(f"{quote(text)} is not a quantity such as 500m or 2Gi")
    number, exponent, suffix = found.groups()
    if suffix in _POWERS_OF_TWO:
        return Decimal(number) * (1 << _POWERS_OF_TWO[suffix])
    return Decimal(number).scaleb(_POWERS_OF_TEN[suffix] if suffix else int(exponent or 0))


def amount_text(amount: Decimal | Fraction) -> str:
    """An amount for people. A large one is in Gi, since only bytes come in billions."""
    number, suffix = (float(amount) / 2**30, "Gi") if amount >= 2**30 else (float(amount), "")
    return f"{round(number, 2):.12g}{suffix}"
