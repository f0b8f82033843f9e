"""A kOps Cluster, from which kOps writes the ConfigMap."""

from collections.abc import Iterator

from expander.core.config.homes.home import Home, Text
from expander.core.config.homes.likeness import KOPS_KEY
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import (
    List,
    Map,
    Scalar,
    Tree,
    descend,
    documents,
    entries,
    is_empty,
    items_at,
    text_at,
)

_NOT_WRITTEN = (
    'kOps uses this only with "expander: priority", and unless createPriorityExpanderConfig is false.'
)
_NOT_SCALED = 'kOps reads autoscalePriority only beside "autoscale: true". Add that.'


def in_kops(objects: list[Tree], text: Text) -> Iterator[Home]:
    """The configuration of each Cluster among kOps's objects."""
    for cluster in _of_kind("Cluster", objects):
        autoscaler = descend(cluster, "spec", "clusterAutoscaler")
        settings = entries(autoscaler)
        is_written = (
            text_at(autoscaler, "expander") in ("priority", ANY_TEXT)
            and text_at(autoscaler, "createPriorityExpanderConfig") != "false"
        )
        if KOPS_KEY in settings and not is_empty(settings[KOPS_KEY][1]):
            yield _custom(*settings[KOPS_KEY], text, is_written=is_written)
        elif is_written and (home := _from_instance_groups(cluster, objects, text)):
            yield home


def _of_kind(kind: str, objects: list[Tree]) -> list[Tree]:
    return [tree for tree in objects if text_at(tree, "kind") == kind]


def _custom(key: Tree, value: Tree, text: Text, *, is_written: bool) -> Home:
    home = Home(text, key.line)
    home.add("priorities", key, value, "kOps")
    if not (isinstance(value, Map) or text.hides(key, value)):
        home.report("error", key, f'kOps needs a map of priorities under "{KOPS_KEY}", with no "|".')
        return home
    if not is_written:
        home.report("warning", key, _NOT_WRITTEN)
    for _, patterns in entries(value).values():
        for pattern in items_at(patterns):
            written = text_at(pattern)
            is_a_glob = written.startswith(("*", "?"))  # which has its own error
            if written and not is_a_glob and not _survives_unquoted(written):
                cause = "into the ConfigMap without quotes, where YAML misreads it"
                home.report(
                    "error", pattern, f"kOps writes {quote(written)} {cause}. Write {quote(f'({written})')}."
                )
    return home


def _survives_unquoted(pattern: str) -> bool:
    """Whether YAML reads it as it is, or it brings its own quotes."""
    try:
        tree = next(documents(f"- {pattern}"))
    except InputError:
        return False
    item = next(iter(items_at(tree)), None)
    return isinstance(item, Scalar) and (item.text == pattern or item.style in ("'", '"'))


def _from_instance_groups(cluster: Tree, objects: list[Tree], text: Text) -> Home | None:
    """Gives each group that sets `autoscale` the pattern <group>.<cluster>, at its `autoscalePriority`."""
    name = text_at(cluster, "metadata", "name")
    home = Home(text, cluster.line)
    priorities: dict[str, List] = {}
    for group in _of_kind("InstanceGroup", objects):
        owner = text_at(group, "metadata", "labels", "kops.k8s.io/cluster") or name
        if owner != name or text_at(group, "spec", "role") != "Node":
            continue
        priority = descend(group, "spec", "autoscalePriority")
        if descend(group, "spec", "autoscale"):
            line = (priority or group).line
            patterns = priorities.setdefault(text_at(priority) or "0", List(line, []))
            patterns.items.append(Scalar(line, f"{text_at(group, 'metadata', 'name')}.{name}", "'"))
        elif priority:
            home.report("warning", priority, _NOT_SCALED)
    if not (priorities or home.problems):
        return None
    written = Map(cluster.line, [(Scalar(each.line, number), each) for number, each in priorities.items()])
    home.add("priorities", cluster, written, "kOps")
    return home
