"""Types that are their own JSON format. An item that cannot be read costs only itself."""

import json
from collections.abc import Mapping
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from msgspec import Meta, Struct, convert, structs, to_builtins
from msgspec.json import encode

from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable, shorten

T = TypeVar("T")

Time = Annotated[float, Meta(gt=-1e11, lt=1e11)]
"""In seconds. Also a duration."""
Count = Annotated[int, Meta(ge=0, lt=2**53)]
Positive = Annotated[int, Meta(ge=1, lt=2**53)]


class Shape(Struct, frozen=True, rename="camel"):
    """One with required fields is read whole or not at all. One without is read field by field."""


# Unlike msgspec's own encoder, this one writes ASCII, and takes the lone surrogates that users' text can have.
compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=to_builtins).encode
indented_json = json.JSONEncoder(indent=2, default=to_builtins).encode


def large_json(value: Struct) -> bytes:
    """As `compact_json`, but ten times as fast for text that is ASCII already. The numbers must be finite."""
    with suppress(UnicodeEncodeError):
        if (content := encode(value)).isascii():
            return content
    return compact_json(value).encode()


def read_by_item(written: object, shape: type[T]) -> tuple[T, list[str]]:
    """With the place and the flaw of each item that it had to leave out. Raises InputError if nothing can be read."""
    flaws: list[str] = []
    with suppress(ValueError):
        return convert(written, shape), flaws
    try:
        return convert(_readable(written, shape, "", flaws), shape), flaws
    except ValueError as error:
        raise InputError(printable(shorten(str(error), 300))) from None


def read_whole(written: object, shape: type[T]) -> T:
    """Raises InputError."""
    value, flaws = read_by_item(written, shape)
    if flaws:
        raise InputError(flaws[0])
    return value


def _readable(written: object, kind: Any, place: str, flaws: list[str]) -> object:
    """The part of `written` that fits `kind`."""
    if _flaw(written, kind) is None:
        return written
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    kinds: dict[Any, Any]  # by key or position
    if isinstance(written, dict) and isinstance(kind, type) and issubclass(kind, Struct):
        if any(each.required for each in structs.fields(kind)):
            return written
        kinds = {each.encode_name: each.type for each in structs.fields(kind) if each.encode_name in written}
    elif isinstance(written, dict) and get_origin(kind) is Mapping:
        kinds = dict.fromkeys(written, get_args(kind)[1])
    elif isinstance(written, list) and get_args(kind)[1:] == (...,) and _is_an_item(get_args(kind)[0]):
        kinds = dict.fromkeys(range(len(written)), get_args(kind)[0])
    else:
        return written

    kept = {}
    for key, its_kind in kinds.items():
        its_place, within = f"{place}[{key}]" if isinstance(key, int) else f"{place}.{key}", list[str]()
        part = _readable(written[key], its_kind, its_place, within)
        if flaw := _flaw(part, its_kind):
            flaws.append(printable(f"{shorten(its_place[1:], 300)}: {shorten(flaw, 300)}"))
        else:
            kept[key] = part
            flaws += within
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
