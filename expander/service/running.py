"""The one way in which anything that runs is started and stopped."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from expander.core.syntax.problems import InputError
from expander.once import Once

log = logging.getLogger(__name__)


class Part(Protocol):
    def start(self) -> None:
        """Raises InputError if its settings cannot work."""

    def stop(self) -> None:
        """Finishes what must not be lost, in bounded time."""


@contextmanager
def running(parts: Iterable[Part]) -> Iterator[None]:
    """Starts the parts in order, and stops them in the reverse order."""
    with ExitStack() as stack:
        for part in parts:
            part.start()
            stack.callback(part.stop)
        yield


class Worker(ABC):
    """A part with a thread."""

    def __init__(self, name: str, grace: float = 0) -> None:
        """`stop` waits `grace` seconds for `run` to return. A thread that is stuck never holds up the exit."""
        self.stopped = threading.Event()
        self._grace = grace
        self._thread = threading.Thread(target=self.run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopped.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(self._grace)

    @abstractmethod
    def run(self) -> None:
        """Until `stopped` is set."""

    def wake(self) -> None:  # noqa: B027 - most wait on `stopped` itself
        """Interrupts whatever `run` is waiting for."""


class Sleeper(Worker):
    """Works whenever it is woken. Wakes that come meanwhile share one more run."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._woken = threading.Event()

    @abstractmethod
    def work(self) -> None: ...

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        while self._woken.wait() and not self.stopped.is_set():
            self._woken.clear()
            self.work()


class Poller(Worker):
    """Reads a file again and again. While that fails, what it last read stays in force."""

    def __init__(self, name: str, every: float, consequence: str) -> None:
        super().__init__(name)
        self._every, self._consequence = every, consequence

    @abstractmethod
    def poll(self) -> None:
        """Raises InputError, which is logged once for each cause."""

    def run(self) -> None:
        once = Once()
        while not self.stopped.wait(self._every):
            try:
                self.poll()
                once.forget()
            except InputError as error:
                for cause in once.news_in([str(error)]):
                    log.warning("%s: %s", self._consequence, cause)
