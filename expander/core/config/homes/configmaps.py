"""ConfigMaps: as manifests, as Terraform's resources, and as Kustomize generates them."""

from dataclasses import replace

from expander.core.config.homes.home import Home, Text
from expander.core.config.homes.languages import KUSTOMIZE, TERRAFORM
from expander.core.config.homes.likeness import looks_like
from expander.core.config.revision import KEYS, key_meant_by
from expander.core.syntax.patterns import ANY_TEXT
from expander.core.syntax.problems import NotChecked
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Map, Scalar, Tree, descend, entries, items_at, text_at

_CURES = {"data": 'Move it left, to stand beside "metadata".', "metadata": 'Put its keys under "data:".'}


def in_configmap(tree: Map, under: str, text: Text, wanted: str) -> Home | None:
    """The map as a ConfigMap, if it is one that has the wanted name or a key like ours."""
    if text_at(tree, "name") and any(items_at(tree, key) for key in ("literals", "files", "envs")):
        return _generated(tree, text, wanted)
    kind, data = text_at(tree, "kind"), tree.get("data")
    # A fragment has no kind, and neither has a resource of Terraform's, whose metadata is in a list.
    is_a_resource = under.startswith("resource.kubernetes_config_map") or bool(tree.get("binary_data"))
    if not (data or kind == "ConfigMap" or is_a_resource):
        return None
    name = descend([*items_at(tree, "metadata"), tree.get("metadata")][0], "name")
    home = _home(
        data.pairs if isinstance(data, Map) else [], Home(text, (data or tree).line, name=name), wanted
    )
    if kind not in ("", "ConfigMap", ANY_TEXT):
        home.report("error", tree.get("kind") or tree, f'the kind is {quote(kind)}, but must be "ConfigMap".')
        return home if home.data.keys() & KEYS else None
    if not home.data.keys() & KEYS:
        _say_where_the_data_is(home, tree, is_a_resource=is_a_resource)
    home.warn_of_strays((data, tree))
    return home if home.certain or any(map(key_meant_by, list(home.data)[:100])) else None


def _home(data: list[tuple[Tree, Tree]], home: Home, wanted: str) -> Home:
    home.configmap = text_at(home.name)
    home.certain = home.configmap == wanted
    for key, value in data:
        if (name := text_at(key)) not in KEYS:
            home.data[name], home.origins[name] = "", home.text.origin_of(key, value)
            # With a dot it may be a file that is mounted for `serve --config`.
            home.certain |= (
                name.lower().startswith("prior") and "." not in name and looks_like(KEYS[0], value)
            )
            continue
        if name in home.data:
            home.report("warning", key, f'the key "{name}" is written twice, and only this last one counts.')
        home.add(name, key, value)
        # Where a tool fills in both the name and the value, only the key is left to go by.
        is_hidden = name == "priorities" and isinstance(home.data[name], NotChecked)
        home.certain |= is_hidden or looks_like(name, value)
    return home


def _say_where_the_data_is(home: Home, configmap: Map, *, is_a_resource: bool) -> None:
    """Explains why a ConfigMap has none of our keys, if its text shows why."""
    written, line = entries(configmap), home.text.file_line(home.line)
    for name, (key, value) in [*written.items(), *entries(configmap.get("metadata")).items()]:
        ours = {name: value} if name in KEYS else {k: v for k in KEYS if (v := descend(value, k))}
        if ours and name not in ("labels", "annotations"):
            cure = _CURES.get(name, 'Indent it under "data:".' if name in KEYS else 'Rename it to "data".')
            home.report("error", key, f"the key {quote(name)} is not read here. {cure}")
            home.values.append(value)
            home.certain |= any(looks_like(*each) for each in ours.items())
            return
    if home.text.hides(*written["data"]) if "data" in written else is_a_resource:
        text = home.text._replace(language=TERRAFORM) if is_a_resource else home.text
        home.problems.append(text.unknown("the data of this ConfigMap", line))
    elif not home.data:
        message = (
            'the ConfigMap has no data. Unless this is a patch, it needs the key "priorities" or "policy".'
        )
        home.problems.append(NotChecked("error", message, line))


def _generated(generator: Map, text: Text, wanted: str) -> Home | None:
    data: list[tuple[Tree, Tree]] = []
    literals = [each for each in items_at(generator, "literals") if isinstance(each, Scalar)]
    for each in literals:
        key, _, value = each.text.partition("=")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        data.append((Scalar(each.line, key), replace(each, text=value[1:-1] if is_quoted else value)))
    for file in items_at(generator, "files"):
        key = text_at(file).partition("=")[0].rpartition("/")[2]
        data.append((Scalar(file.line, key), Scalar(file.line, ANY_TEXT)))
    if text_at(generator, "name") == wanted and not data:  # `envs` does not show its keys
        data.append((Scalar(generator.line, "priorities"), Scalar(generator.line, ANY_TEXT)))
    home = Home(text._replace(language=KUSTOMIZE), generator.line, name=generator.get("name"))
    home.values += [each for each in literals if each.text.partition("=")[0] in KEYS]
    home.values += items_at(generator, "files")
    return home if _home(data, home, wanted).certain or home.data.keys() & KEYS else None
