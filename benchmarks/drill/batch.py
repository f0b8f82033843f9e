"""Many runs side by side, each in a process of its own."""

import multiprocessing
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from .drills import EXPANDERS, Drill
from .report import Result, figures
from .run import Rig, run

Row = tuple[str, str]
"""The names of a drill and an expander."""

_THRIFTY_GO = {"GOMAXPROCS": "1", "GOGC": "200"}  # Idle threads spin, and runs side by side need the CPU.
_starting = _stopping = None


def _share(starting, stopping) -> None:
    global _starting, _stopping
    _starting, _stopping = starting, stopping


def _run_until_unspoilt(rig: Rig, drill: Drill, expander: str, folder: Path, attempts: int) -> Result:
    # The pool cannot cancel a run that it has queued already. The wait lets Ctrl-C reach the parent first.
    if _stopping.wait(timeout=0.2):
        raise KeyboardInterrupt
    for _ in range(attempts):
        (folder / "journal.jsonl").unlink(missing_ok=True)
        result = run(rig, drill, EXPANDERS[expander], folder, _starting)
        if not result.spoilt:
            break
        print(f"{folder.name}: spoilt, as the machine held it up for {result.late:.1f} min", file=sys.stderr)
    return result


def run_all(
    rig: Rig,
    drills: Mapping[str, Drill],
    expanders: Sequence[str],
    runs: int,
    attempts: int,
    parallel: int,
    logs: Path,
) -> dict[Row, list[Result]]:
    """A run that fails is reported and left out."""
    results: dict[Row, list[Result]] = {(drill, expander): [] for drill in drills for expander in expanders}
    os.environ.update(_THRIFTY_GO)
    context = multiprocessing.get_context("spawn")
    stopping = context.Event()
    pool = ProcessPoolExecutor(parallel, context, initializer=_share, initargs=(context.Lock(), stopping))
    try:
        futures = {
            pool.submit(
                _run_until_unspoilt,
                rig,
                drills[drill],
                expander,
                logs / f"{drill}.{expander}.{number + 1}",
                attempts,
            ): (drill, expander)
            for number in range(runs)
            for drill, expander in results
        }
        for future in as_completed(futures):
            row = futures[future]
            if error := future.exception():
                print(f"{', '.join(row)} failed: {error}", file=sys.stderr)
            else:
                results[row].append(future.result())
                print(f"{', '.join(row)}: {' | '.join(figures([future.result()]))}", file=sys.stderr)
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
    return results
