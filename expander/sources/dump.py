"""The objects in what `kubectl get` prints, as JSON or as YAML."""

import re
from collections.abc import Callable

import msgspec

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.core.syntax.yaml_tree import List, Map, Tree, documents, is_null, text_at

DUMP_COMMAND = "kubectl get nodes,pods,pdb,pvc,pv,deployments -A -o json > cluster.json"
_AGAIN = f"Make it with: {DUMP_COMMAND}"
_KIND_OF_A_LIST = re.compile(r"^kind: \S*List", re.MULTILINE)
_PLAIN = {"true": True, "false": False, "null": None, "": None}
_INTEGER = re.compile(r"-?[0-9]{1,18}")

Take = Callable[[str, tuple[str, str], bytes | msgspec.Raw], None]
"""Gets an object's kind, its namespace and name, and its JSON."""


class _Name(msgspec.Struct):
    namespace: str = ""
    name: str = ""


class _Object(msgspec.Struct):
    kind: str = ""
    metadata: _Name = msgspec.field(default_factory=_Name)
    items: list[msgspec.Raw] | None = None


def read_dump(text: str, take: Take) -> None:
    """Raises InputError, which quotes nothing of a pod but its name."""

    def unpack(written: bytes | msgspec.Raw, kind_of_list: str = "") -> None:
        found = msgspec.json.decode(written, type=_Object)
        kind = found.kind or kind_of_list.removesuffix("List")
        for item in found.items or ():
            unpack(item, kind)
        if not kind.endswith("List"):
            take(kind, (found.metadata.namespace, found.metadata.name), written)

    def unpack_yaml(tree: Tree) -> None:
        if isinstance(tree, Map):
            unpack(msgspec.json.encode(_plain(tree)))

    try:
        if text[:1000].lstrip().startswith("{"):
            for written in msgspec.json.Decoder(msgspec.Raw).decode_lines(text):
                unpack(written)
            return
        if "\nitems:\n" in text and not _KIND_OF_A_LIST.search(text):
            raise InputError("it is cut off")  # kubectl writes a list's kind after its items
        for tree in documents(text, unpack_yaml, max(len(text), limits.YAML_VALUES)):
            if not (is_null(tree) or text_at(tree, "kind")):
                raise InputError("it is not what kubectl prints with -o json or -o yaml")
            unpack_yaml(tree)
    except (msgspec.MsgspecError, RecursionError) as error:
        cause = "it is cut off" if "truncated" in str(error) else f"it is not what kubectl prints: {error}"
        raise InputError(f"{cause}. {_AGAIN}") from None
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. {_AGAIN}", error.line) from None


def _plain(tree: Tree) -> object:
    """kubectl quotes each string that could be taken for something else."""
    if isinstance(tree, Map):
        return {text_at(key): _plain(value) for key, value in tree.pairs}
    if isinstance(tree, List):
        return list(map(_plain, tree.items))
    if tree.style:
        return tree.text
    return int(tree.text) if _INTEGER.fullmatch(tree.text) else _PLAIN.get(tree.text, tree.text)
