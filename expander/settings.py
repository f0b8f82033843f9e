"""The flags of `serve`, as one value."""

from dataclasses import dataclass
from pathlib import Path

from expander.transport.address import Address


@dataclass(frozen=True)
class Settings:
    config: Path | None
    kubeconfig: str | None
    context: str | None
    namespace: str | None
    configmap: str
    status_configmap: str
    state_configmap: str | None
    prices_configmap: str | None
    grpc_listen: Address
    http_listen: Address
    health_listen: Address
    tls_cert: Path | None
    tls_key: Path | None
    http_token_file: Path | None
    validate: str
    on_invalid: str
    shadow: bool
    journal: Path | None
    journal_max_bytes: int
    max_request_bytes: int
    watch_nodes: bool
    placeholders: bool
    placeholder_namespace: str | None
    placeholder_service_account: str | None
    placeholder_priority_class: str | None
    placeholder_image: str | None
    placeholder_pull_secret: tuple[str, ...]
    shutdown_delay: float
