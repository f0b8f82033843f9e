"""Recordings of spot capacity. A file is one pool, and says at equal gaps how many instances could be had."""

from itertools import groupby, pairwise
from math import inf
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from expander.core.syntax.problems import InputError

from . import HOUR

LONGEST = 7 * 24 * HOUR
Steps = tuple[tuple[float, float], ...]
"""From when on a pool had how many instances."""


class _Metadata(msgspec.Struct):
    gap_seconds: Annotated[float, msgspec.Meta(gt=0)]


class _File(msgspec.Struct):
    metadata: _Metadata
    data: Annotated[list[Annotated[float, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]


class Trace(NamedTuple):
    """The files of one folder, for as long as all of them last."""

    name: str
    length: int
    sizes: dict[str, Steps]
    """By pool."""

    @property
    def outages(self) -> dict[str, tuple[tuple[float, float], ...]]:
        """By pool: from when until when it had no capacity."""
        return {
            pool: tuple(
                (at, end) for (at, size), (end, _) in pairwise([*steps, (self.length, 0)]) if not size
            )
            for pool, steps in self.sizes.items()
        }

    @property
    def is_limited(self) -> bool:
        return any(0 < size < inf for steps in self.sizes.values() for _, size in steps)

    def part(self, start: float, length: float) -> "Trace":
        def within(steps: Steps) -> Steps:
            first = [size for at, size in steps if at <= start][-1]
            return ((0, first), *((at - start, size) for at, size in steps if start < at < start + length))

        return Trace(self.name, int(length), {pool: within(steps) for pool, steps in self.sizes.items()})


def read_traces(folder: Path) -> list[Trace]:
    """One for each folder with .json files, from this one down. Raises InputError."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    files = sorted(folder.rglob("*.json"), key=lambda path: (path.parent, path.name))
    if not files:
        raise InputError(f"{folder}: it has no .json file, and nor has any folder in it")
    return [_trace(parent, list(its)) for parent, its in groupby(files, key=lambda path: path.parent)]


def _trace(folder: Path, files: list[Path]) -> Trace:
    pools = {path: _read(path) for path in files}
    shortest = min(pools, key=lambda path: _seconds(pools[path]))
    if (length := min(LONGEST, _seconds(pools[shortest]))) < HOUR:
        raise InputError(f"{shortest}: it covers {length:g} seconds, and a trace needs at least an hour")
    # A recording that never asked for a second instance says only whether there were any.
    is_counted = any(max(pool.data) > 1 for pool in pools.values())
    sizes = {path.stem: _steps(pool, is_counted) for path, pool in pools.items()}
    return Trace(folder.resolve().name, 0, sizes).part(0, length)


def _read(path: Path) -> _File:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_File)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f'{path}: {error}. A trace looks like {{"metadata": {{"gap_seconds": 60}}, "data": [1, 1, 0]}}'
        ) from None


def _seconds(pool: _File) -> float:
    return len(pool.data) * pool.metadata.gap_seconds


def _steps(pool: _File, is_counted: bool) -> Steps:
    sizes = [int(size) if is_counted else inf if size else 0 for size in pool.data]
    changes = (step for step, size in enumerate(sizes) if not step or size != sizes[step - 1])
    return tuple((step * pool.metadata.gap_seconds, sizes[step]) for step in changes)
