"""`serve`: the flags, and which of them go together."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from expander.cli.options import address, cluster_flags, name_setting, object_name, setting
from expander.core.syntax import limits
from expander.settings import Settings

_FILE: dict[str, Any] = {"type": click.Path(path_type=Path, readable=False), "metavar": "FILE"}
_ADDRESS: dict[str, Any] = {"type": address, "metavar": "HOST:PORT"}


@click.command()
@setting("--config", **_FILE, help="Follow this file in place of a cluster.")
@cluster_flags
@name_setting("--state-configmap", "Keep the memory in this ConfigMap, which must exist.")
@setting("--grpc-listen", **_ADDRESS, default="127.0.0.1:7000", help="For the autoscaler.")
@setting("--http-listen", **_ADDRESS, default="127.0.0.1:8080", help="For the API and the status page.")
@setting("--health-listen", **_ADDRESS, default="127.0.0.1:8081", help="For /healthz, /readyz and /metrics.")
@setting("--tls-cert", **_FILE, help="The gRPC certificate chain. Required off loopback.")
@setting("--tls-key", **_FILE, help="Its private key.")
@setting("--http-token-file", **_FILE, help="The API's bearer token. Required off loopback.")
@setting(
    "--validate", type=click.Choice(["lazy", "eager"]), default="lazy", help="At the first call, or at once."
)
@setting(
    "--on-invalid",
    type=click.Choice(["keep", "pass"]),
    default="keep",
    help="Keep the newest valid revision, or pass all options through.",
)
@setting("--shadow", is_flag=True, help="Decide and record, but reply with every option.")
@setting("--journal", **_FILE, help="Append each decision as a line of JSON.")
@setting(
    "--journal-max-bytes",
    type=click.IntRange(min=4096),
    default=64 * limits.MIB,
    metavar="BYTES",
    help="Of FILE and FILE.1 together.",
)
@setting(
    "--max-request-bytes",
    type=click.IntRange(1, 2**31 - 1),
    default=limits.REQUEST_BYTES,
    metavar="BYTES",
    help="Refuse larger gRPC requests.",
)
@setting("--watch-nodes", is_flag=True, help="Keep a cache of Nodes, for least-reclaimed and plugins.")
@name_setting("--prices-configmap", "As `priority-expander prices` writes it.")
@setting("--placeholders", is_flag=True, help="Make Jobs that hedge, probe and move back. Needs the state.")
@name_setting("--placeholder-priority-class", "A high one, with preemptionPolicy: Never.")
@setting(
    "--placeholder-namespace",
    type=lambda name: name and object_name(name),
    metavar="NAME",
    help="Where the Jobs are made. Empty means our own.",
)
@name_setting("--placeholder-service-account", "Runs and owns the Jobs there.")
@setting("--placeholder-image", metavar="IMAGE", help="Any that has sh and sleep.")
@name_setting("--placeholder-pull-secret", "For that image.", multiple=True)
@setting(
    "--shutdown-delay",
    type=click.FloatRange(0, 3600),
    default=2.0,
    metavar="SECONDS",
    help="Go on answering, unready, this long after SIGTERM.",
)
@setting("--log-format", type=click.Choice(["text", "json"]), default="text")
@setting(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
)
def serve(log_format: str, log_level: str, **flags: Any) -> None:
    """Answer the autoscaler over gRPC, and people over HTTP.

    Every flag is also an environment variable: --grpc-listen is PRIORITY_EXPANDER_GRPC_LISTEN.
    """
    if log_format == "json":
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's C core logs past Python, and not in JSON

    from expander import app
    from expander.observe.log_format import set_up_logging

    settings = Settings(**flags)
    for mistake in _mistakes(settings):
        raise click.UsageError(mistake)
    if settings.config == Path("-"):
        settings = replace(settings, config=Path("/dev/stdin"))

    set_up_logging(log_format, log_level)
    app.serve(settings)


def _mistakes(given: Settings) -> Iterator[str]:
    """Flags that do not go together."""
    if bool(given.tls_cert) != bool(given.tls_key):
        yield "--tls-cert and --tls-key go together"
    if not given.tls_cert and not given.grpc_listen.is_loopback:
        yield "--grpc-listen is off loopback, where plaintext is refused: give --tls-cert and --tls-key"
    if not given.http_token_file and not given.http_listen.is_loopback:
        yield "--http-listen is off loopback, so the API needs a token: give --http-token-file"
    if given.config and given.watch_nodes:
        yield "--watch-nodes needs a cluster, and --config replaces it"
    if given.config and given.state_configmap:
        yield "--state-configmap needs a cluster, and --config replaces it"
    if given.config and given.prices_configmap:
        yield "--prices-configmap needs a cluster. With --config, put `prices` into the policy"
    names = [given.configmap, given.status_configmap, given.state_configmap, given.prices_configmap]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        yield f"ConfigMap {twice} is named twice. The configuration, status, state and prices each need their own"
    if given.placeholders and not given.state_configmap:
        yield "--placeholders needs --state-configmap, where replicas keep their progress"
    if given.placeholders and not (given.placeholder_priority_class and given.placeholder_image):
        yield "--placeholders needs --placeholder-priority-class and --placeholder-image"
