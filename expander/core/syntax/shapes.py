"""Types that are their own JSON format. What a type has no place for is set aside, and can be written back."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

from msgspec import Meta, Struct, convert, structs, to_builtins
from msgspec.json import encode

from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable, shorten

T = TypeVar("T")

Time = Annotated[float, Meta(gt=-1e11, lt=1e11)]
"""In seconds. Also a duration."""
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Positive = Annotated[int, Meta(ge=1, lt=2**53)]

Place = tuple[str | int | Json, ...]
"""From the top: keys, positions in lists, and the required fields by which an object is known again."""


class Shape(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """One with required fields is read whole or not at all. One without is read field by field."""


class Unknown(NamedTuple):
    place: Place
    value: object
    flaw: str = ""
    """Why it cannot be read. Empty for a field that we merely do not know."""

    def __str__(self) -> str:
        path = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in self.place if type(s) is not dict)
        return printable(f"{shorten(path[1:], 300)}: {shorten(self.flaw, 300)}")


# Unlike msgspec's own encoder, this one writes ASCII, and takes the lone surrogates that users' text can have.
compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=to_builtins).encode
indented_json = json.JSONEncoder(indent=2, default=to_builtins).encode


def large_json(value: Struct) -> bytes:
    """As `compact_json`, but ten times as fast for text that is ASCII already. The numbers must be finite."""
    with suppress(UnicodeEncodeError):
        if (content := encode(value)).isascii():
            return content
    return compact_json(value).encode()


def read_known(written: object, shape: type[T]) -> tuple[T, list[Unknown]]:
    """Raises InputError only if nothing can be read."""
    unknown: list[Unknown] = []
    with suppress(ValueError):
        return convert(written, shape), unknown
    try:
        return convert(_known(written, shape, (), unknown), shape), unknown
    except ValueError as error:
        raise InputError(printable(shorten(str(error), 300))) from None


def read_whole(written: object, shape: type[T]) -> T:
    """Passes over unknown fields. Raises InputError for anything else."""
    value, unknown = read_known(written, shape)
    if flawed := [each for each in unknown if each.flaw]:
        raise InputError(str(flawed[0]))
    return value


def with_unknown(value: Struct, unknown: Iterable[Unknown]) -> Json:
    """Where we have a value of our own for a place, ours counts."""
    written: Json = to_builtins(value)
    for each in unknown:
        _put(written, each.place, each.value)
    return written


def _known(
    written: object, kind: Any, place: Place, unknown: list[Unknown], *, is_whole: bool = False
) -> object:
    """The part of `written` that fits `kind`. Within an item that `is_whole`, only unknown fields are left out."""
    if _flaw(written, kind) is None:
        return written
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    parts: dict[Any, tuple[object, Any]]  # by key or position: a value and its type
    if isinstance(written, dict) and isinstance(kind, type) and issubclass(kind, Struct):
        fields = {each.encode_name: each for each in structs.fields(kind)}
        if required := {key: written.get(key) for key, each in fields.items() if each.required}:
            place, is_whole = (*place, required), True
        unknown += [Unknown((*place, key), value) for key, value in written.items() if key not in fields]
        parts = {key: (value, fields[key].type) for key, value in written.items() if key in fields}
    elif isinstance(written, dict) and get_origin(kind) is Mapping:
        parts = {key: (value, get_args(kind)[1]) for key, value in written.items()}
    elif isinstance(written, list) and get_args(kind)[1:] == (...,) and _is_an_item(get_args(kind)[0]):
        parts = {position: (value, get_args(kind)[0]) for position, value in enumerate(written)}
    else:
        return written
    kept = {}
    for key, (value, its_kind) in parts.items():
        within: list[Unknown] = []
        known = _known(value, its_kind, (*place, key), within, is_whole=is_whole)
        if not is_whole and (flaw := _flaw(known, its_kind)):
            unknown.append(Unknown((*place, key), value, flaw))
        else:
            kept[key] = known
            unknown += within
    return kept if isinstance(written, dict) else list(kept.values())


def _is_an_item(kind: Any) -> bool:
    """Plain values may be referred to by their position, so their list is read whole or not at all."""
    return isinstance(kind, type) and issubclass(kind, Struct | tuple)


def _flaw(written: object, kind: Any) -> str | None:
    try:
        convert(written, kind)
    except ValueError as error:
        return str(error)
    return None


def _put(ours: Any, place: Place, value: object) -> Any:
    if not place:
        return value if ours is None else ours
    step, rest = place[0], place[1:]
    if isinstance(step, int):
        return [_put(each, rest, value) for each in ours or ()] if rest else [*(ours or ()), value]
    if isinstance(step, dict):
        return _put(ours, rest, value) if isinstance(ours, dict) and step.items() <= ours.items() else ours
    parent = ours or {}
    if (inner := _put(parent.get(step), rest, value)) is None:
        return ours
    parent[step] = inner
    return parent
