"""Checked reads from parsed JSON. An error names the field."""

import json
from typing import Any, TypeVar

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError

T = TypeVar("T")

Json = dict[str, Any]

_NAMES: dict[type, str] = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a fraction",
    bool: "true or false",
    type(None): "null",
}


def parse_json(content: bytes, what: str) -> object:
    # Counted before parsing, since a value costs some fifty times its bytes once parsed.
    if content.count(b",") + content.count(b"{") + content.count(b"[") > limits.JSON_VALUES:
        raise InputError(f"{what} has more than the limit of {limits.JSON_VALUES:,} JSON values")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"{what} is not JSON: {error}", error.lineno) from None
    except (ValueError, RecursionError):
        raise InputError(f"{what} is not JSON in UTF-8, or is nested too deeply") from None


def expect(value: object, kind: type[T], path: str) -> T:
    if kind is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not kind:
        raise InputError(f"{path} must be {_NAMES[kind]}, not {_NAMES.get(type(value), 'that')}")
    return value


def required(parent: Json, key: str, kind: type[T], path: str = "") -> T:
    place = f"{path}.{key}" if path else key
    if key not in parent:
        raise InputError(f"{place} is missing")
    return expect(parent[key], kind, place)


def optional(parent: Json, key: str, kind: type[T], path: str = "") -> T:
    """Reads a field. One that is absent or null reads as empty, as in Kubernetes."""
    return kind() if parent.get(key) is None else required(parent, key, kind, path)


def objects(parent: Json, key: str) -> list[Json]:
    return [expect(item, dict, f"an item of {key}") for item in optional(parent, key, list)]


def strings(parent: Json, key: str) -> dict[str, str]:
    return {
        name: expect(value, str, f"a value of {key}") for name, value in optional(parent, key, dict).items()
    }
