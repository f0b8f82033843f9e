"""Flags that several commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from expander.core.cluster.status import DEFAULT_STATUS_CONFIGMAP
from expander.core.config.revision import DEFAULT_CONFIGMAP
from expander.core.syntax.problems import InputError
from expander.transport.address import Address

F = TypeVar("F", bound=Callable[..., Any])

_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def setting(flag: str, **attributes: Any) -> Callable[[F], F]:
    """A flag that is also the environment variable PRIORITY_EXPANDER_<FLAG>."""
    variable = "PRIORITY_EXPANDER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_default=True, **attributes)


def address(text: str | Address) -> Address:
    try:
        return text if isinstance(text, Address) else Address.parse(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def object_name(text: str) -> str:
    if not _OBJECT_NAME.fullmatch(text):
        raise click.BadParameter(
            f'{text!r} is not a Kubernetes name: lower-case letters, digits, "-" and "."'
        )
    return text


def name_setting(flag: str, meaning: str, **attributes: Any) -> Callable[[F], F]:
    """A setting that names a Kubernetes object."""
    return setting(flag, type=object_name, metavar="NAME", help=meaning, **attributes)


def cluster_flags(command: F) -> F:
    flags: list[Callable[[F], F]] = [
        setting(
            "--kubeconfig",
            metavar="FILE",
            help="Else KUBECONFIG, the pod's service account, or ~/.kube/config.",
        ),
        setting("--context", metavar="NAME", help="The kubeconfig context."),
        name_setting("--namespace", "Else the pod's, the context's, or kube-system."),
        name_setting("--configmap", "The ConfigMap with the configuration.", default=DEFAULT_CONFIGMAP),
        name_setting("--status-configmap", "The autoscaler's status.", default=DEFAULT_STATUS_CONFIGMAP),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def reader_flags(command: F) -> F:
    """For a command that looks at what `serve` does in a cluster. They are the arguments of `Cluster`."""
    return cluster_flags(name_setting("--state-configmap", "Else the chart's, found by its label.")(command))


def _group_list(_context: click.Context, _flag: click.Parameter, lists: tuple[str, ...]) -> list[str] | None:
    groups = [group for text in lists for group in re.split(r"[,\s]+", text) if group]
    if lists and not groups:
        raise click.BadParameter("name at least one group")
    return list(dict.fromkeys(groups)) or None


groups_flag = click.option(
    "--groups",
    metavar="A,B",
    multiple=True,
    callback=_group_list,
    help="Node group ids, as the autoscaler has them.",
)


def format_flag(*formats: str) -> Callable[[F], F]:
    return click.option(
        "--format", "output_format", type=click.Choice(formats), default="text", show_default=True
    )
