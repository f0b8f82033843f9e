"""Runs our command in a fork of a process that has imported it, since imports are most of what a start costs.

Such a process skips the interpreter's own start and end. Tests of those use the installed command.
"""

import gc
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["expander.cli", "expander.app", "expander.sources.kube.operator"])
_lock = threading.Lock()  # starting one process polls all others, and an exit status can be read only once


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(
        self, args: Sequence[str], env: Mapping[str, str], cwd: Path | None, stdout: Path, stderr: Path
    ) -> None:
        self.args = args
        self._process = _CONTEXT.Process(target=_run, args=(args, env, cwd, stdout, stderr), daemon=True)
        stdout.touch()
        stderr.touch()
        with _lock:
            self._process.start()
        self.pid = self._process.pid

    def poll(self) -> int | None:
        with _lock:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout: float | None = None) -> int:
        if not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):  # it has only just ended
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def _run(args: Sequence[str], env: Mapping[str, str], cwd: Path | None, stdout: Path, stderr: Path) -> None:
    from expander.cli import main

    gc.freeze()  # or the first collection would copy every page
    os.chdir(cwd or ".")
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in ((1, stdout), (2, stderr)):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = ["priority-expander", *args]
    main(prog_name="priority-expander")
