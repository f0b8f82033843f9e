"""Reading what a command was pointed at: a file, or standard input."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import click

from expander import plugins
from expander.cli.reports import problem_line
from expander.core.cluster.status import Status, parse_status
from expander.core.config.files import validate_file
from expander.core.config.price_list import PRICES_KEY, read_price_list
from expander.core.config.revision import Validation
from expander.core.policy.policy import Policy
from expander.core.policy.prices import PriceList
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.problems import InputError
from expander.core.syntax.yaml_tree import documents, items_at, text_at
from expander.sources.file import file_revision

_DESCRIBED_STATUS = re.compile(r"(?ms)^status:\n----\n(.*?)(?=^BinaryData\n====|^Events:|\Z)")
# A line at the margin that no status has, such as a prompt or a code fence.
_PASTED_WITH_IT = re.compile(r"(?m)^(?![\s{}-]|[-\w]++:(?:\s|$)|Cluster-autoscaler status at ).+")


class Config(NamedTuple):
    name: str
    revision: str
    validation: Validation

    def policy_or_exit(self) -> Policy:
        """Prints the problems to standard error, and exits if there is no policy."""
        for problem in self.validation.problems:
            click.echo(problem_line(self.name, problem), err=True)
        if self.validation.policy is None:
            raise click.exceptions.Exit(1)
        return self.validation.policy


def read_bytes(path: str, most: int = limits.FILE_BYTES) -> bytes:
    """Reads a file. Of one that is too large it reads one byte more than `most`, for its parser to refuse."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(most + 1)
        with Path(path).open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_config(path: str, configmap: str) -> Config:
    content = read_bytes(path)
    validation = validate_file(content, plugins.installed_tie_breakers(), configmap, path)
    return Config(path, file_revision(content), validation)


def read_status(path: str) -> Status:
    """The status text, or the ConfigMap that holds it, as `kubectl get` or `kubectl describe` prints it."""
    with text_of(path) as text:
        described = _DESCRIBED_STATUS.search(text)
        status = described[1] if described else _PASTED_WITH_IT.sub("", text)
        with suppress(InputError):
            return parse_status(status)
        objects = (each for tree in documents(status) for each in items_at(tree, "items") or [tree])
        return parse_status(next(filter(None, (text_at(each, "data", "status") for each in objects)), ""))


def read_prices(path: str) -> PriceList:
    with text_of(path) as text:
        return read_price_list({PRICES_KEY: text})


@contextmanager
def text_of(path: str) -> Iterator[str]:
    """The text of a file. An InputError in the block gets the file's name."""
    content = read_bytes(path)
    try:
        yield decode_file(content)
    except InputError as error:
        raise in_file(path, error) from None


def in_file(path: str, error: InputError) -> InputError:
    return InputError(f"{path}:{error.line}: {error}" if error.line else f"{path}: {error}")
