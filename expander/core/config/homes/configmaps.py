"""ConfigMaps: as manifests, as Terraform's resources, and as Kustomize generates them."""

from dataclasses import replace

from expander.core.config.homes.home import Home, Text, looks_like
from expander.core.config.homes.terraform import Encoded, Unknown
from expander.core.config.revision import KEYS, key_meant_by
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, descend, text_at

MANIFEST_KEYS = ("apiVersion", "kind", "data")
_SOURCES = ("literals", "files")


class _InAFile(Scalar):
    pass


def is_configmap(tree: Tree, *, is_at_the_top: bool) -> bool:
    """A fragment that starts at `data` counts too, and so does a resource of Terraform's, which has no kind."""
    if kind := text_at(tree, "kind"):
        return kind == "ConfigMap"
    is_planned = (
        isinstance(tree, Map) and tree.get("binary_data") is not None
    )  # its `data` may not be known yet
    return bool(descend(tree, "data") or is_planned or (is_at_the_top and descend(tree, "apiVersion")))


def is_generator(tree: Tree) -> bool:
    return bool(descend(tree, "name")) and any(isinstance(descend(tree, key), List) for key in _SOURCES)


def in_configmaps(found: list[Tree], text: Text, name: str, alone: Tree | None) -> list[Home]:
    """`alone` is the only object of the file, if there is just one."""
    configmaps = [_generated(tree) if is_generator(tree) else tree for tree in found]
    chosen = (
        [tree for tree in configmaps if _name_of(tree) == name]
        or [tree for tree in configmaps if _has_our_key(tree)]
        or [tree for tree in configmaps if _has_near_key(descend(tree, "data"))]
        or [tree for tree in configmaps if tree is alone]
    )
    homes = [_home(tree, text, name) for tree in chosen]
    for home, tree in zip(homes, chosen, strict=True):
        home.values += [each for each in _items(tree, "literals") if text_at(each).partition("=")[0] in KEYS]
    return homes


def refuse_wrong_kind(objects: list[Tree]) -> None:
    for tree in objects:
        if (kind := descend(tree, "kind")) and _has_our_key(tree):
            raise InputError(f'the kind is {quote(text_at(kind))}, but must be "ConfigMap".', kind.line)


def _name_of(tree: Tree) -> str:
    """Terraform has the metadata in a list, and Kubernetes's patches may have none."""
    metadata = descend(tree, "metadata")
    return text_at(metadata.items[0] if isinstance(metadata, List) and metadata.items else metadata, "name")


def _items(tree: Tree, key: str) -> list[Tree]:
    return found.items if isinstance(found := descend(tree, key), List) else []


def _generated(generator: Tree) -> Tree:
    pairs: list[tuple[Tree, Tree]] = []
    for each in _items(generator, "literals"):
        if isinstance(each, Scalar):
            key, _, value = each.text.partition("=")
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            pairs.append((Scalar(each.line, key), replace(each, text=value[1:-1] if is_quoted else value)))
    for each in _items(generator, "files"):
        pairs.append(
            (
                Scalar(each.line, text_at(each).partition("=")[0].rpartition("/")[2]),
                _InAFile(each.line, text_at(each)),
            )
        )
    line, named = generator.line, Scalar(generator.line, text_at(generator, "name"))
    parts: dict[str, Tree] = {
        "metadata": Map(line, [(Scalar(line, "name"), named)]),
        "data": Map(line, pairs),
        "literals": List(line, _items(generator, "literals")),
    }
    return Map(line, [(Scalar(line, key), value) for key, value in parts.items()])


def _has_our_key(tree: Tree) -> bool:
    return any(descend(tree, "data", key) for key in KEYS)


def _has_near_key(data: Tree | None) -> bool:
    return isinstance(data, Map) and any(key_meant_by(text_at(key)) for key, _ in data.pairs[:100])


def _home(configmap: Tree, text: Text, wanted: str) -> Home:
    data, own_name = descend(configmap, "data"), _name_of(configmap)
    home = Home(text, (data or configmap).line, own_name, certain=own_name == wanted)
    for key, value in data.pairs if isinstance(data, Map) else ():
        name = text_at(key)
        if name in home.data and name in KEYS:
            home.report(
                "warning", key, f"the key {quote(name)} is written twice, and only this last one counts."
            )
        home.certain |= name in KEYS and looks_like(name, value)
        if name in KEYS and isinstance(value, Encoded):
            home.add_value(name, key, value, "Terraform")
            continue
        home.add_string(name, key, value)
        if name in KEYS and isinstance(value, _InAFile):
            advice = "Check that file, or pipe in the result: kustomize build | priority-expander check -"
            home.report(
                "error", key, f"{quote(name)} comes from another file, which is not followed. {advice}"
            )
            home.unreadable.add(name)
        elif name in KEYS and not isinstance(value, Scalar | Unknown):
            home.report(
                "error", key, f'the "|" is missing: a ConfigMap holds only text, so write "{name}: |".'
            )
            home.unreadable.add(name)
    if isinstance(data, Unknown) or (data is None and isinstance(descend(configmap, "metadata"), List)):
        home.report("error", data or configmap, home.cannot_be_known("the data of this ConfigMap"))
        home.unreadable.add("")
    home.warn_of_strays(filter(None, (data, configmap)))
    return home
