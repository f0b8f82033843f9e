"""Recordings of spot capacity. A file is one pool, and says at equal gaps how many instances could be had."""

from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from expander.core.syntax.problems import InputError

from . import HOUR

LONGEST = 7 * 24 * HOUR


class _Metadata(msgspec.Struct):
    gap_seconds: Annotated[float, msgspec.Meta(gt=0)]


class _File(msgspec.Struct):
    metadata: _Metadata
    data: Annotated[list[Annotated[float, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]


class Trace(NamedTuple):
    """The files of one folder, for as long as all of them last."""

    name: str
    length: int
    outages: dict[str, tuple[tuple[float, float], ...]]
    """By pool: from when until when it had no capacity."""

    @property
    def share_without_spot(self) -> float:
        """Of the time, in which no pool had capacity."""
        spans = [span for spans in self.outages.values() for span in spans]
        changes = sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans])
        out = seconds = 0.0
        for (time, change), (next_time, _) in pairwise(changes):
            out += change
            seconds += next_time - time if out == len(self.outages) else 0
        return seconds / self.length

    def part(self, start: float, length: float) -> "Trace":
        def within(spans: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
            moved = ((max(0, since - start), min(length, until - start)) for since, until in spans)
            return tuple(span for span in moved if span[0] < span[1])

        return Trace(self.name, int(length), {pool: within(spans) for pool, spans in self.outages.items()})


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
    outages = {path.stem: _outages(pool) for path, pool in pools.items()}
    return Trace(folder.resolve().name, 0, outages).part(0, length)


def _read(path: Path) -> _File:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_File)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f'{path}: {error}. A trace looks like {{"metadata": {{"gap_seconds": 60}}, "data": [1, 1, 0]}}'
        ) from None


def _seconds(pool: _File) -> float:
    return len(pool.data) * pool.metadata.gap_seconds


def _outages(pool: _File) -> tuple[tuple[float, float], ...]:
    spans, position, gap = [], 0, pool.metadata.gap_seconds
    for has_capacity, run in groupby(pool.data, key=lambda instances: instances > 0):
        start, position = position, position + len(list(run))
        if not has_capacity:
            spans.append((start * gap, position * gap))
    return tuple(spans)
