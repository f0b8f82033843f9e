"""How the autoscaler's two YAML libraries read a scalar.

To 1.34 it decodes straight into map[int][]string. From 1.35 it goes through JSON, which rewrites
anything that looks like a number or a boolean.
"""

import base64
import math
import re
import struct
from decimal import Decimal

from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Scalar

Value = str | bool | int | float | None

_CORE = "tag:yaml.org,2002:"
_TAG_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (float, int),
    "bool": (bool,),
    "null": (type(None),),
}
_WORDS: dict[str, Value] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_INTEGER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})"
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_DECIMAL = re.compile(r"([-+]?)0*([0-9]{1,19})")
_INT64 = range(-(2**63), 2**63)


def resolve(scalar: Scalar) -> Value:
    if scalar.tag is None:
        return scalar.text if scalar.style else _resolve_plain(scalar.text)
    kind = scalar.tag.removeprefix(_CORE)
    if kind == "binary":
        try:
            return base64.b64decode(scalar.text.replace("\n", ""), validate=True).decode()
        except ValueError:
            raise InputError(f"{quote(scalar.text)} is not text in base64", scalar.line) from None
    if kind not in _TAG_TYPES:
        return scalar.text
    value = _resolve_plain(scalar.text)
    if type(value) not in _TAG_TYPES[kind]:
        raise InputError(f"{quote(scalar.text)} is not of the type !!{kind}", scalar.line)
    return value


def _resolve_plain(text: str) -> Value:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if found := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if found["octal"] else 0)
        if number in _INT64 or (digits[0].isdigit() and number < 2**64):
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def refused_by_go(scalar: Scalar, source: str, *, in_brackets: bool) -> bool:
    """Whether it is written in a way that ours reads, but Go's port of an older libyaml does not."""
    if scalar.style == '"':
        return "\\/" in source[slice(*scalar.span)].replace("\\\\", "")
    return in_brackets and not scalar.style and "?" in scalar.text


def priority_to_1_34(value: Value) -> int | None:
    """The priority that autoscalers up to 1.34 read, or None if they reject the key."""
    if value is None:
        return 0
    if isinstance(value, float):
        return int(max(value, _INT64[0])) if value < 2**63 else None
    return value if type(value) is int and value in _INT64 else None


def priority_from_1_35(value: Value) -> int | None:
    found = _DECIMAL.fullmatch(text_from_1_35(value))
    number = int(found[1] + found[2]) if found else None
    return number if number is not None and number in _INT64 else None


def text_from_1_35(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return _format_float32(value) if isinstance(value, float) else str(value)


def _format_float32(number: float) -> str:
    """Go's shortest %g for 32 bits."""
    if math.isnan(number):
        return "NaN"
    if abs(number) > 3.4e38:
        return "+Inf" if number > 0 else "-Inf"
    packed = struct.pack("f", number)
    single = struct.unpack("f", packed)[0]
    forms = (f"{single:.{decimals}e}" for decimals in range(9))
    shortest = next(form for form in forms if struct.pack("f", float(form)) == packed)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest
