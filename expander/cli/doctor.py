"""`doctor`: is the autoscaler wired to us, and will the policy work with its flags?"""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from expander import plugins
from expander.cli.options import format_flag, object_name, reader_flags
from expander.core.syntax.text import plural, printable

if TYPE_CHECKING:
    from expander.core.doctor.findings import Finding

_COLOURS = {"ok": "green", "unchecked": "cyan", "warning": "yellow", "error": "red"}


@click.command()
@click.option(
    "--autoscaler", metavar="[NAMESPACE/]NAME", help="Its Deployment, if it is not found by itself."
)
@click.option("--deployment", metavar="NAME", type=object_name, help="Ours, if the namespace has several.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too, or if something is unchecked.")
@format_flag("text", "json")
@reader_flags
@click.option(
    "--workload-kubeconfig", metavar="FILE", help="For the ConfigMaps, if they are in another cluster."
)
@click.option("--workload-context", metavar="NAME", help="That cluster's context.")
def doctor(
    autoscaler: str | None, deployment: str | None, strict: bool, output_format: str, **flags: Any
) -> None:
    """Check that the autoscaler is wired to us, and that the policy will work with its flags.

    It changes nothing. The names of the ConfigMaps come from our Deployment, if you may read that.
    """
    from expander.core.doctor import examine
    from expander.core.doctor.facts import ConfigMapNames
    from expander.kube.api import KubeApi
    from expander.sources.kube.installation import Installation

    api, workload_api = KubeApi(flags["kubeconfig"], flags["context"], flags["namespace"]), None
    if flags["workload_kubeconfig"] or flags["workload_context"]:
        workload_api = KubeApi(flags["workload_kubeconfig"] or flags["kubeconfig"], flags["workload_context"])
    given = ConfigMapNames(
        api.namespace, flags["configmap"], flags["status_configmap"], flags["state_configmap"]
    )
    installation = Installation(api, workload_api, plugins.installed_tie_breakers())
    findings = examine(installation.read(autoscaler, deployment, given))

    counts = Counter(finding.result for _, finding in findings)
    passed = not counts["error"] and not (strict and counts["warning"] + counts["unchecked"])
    if output_format == "json":
        listed = [{"check": check, **finding._asdict()} for check, finding in findings]
        click.echo(json.dumps({"ok": passed, "findings": listed}, indent=2))
    else:
        _print(findings)
        summary = f"{plural(counts['error'], 'error')}, {plural(counts['warning'], 'warning')}"
        click.echo(f"\n{summary}, {counts['unchecked']} unchecked")
    raise click.exceptions.Exit(0 if passed else 1)


def _print(findings: "list[tuple[str, Finding]]") -> None:
    said = set()
    for check, (result, message, fix) in findings:
        click.echo(
            f"{click.style(result.ljust(9), fg=_COLOURS[result], bold=True)}  {check:11}  {printable(message)}"
        )
        if fix and (message, fix) not in said:  # one thing that cannot be read leaves many checks undone
            click.echo(f"{'':24}Fix: {printable(fix)}")
        said.add((message, fix))
