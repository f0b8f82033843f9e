"""The request of the HTTP API, which `explain --request` reads too."""

from collections.abc import Callable
from typing import TypeVar

from expander.core.formats.kube_json import (
    read_claims_devices,
    read_created,
    read_node,
    read_owner,
    read_preferences,
    read_requests,
)
from expander.core.model.request import Pod, Request
from expander.core.syntax import limits
from expander.core.syntax.json_values import Json, expect, optional, required, strings
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

T = TypeVar("T")


def read_request(body: object) -> Request:
    """A wrong envelope is an InputError. A wrong part of a pod or node is a flaw, as it is over gRPC."""
    body = expect(body, dict, 'the body, which holds "options",')
    listed = required(body, "options", list)
    if len(listed) > limits.OPTIONS:
        raise InputError(f"options has more than the limit of {limits.OPTIONS:,} items")
    reader = _Reader()
    options = [reader.option(item, f"options[{index}]") for index, item in enumerate(listed)]

    nodes = {}
    for group, written in optional(body, "nodes", dict).items():
        path = f"nodes[{quote(group)}]"
        if written is not None and (node := reader.part(read_node, expect(written, dict, path), path, None)):
            nodes[group] = node
    return Request.of(options, nodes, reader.flaws)


class _Reader:
    def __init__(self) -> None:
        self.flaws: list[str] = []
        self._named_pods: dict[tuple[str, str, str], tuple[Json, Pod]] = {}

    def option(self, item: object, path: str) -> tuple[str, int, list[Pod]]:
        written = expect(item, dict, path)
        group = required(written, "nodeGroupId", str, path)
        if not 0 < len(group) <= limits.GROUP_ID_BYTES or group.encode(errors="replace").decode() != group:
            raise InputError(
                f"{path}.nodeGroupId must be Unicode text of 1 to {limits.GROUP_ID_BYTES:,} characters"
            )
        count = 1 if written.get("nodeCount") is None else required(written, "nodeCount", int, path)
        if not 0 <= count < 2**31:
            raise InputError(f"{path}.nodeCount must be from 0 to {2**31 - 1}")
        pods = optional(written, "pods", list, path)
        return group, count, [self._pod(pod, f"{path}.pods[{index}]") for index, pod in enumerate(pods)]

    def part(self, read: Callable[[Json], T], written: Json, path: str, fallback: T) -> T:
        try:
            return read(written)
        except InputError as error:
            self.flaws.append(f"{path} ({error})")
            return fallback

    def _pod(self, item: object, path: str) -> Pod:
        written = expect(item, dict, path)
        metadata = self.part(lambda pod: optional(pod, "metadata", dict), written, path, Json())
        identity = self.part(_identity, metadata, path, ("", "", ""))
        if (known := self._named_pods.get(identity)) and known[0] == written:
            return known[1]
        spec = self.part(lambda pod: optional(pod, "spec", dict), written, path, Json())
        pod = Pod(
            *identity,
            labels=self.part(lambda its: strings(its, "labels"), metadata, path, {}),
            requests=self.part(read_requests, spec, path, {}),
            preferences=self.part(read_preferences, spec, path, ()),
            owner=self.part(read_owner, metadata, path, ""),
            priority_class=self.part(lambda its: optional(its, "priorityClassName", str), spec, path, ""),
            created=self.part(read_created, metadata, path, None),
            claims_devices=self.part(read_claims_devices, spec, path, False),
        )
        self._named_pods[identity] = written, pod
        return pod


def _identity(metadata: Json) -> tuple[str, str, str]:
    namespace, name, uid = (optional(metadata, key, str) for key in ("namespace", "name", "uid"))
    return namespace or "default", name, uid
