"""Whether the autoscaler asks us, and can find us."""

import ipaddress
from collections.abc import Iterator

from expander.core.config.revision import DEFAULT_CONFIGMAP, Validation
from expander.core.doctor.facts import ConfigMapNames, Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Missing, Unknown, known
from expander.core.syntax.json_values import Json


def found(facts: Facts) -> Iterator[Finding]:
    if isinstance(facts.autoscaler, Missing):
        yield error(facts.autoscaler.cause, facts.autoscaler.fix)
    else:
        autoscaler = known(facts.autoscaler)
        yield ok(f"It is the Deployment {autoscaler.name} in namespace {autoscaler.namespace}.")


def expanders(facts: Facts) -> Iterator[Finding]:
    written = known(facts.autoscaler).value("--expander")
    names = written.split(",") if written else []
    others = [name.strip() for name in names if name.strip() not in ("grpc", "priority", "")]
    fix = f"Set --expander={','.join(['grpc', 'priority', *dict.fromkeys(others)])}"
    if any(name != name.strip() or not name or names.count(name) > 1 for name in names):
        yield error(
            f"--expander={written} has a space, an empty name or a repeat, so the autoscaler cannot start.",
            fix,
        )
    elif "grpc" not in names:
        yield error(f"--expander is {written or 'not set'}, so the autoscaler never calls us.", fix)
    elif names[0] != "grpc":
        yield error(
            f"--expander={written} asks {names[0]} first, so we see only the ties that it leaves.", fix
        )
    elif names[1:2] != ["priority"]:
        yield warning(f"With --expander={written}, no priorities come next while we are down.", fix)
    elif _lacks_priorities(facts):
        yield warning(
            f"priority follows grpc, but the ConfigMap {DEFAULT_CONFIGMAP} has no priorities for it.",
            "Add the key priorities beside policy. It is what counts while we are down.",
        )
    else:
        yield ok(f"--expander={written} asks us first, and priority while we are down.")


def _lacks_priorities(facts: Facts) -> bool:
    if not isinstance(facts.names, ConfigMapNames) or facts.names.configmap != DEFAULT_CONFIGMAP:
        return False
    policy = facts.configuration.policy if isinstance(facts.configuration, Validation) else None
    return policy is not None and not policy.priorities


def dialled(autoscaler: Program) -> tuple[str, str]:
    """The host and port, as gRPC reads its target. The host is empty without the flag."""
    target = autoscaler.value("--grpc-expander-url").lower()
    if target.startswith(("dns:", "passthrough:")):
        target = target.partition(":")[2].rpartition("/")[2]
    host, colon, port = target.rpartition(":")
    if not colon or target.endswith("]"):
        host, port = target, "443"
    return host.strip("[]").removesuffix("."), port


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def url(facts: Facts) -> Iterator[Finding]:
    autoscaler, ours = known(facts.autoscaler), known(facts.ours)
    written, (host, port) = autoscaler.value("--grpc-expander-url"), dialled(autoscaler)
    ways = [(each, number) for each in known(facts.services) for number in _grpc_ports(each, ours)]
    if not ways:
        yield error(
            f"No Service leads to the gRPC port of {ours.name}.", "Apply our chart again: it has one."
        )
        return
    for service, number in ways:
        if number == port and _names(service, host, autoscaler.namespace):
            yield ok(f"{written} is the Service {service['metadata']['name']}.")
            return
    service, number = ways[0]
    yield error(
        f"{written} is not the gRPC port of our Service." if written else "--grpc-expander-url is not set.",
        f"Set --grpc-expander-url={service['metadata']['name']}.{ours.namespace}.svc:{number}",
    )


def _grpc_ports(service: Json, ours: Program) -> list[str]:
    selector = service["spec"].get("selector")
    if not selector or not selector.items() <= ours.pod_labels.items():
        return []
    return [
        str(p["port"]) for p in service["spec"].get("ports", ()) if str(p["targetPort"]) in ours.grpc_port
    ]


def _names(service: Json, host: str, asked_from: str) -> bool:
    name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
    return (
        host in (f"{name}.{namespace}", f"{name}.{namespace}.svc", *service["spec"].get("clusterIPs", ()))
        or host.startswith(f"{name}.{namespace}.svc.")  # the cluster's domain is not in its API
        or (host == name and asked_from == namespace)
    )


def dns(facts: Facts) -> Iterator[Finding]:
    autoscaler = known(facts.autoscaler)
    host, _ = dialled(autoscaler)
    policy, on_host = autoscaler.pod["dnsPolicy"], autoscaler.pod.get("hostNetwork", False)
    aliases = [name for alias in autoscaler.pod.get("hostAliases", ()) for name in alias.get("hostnames", ())]
    working = "ClusterFirstWithHostNet" if on_host else "ClusterFirst"
    if is_address(host) or host in aliases:
        yield ok(f"{host} needs no DNS.")
    elif policy in (working, "ClusterFirstWithHostNet"):
        yield ok(f"With dnsPolicy: {policy}, the autoscaler resolves Services.")
    elif policy == "None":
        raise Unknown(
            "With dnsPolicy: None, the autoscaler has name servers of its own.",
            "Make sure that its dnsConfig names the cluster's DNS, and a search path for our Service's name.",
        )
    else:
        yield error(
            f"With dnsPolicy: {policy}{' on the host network' if on_host else ''},"
            " the autoscaler cannot resolve a Service.",
            f"Give it dnsPolicy: {working}. Or set service.clusterIP in our chart, and let it call that address.",
        )
