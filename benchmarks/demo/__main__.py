"""Serves the demo on loopback and tells its story in the terminal, until Ctrl-C."""

import signal
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime

import click

from expander.core.syntax.problems import InputError
from expander.service.running import running
from expander.transport.address import Address
from expander.transport.http.listener import Listener

from .pace import Pace
from .panel import with_panel
from .race import Moment, race
from .replica import Replica
from .story import CHAPTERS

_OPENING = """\
This is a SIMULATION. The cluster, the cloud, the autoscaler and the prices are a model, in fast time.
The decisions and the page are the service's own. The story takes {seconds} seconds, and Ctrl-C ends it.

    Open http://{address}/
"""
_ROWS = {
    "Bill": "{0.bill:.2f}",
    "Cost of an hour": "{0.hourly:.2f}",
    "On-demand nodes": "{0.on_demand_nodes}",
    "Spot nodes": "{0.spot_nodes}",
    "Pod restarts": "{0.restarts}",
}


@click.command(help=__doc__)
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="Of the page. 0 takes a free one.")
@click.option("--seconds", type=click.IntRange(0, 86400), default=150, help="How long the story takes.")
def main(port: int, seconds: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    replica, pace, moments = Replica(), Pace(seconds), list[Moment]()
    listener = Listener(with_panel(replica.api.app(), moments, pace), Address("127.0.0.1", port), "--port", 1)

    def show(moment: Moment) -> None:
        moments.append(moment)
        for title, reached_at in moment.chapters.items():
            if reached_at == moment.time:
                click.echo(f"{_clock(reached_at)}  {title}. {CHAPTERS[title]}")
        pace.wait_until(moment.time)

    try:
        with suppress(KeyboardInterrupt), running([replica.dispatcher, listener]):
            click.echo(_OPENING.format(seconds=seconds, address=listener.address))
            race(replica, show)
            click.echo(_ending(moments[-1]))
            while True:
                time.sleep(1)  # A signal that another thread caught is noticed only once we wake.
    except InputError as error:
        sys.exit(f"{error}\nName another port, as in: make demo HTTP_PORT={port % 65535 + 1}")


def _ending(last: Moment) -> str:
    rows = [("", "Built-in", "Ours")]
    rows += [(name, cell.format(last.built_in), cell.format(last.ours)) for name, cell in _ROWS.items()]
    table = "\n".join(f"    {name:16}{built_in:>10}{ours:>8}" for name, built_in, ours in rows)
    return f"{_clock(last.time)}  The simulation is over.\n\n{table}\n\nThe page stays up until Ctrl-C."


def _clock(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%H:%M}"


if __name__ == "__main__":
    main()
