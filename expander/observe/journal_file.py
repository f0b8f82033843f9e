"""The journal on disk: FILE and, before it, FILE.1. A slow or full disk costs only the records it refuses."""

import logging
import os
import queue
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.observe.journal import Record
from expander.once import Once
from expander.service.running import Worker

log = logging.getLogger(__name__)

_MOST_WAITING_BYTES = 32 * limits.MIB


class JournalFile(Worker):
    def __init__(self, path: Path, most_bytes: int, on_error: Callable[[], None]) -> None:
        super().__init__("journal", grace=2)
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"--journal {path} must name a file in a directory that exists")
        self._path = path
        self._most_bytes_each = most_bytes // 2
        self._on_error = on_error
        self._waiting: queue.SimpleQueue[Record | None] = queue.SimpleQueue()
        self._bytes_queued = self._bytes_done = 0  # each has one writer
        self._once = Once()

    def start(self) -> None:
        if not self._path.exists() or self._path.is_file():  # opening a pipe would wait for its reader
            try:
                self._path.open("ab").close()
            except OSError as error:
                self._failed(error.strerror or str(error))
        super().start()

    def wake(self) -> None:
        self._waiting.put(None)

    def add(self, record: Record) -> None:
        if self._bytes_queued - self._bytes_done > _MOST_WAITING_BYTES:
            self._failed("the disk does not keep up")
            return
        self._bytes_queued += record.bytes_kept
        self._waiting.put(record)

    def run(self) -> None:
        while record := self._waiting.get():
            try:
                self._append(record)
                self._once.forget()
            except OSError as error:
                self._failed(error.strerror or str(error))
            self._bytes_done += record.bytes_kept

    def _append(self, record: Record) -> None:
        line = record.whole() + b"\n"
        if len(line) >= self._most_bytes_each:
            line = record.whole(with_inputs=False) + b"\n"
        if len(line) >= self._most_bytes_each:
            raise OSError("a record is larger than half of --journal-max-bytes")
        if self._path.is_file() and self._path.stat().st_size + len(line) >= self._most_bytes_each:
            self._path.replace(self._path.with_name(self._path.name + ".1"))

        # Opened each time, so that a file that was moved or deleted is made anew.
        with self._path.open("a+b", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                line = b"\n" + line  # a torn last line must not swallow this record
            try:
                unwritten = memoryview(line)
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                raise

    def _failed(self, cause: str) -> None:
        self._on_error()
        if self._once.is_new():
            log.error("decisions are missing from the journal %s: %s", self._path, cause)
