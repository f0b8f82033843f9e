"""Helm values for this cluster: our chart in shadow mode, the autoscaler's wiring, and its flags for later."""

import re
from collections.abc import Mapping

import yaml

from expander.core.assess.assessment import Assessment
from expander.core.assess.inventory import Autoscaler
from expander.core.syntax.json_values import Json

_OURS = """\
# Shadow mode decides and records, and changes nothing. Build and push the image as docs/install.md says. Then:
#   helm install priority-expander charts/priority-expander --namespace {namespace} \\
#     --values priority-expander.yaml --set image.repository=REPOSITORY
# Read docs/approving-placeholders.md before you set shadow to false.
"""
_OWN_POLICY = "# You have a policy, so none is written here. docs/move-back.md says what to add to it.\n"
_HOST_NETWORK = """\
# The autoscaler is on the host network, so any pod can call us, and placeholders are off. To move work back, turn
# networkPolicy on with your nodes' ipBlock in grpcFrom. Then turn placeholders on, and follow docs/move-back.md.
"""
_WIRING = "# Add these to the values of the autoscaler's chart, once our chart is installed.\n"
_FLAGS = """\
# Add these to the values of the autoscaler's chart when you leave shadow mode. They change its scale-down
# at once, in all groups. docs/move-back.md says how to set a threshold for the on-demand groups alone.
"""


def helm_values(found: Assessment) -> Mapping[str, str]:
    """The text of each file, by its name."""
    autoscaler = found.inventory.autoscaler or Autoscaler()
    policy = found.inventory.policy
    has_own_policy = policy is not None and not policy.is_priorities_alone
    notes = _OURS.format(namespace=autoscaler.namespace) + (_OWN_POLICY if has_own_policy else "")
    ours: Json = {"shadow": True, "placeholders": {"enabled": True}}
    if not has_own_policy:
        # Helm cannot take over the ConfigMap that the built-in expander may be reading.
        ours |= {"configMap": {"name": "priority-expander-policy"}, **_configuration(found)}
    if autoscaler.is_on_host_network:
        notes += _HOST_NETWORK
        ours |= {"networkPolicy": {"enabled": False}, "placeholders": {"enabled": False}}
        ours.get("policy", {}).pop("moveBack", None)
    elif autoscaler.pod_labels:
        ours["networkPolicy"] = {"grpcFrom": [{"podSelector": {"matchLabels": autoscaler.pod_labels}}]}
    flags = {flag.removeprefix("--"): advice.value for flag, (advice, _) in found.advice().items()}
    return {
        "priority-expander.yaml": notes + _yaml(ours),
        "cluster-autoscaler.yaml": _WIRING
        + _yaml(_wiring(found.inventory.autoscaler, bool(policy and policy.priorities))),
        "cluster-autoscaler-live.yaml": _FLAGS + _yaml({"extraArgs": flags}),
    }


def _configuration(found: Assessment) -> Json:
    def policy(sources: list[str | int], **ranking: object) -> Json:
        return {"version": 1, **ranking, "failover": "auto", "moveBack": {"from": sources}}

    if found.tiers.ranks and (given := found.inventory.policy):
        ladder = given.priorities_ladder
        positions = (found.tiers.ranks[group] for group in found.tiers.lower)
        sources = {
            tier.priority
            for rank in positions
            if (tier := ladder.tier_at(rank)) and tier.priority is not None
        }
        if sources:
            priorities = {
                t.priority: [each.text for each in t.classes[0].patterns()] for t in given.priorities
            }
            return {"priorities": _yaml(priorities), "policy": policy([*sorted(sources)])}
    # An empty group's template may lack the spot label, so the names back it up.
    names = [
        rf"(^|[-/]){re.escape(group.name)}($|[-.])"
        for group in found.groups
        if _is_named_spot(found, group.name)
    ]
    spot: list[Json] = [{"capacityType": "spot"}, *([{"name": names}] if names else [])]
    classes = {"spot": spot, "on-demand": {"except": ["spot"]}}
    return {"policy": policy(["on-demand"], classes=classes, tiers=["spot", "on-demand"])}


def _is_named_spot(found: Assessment, name: str) -> bool:
    """Whether only spot groups have this in their ids."""
    return all(group.is_spot for group in found.groups if name in group.id)


def _wiring(seen: Autoscaler | None, has_priorities: bool) -> Json:
    """Today's expanders follow ours, so that shadow mode changes no choice."""
    autoscaler = seen or Autoscaler()
    default = "random" if (1, 0) < autoscaler.flags.version < (1, 33) else "least-waste"
    fallback = ["priority"] if has_priorities and seen is None else []
    folder = "/etc/priority-expander"
    root = {
        "name": "priority-expander-tls",
        "mountPath": folder,
        "items": [{"key": "ca.crt", "path": "ca.crt"}],
    }
    return {
        "extraArgs": {
            "expander": ",".join(dict.fromkeys(["grpc", *fallback, *(autoscaler.expanders or [default])])),
            "grpc-expander-url": f"priority-expander.{autoscaler.namespace}.svc:7000",
            "grpc-expander-cert": f"{folder}/ca.crt",
        },
        "extraVolumeSecrets": {"priority-expander-ca": root},
    }


def _yaml(values: object) -> str:
    return yaml.safe_dump(values, sort_keys=False)
