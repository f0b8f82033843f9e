"""The policy's `workloads`."""

import re
from collections.abc import Callable, Iterator

from expander.core.config.fields import Fields
from expander.core.policy.ladder import Tier
from expander.core.policy.pod_rules import Names, PodRule
from expander.core.policy.policy import Workload
from expander.core.syntax.text import quote, some_of
from expander.core.syntax.yaml_tree import Tree

WORKLOAD_KEYS = ("name", "pods", "tiers", "otherwise", "maxWait")
POD_KEYS = ("namespaces", "labels", "requests", "priorityClasses", "resourceClaims")

# What a name with a * may look like, and an example.
_GLOBS = {
    "namespaces": (re.compile(r"[-a-z0-9*]{1,63}"), "team-*"),
    "requests": (re.compile(r"(?!.*/\.)[-\w./*]+"), "nvidia.com/*"),
}


def read_workloads(
    tree: Tree | None, fields: Fields, read_tier: Callable[[Tree], Tier]
) -> tuple[Workload, ...]:
    workloads: dict[str, Workload] = {}
    for item in fields.items(tree):
        written = fields.record(item, "a workload", WORKLOAD_KEYS, required=("name", "pods", "tiers"))
        name = fields.name(written.get("name"), "a workload's name")
        if name in workloads:
            fields.problems.error(written["name"].line, f"two workloads are named {quote(name)}. Rename one.")
        pods = tuple(_pod_rule(each, fields) for each in fields.some_items(written.get("pods"), "pods"))
        tiers = tuple(map(read_tier, fields.some_items(written.get("tiers"), "a workload's tiers")))
        otherwise = fields.one_of(written.get("otherwise"), "value of otherwise", ("default", "wait"))
        max_wait = fields.duration(written.get("maxWait"), "maxWait")
        if "maxWait" in written and (otherwise == "default" or "otherwise" not in written):
            fields.problems.error(written["maxWait"].line, 'maxWait needs "otherwise: wait" beside it.')
        if name:
            workloads[name] = Workload(name, pods, tiers, otherwise == "wait", max_wait, line=item.line)
    if not fields.problems.has_errors:
        _warn_of_unreachable(list(workloads.values()), fields)
    return tuple(workloads.values())


def _pod_rule(tree: Tree, fields: Fields) -> PodRule:
    written = fields.record(tree, "pods", POD_KEYS)
    namespaces, requests, priority_classes = (
        Names(_names(written[key], key, fields)) if key in written else None
        for key in ("namespaces", "requests", "priorityClasses")
    )
    labels = fields.selector(written.get("labels"))
    claims_devices = fields.true_or_false(written.get("resourceClaims"), "resourceClaims")
    return PodRule(namespaces, labels, requests, priority_classes, claims_devices)


def _names(tree: Tree, key: str, fields: Fields) -> Iterator[str]:
    what, (glob, example) = f"an item of {key}", _GLOBS.get(key, (None, ""))
    for item in fields.some_items(tree, key):
        name = fields.name(item, what) or ""
        if glob and "*" in name and not glob.fullmatch(name):
            fields.wrong(item, what, f'a name in which * stands for any text, such as "{example}"')
        elif any(sign in name for sign in (" ,|^$?[" if glob else " ,|^$*")):
            fields.wrong(item, what, "one exact name, as in [a, b]")
        else:
            yield name


def _warn_of_unreachable(workloads: list[Workload], fields: Fields) -> None:
    for number, workload in enumerate(workloads[:-1], 1):
        if any(rule.selects_all for rule in workload.pods):
            later = some_of([quote(each.name) for each in workloads[number:]])
            fields.problems.warn(
                workload.line,
                f"workload {quote(workload.name)} selects every pod, and a pod belongs to the first workload that"
                f" selects it. So the later ones never apply: {later}. Move it to the end.",
            )
            return
