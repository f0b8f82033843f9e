"""Reading what a command was pointed at: a file, or standard input."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import click

from expander import plugins
from expander.core.cluster.status import Status, parse_status
from expander.core.config.files import validate_file
from expander.core.config.price_list import PRICES_KEY, read_price_list
from expander.core.config.revision import Validation
from expander.core.policy.policy import Policy
from expander.core.policy.prices import PriceList
from expander.core.syntax import limits
from expander.core.syntax.encodings import decode_file
from expander.core.syntax.problems import InputError, Problem
from expander.core.syntax.text import printable
from expander.core.syntax.yaml_tree import documents, text_at
from expander.sources.file import file_revision

_DESCRIBED_STATUS = re.compile(
    r"^status:\n----\n(.*?)(?=^BinaryData\n====|^Events:|\Z)", re.MULTILINE | re.DOTALL
)
_PASTED_WITH_IT = re.compile(
    r"^(?:```|~~~|(?:\S{0,100} ?[$%>#] |\u276f )?(?:kubectl|k|oc) ).*", re.MULTILINE
)  # a prompt, or a fence
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


class Config(NamedTuple):
    name: str
    revision: str
    validation: Validation

    def policy_or_exit(self) -> Policy:
        """Problems go to standard error, which leaves the output to the command."""
        for problem in self.validation.problems:
            click.echo(problem_line(self.name, problem), err=True)
        if self.validation.policy is None:
            raise click.exceptions.Exit(1)
        return self.validation.policy


def read_bytes(path: str, most: int = limits.FILE_BYTES) -> bytes:
    """One byte more than `most` if the file is too large, for its parser to refuse."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(most + 1)
        with Path(path).open("rb") as file:
            return file.read(most + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_config(path: str, configmap: str) -> Config:
    content = read_bytes(path)
    return Config(
        path,
        file_revision(content),
        validate_file(content, plugins.installed_tie_breakers(), configmap, path),
    )


def read_status(path: str) -> Status:
    """The status text, or the ConfigMap that holds it, as `kubectl get` or `kubectl describe` prints it."""
    content = read_bytes(path)
    try:
        text = _PASTED_WITH_IT.sub("", decode_file(content))
        if described := _DESCRIBED_STATUS.search(text):
            return parse_status(described[1])
        try:
            return parse_status(text)
        except InputError:
            return parse_status(text_at(next(documents(text), None), "data", "status"))
    except InputError as error:
        raise in_file(path, error) from None


def read_prices(path: str) -> PriceList:
    content = read_bytes(path)
    try:
        return read_price_list({PRICES_KEY: decode_file(content)})
    except InputError as error:
        raise in_file(path, error) from None


def in_file(path: str, error: InputError) -> InputError:
    return InputError(f"{path}:{error.line}: {error}" if error.line else f"{path}: {error}")


def problem_line(file: str, problem: Problem) -> str:
    place = ":".join(str(part) for part in (file, problem.key, problem.line) if part)
    severity = click.style(problem.severity, fg=_COLOURS[problem.severity], bold=True)
    return f"{printable(place)}: {severity}: {printable(problem.message)}"
