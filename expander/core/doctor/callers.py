"""Who can call us. The autoscaler has no client certificate, so only the network can tell it from other pods."""

from collections.abc import Iterator, Mapping

from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, ok, warning
from expander.core.doctor.unknown import known
from expander.core.syntax.json_values import Json
from expander.core.syntax.selectors import Requirement
from expander.core.syntax.text import quote

_FIX = "Set networkPolicy.enabled=true in our chart, with the autoscaler's pods in networkPolicy.grpcFrom."
_RISK = (
    "so any pod can call us. A false call can mislead holds and placeholders until the autoscaler's next one."
)


def are_limited(facts: Facts) -> Iterator[Finding]:
    ours = known(facts.ours)
    labels = ours.deployment["spec"]["template"]["metadata"].get("labels", {})
    number = ours.value("--grpc-listen", ":7000").rpartition(":")[2]
    ports = {
        number,
        *(
            each.get("name")
            for each in ours.container.get("ports", ())
            if str(each["containerPort"]) == number
        ),
    }
    on_us = [
        each
        for each in known(facts.network_policies)
        if "Ingress" in each["spec"].get("policyTypes", ())
        and _selects(each["spec"].get("podSelector", {}), labels)
    ]
    too_wide = [
        each["metadata"]["name"]
        for each in on_us
        if any(
            _opens(rule, number, ports) and _admits_all(rule) for rule in each["spec"].get("ingress") or ()
        )
    ]
    if not on_us:
        yield warning(f"No NetworkPolicy selects our pods, {_RISK}", _FIX)
    elif too_wide:
        yield warning(
            f"The NetworkPolicy {quote(too_wide[0])} opens our gRPC port to all, {_RISK}",
            "Narrow its `from`.",
        )
    else:
        yield ok("A NetworkPolicy limits who can call us, if your network plugin enforces it.")


def _selects(selector: Json, labels: Mapping[str, str]) -> bool:
    terms = selector.get("matchExpressions") or ()
    return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
        Requirement(each["key"], each["operator"], tuple(each.get("values") or ())).met_by(labels)
        for each in terms
    )


def _opens(rule: Json, number: str, names: set[str]) -> bool:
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
