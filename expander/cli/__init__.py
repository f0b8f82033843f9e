"""The commands: nothing but their input and output. Each imports what is heavy only when it runs."""

import io
import sys
from typing import Any

import click

from expander.cli.assess import assess
from expander.cli.check import check
from expander.cli.doctor import doctor
from expander.cli.explain import explain
from expander.cli.hold import hold
from expander.cli.ping import ping
from expander.cli.prices import prices
from expander.cli.release import release
from expander.cli.replay import replay
from expander.cli.report import report
from expander.cli.serve import serve
from expander.cli.status import status
from expander.cli.test import run_cases
from expander.cli.why import why
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import printable


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Users' text need not fit the terminal's encoding.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(
    cls=_Commands,
    commands=[
        assess,
        serve,
        check,
        run_cases,
        explain,
        status,
        why,
        hold,
        release,
        report,
        prices,
        replay,
        doctor,
        ping,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="priority-expander")
def main() -> None:
    """Tells the Kubernetes cluster-autoscaler which node group to grow.

    Exit status: 0 fine, 1 the input has problems, 2 wrong usage.
    """
