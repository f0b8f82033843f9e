"""Who can call us. The autoscaler has no client certificate, so only the network can tell it from other pods."""

from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.program import Program
from expander.core.doctor.unknown import Unknown, known
from expander.core.formats.kube_json import read_selector
from expander.core.syntax.json_values import Json
from expander.core.syntax.text import some_of

_RISK = (
    "so any pod can call us. A false call can mislead holds and placeholders until the autoscaler's next one."
)
_NAMESPACE_NAME = "kubernetes.io/metadata.name"


def are_limited(facts: Facts) -> Iterator[Finding]:
    ours = known(facts.ours)
    rules = {
        each["metadata"]["name"]: [rule for rule in each["spec"].get("ingress") or () if _opens(rule, ours)]
        for each in known(facts.network_policies)
        if "Ingress" in each["spec"].get("policyTypes", ())
        and read_selector(each["spec"].get("podSelector", {})).matches(ours.pod_labels)
    }
    if not rules:
        yield warning(
            f"No NetworkPolicy selects our pods, {_RISK}", "Set networkPolicy.enabled=true in our chart."
        )
        return
    if too_wide := [name for name, its in rules.items() if any(map(_admits_all, its))]:
        yield warning(
            f"The NetworkPolicy {some_of(too_wide)} opens our gRPC port to all, {_RISK}", "Narrow its `from`."
        )
        return
    autoscaler = known(facts.autoscaler)
    peers = [peer for its in rules.values() for rule in its for peer in rule["from"]]
    shut_out = f"The NetworkPolicy {some_of(list(rules))} shuts the autoscaler out, so it chooses without us."
    if _admits_autoscaler(peers, facts):
        yield ok("A NetworkPolicy admits the autoscaler and limits who else can call, if it is enforced.")
    elif autoscaler.pod.get("hostNetwork"):
        yield error(
            f"{shut_out} It is on the host network, where no podSelector finds it.",
            "Add an ipBlock with its nodes' addresses to networkPolicy.grpcFrom in our chart.",
        )
    else:
        yield error(
            shut_out,
            f"Add its pods, in namespace {autoscaler.namespace}, to networkPolicy.grpcFrom in our chart.",
        )


def _admits_autoscaler(peers: list[Json], facts: Facts) -> bool:
    autoscaler, our_namespace = known(facts.autoscaler), known(facts.ours).namespace
    only_ours = {"matchLabels": {_NAMESPACE_NAME: our_namespace}}
    namespaces = [
        read_selector(peer.get("namespaceSelector", only_ours))
        for peer in peers
        if not ("ipBlock" in peer or autoscaler.pod.get("hostNetwork"))
        and read_selector(peer.get("podSelector", {})).matches(autoscaler.pod_labels)
    ]
    by_name = [each for each in namespaces if {term.key for term in each.requirements} <= {_NAMESPACE_NAME}]
    if any(each.matches({_NAMESPACE_NAME: autoscaler.namespace}) for each in by_name):
        return True
    if by_name != namespaces:
        raise Unknown(
            "A NetworkPolicy admits callers by their namespace's labels, and those are not read.",
            f"Check that it selects the namespace {autoscaler.namespace}.",
        )
    if not (blocks := [peer["ipBlock"] for peer in peers if "ipBlock" in peer]):
        return False
    pods = [pod["status"].get("podIPs", ()) for pod in known(facts.autoscaler_pods)]
    if not any(pods):
        raise Unknown("No pod of the autoscaler has an address.", "See why, or wait for its rollout.")
    return all(any(_contains(block, each["ip"]) for block in blocks for each in pod) for pod in pods if pod)


def _contains(block: Json, address: str) -> bool:
    inside, *excepted = (
        ip_address(address) in ip_network(each, strict=False)
        for each in (block["cidr"], *block.get("except", ()))
    )
    return inside and not any(excepted)


def _opens(rule: Json, ours: Program) -> bool:
    number, *_ = names = ours.grpc_port

    def is_ours(port: Json) -> bool:
        is_in_range = (
            "endPort" in port and number.isdecimal() and port["port"] <= int(number) <= port["endPort"]
        )
        return port.get("protocol", "TCP") == "TCP" and (
            str(port.get("port", number)) in names or is_in_range
        )

    return not rule.get("ports") or any(map(is_ours, rule["ports"]))


def _admits_all(rule: Json) -> bool:
    return not rule.get("from") or any(
        (peer.get("namespaceSelector") == {} and not peer.get("podSelector"))
        or peer.get("ipBlock") in ({"cidr": "0.0.0.0/0"}, {"cidr": "::/0"})
        for peer in rule["from"]
    )
