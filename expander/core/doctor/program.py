"""The autoscaler's container, or ours, as its Deployment describes it. Its environment is never read."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from expander.core.doctor.unknown import Unknown
from expander.core.syntax.durations import parse_duration
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

_AUTOSCALER = re.compile(r"(^|/)cluster-autoscaler(-(amd64|arm64|s390x))?($|[:@])")
_SHELL_COMMAND_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_VERSION_TAG = re.compile(r":v?(1)\.(\d{1,3})(?:\.(\d{1,3}))?(?!\d)[^:/@]*(?:$|@)")
_VARIABLE = re.compile(r"\$[({A-Za-z_]")


class Mounted(NamedTuple):
    """The origin of a file in a container."""

    kind: str
    """Secret or ConfigMap."""
    name: str
    key: str

    def __str__(self) -> str:
        return f"{self.key} of {self.kind} {self.name}"


@dataclass(frozen=True)
class Program:
    deployment: Json
    container: Json

    @property
    def name(self) -> str:
        return str(self.deployment["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.deployment["metadata"]["namespace"])

    @property
    def pod(self) -> Json:
        spec: Json = self.deployment["spec"]["template"]["spec"]
        return spec

    @property
    def pod_labels(self) -> dict[str, str]:
        return dict(self.deployment["spec"]["template"]["metadata"].get("labels", {}))

    @property
    def version(self) -> tuple[int, ...]:
        """The autoscaler's, as in (1, 34, 2). Empty if its image's tag does not tell."""
        tag = _VERSION_TAG.search(self.container.get("image", ""))
        return tuple(map(int, filter(None, tag.groups()))) if tag else ()

    @property
    def grpc_port(self) -> list[str]:
        """The number of ours, and then its name if it has one."""
        number = self.value("--grpc-listen", ":7000").rpartition(":")[2]
        ports = self.container.get("ports", ())
        return [number, *(each.get("name", "") for each in ports if str(each["containerPort"]) == number)]

    @cached_property
    def words(self) -> list[str]:
        words: list[str] = [*self.container.get("command", ()), *self.container.get("args", ())]
        for index, word in enumerate(words[:-1]):
            if words[0].endswith("sh") and _SHELL_COMMAND_FLAG.fullmatch(word):
                try:
                    return shlex.split(words[index + 1].replace("\\\n", " "), comments=True)
                except ValueError:
                    return words[index + 1].split()
        return words

    @property
    def is_autoscaler(self) -> bool:
        commands = (word for word in self.words[:3] if not word.startswith("-"))
        return any(map(_AUTOSCALER.search, [self.container.get("image", ""), *commands]))

    @property
    def is_ours(self) -> bool:
        labels = self.deployment["metadata"].get("labels", {})
        names = (
            f"{self.container.get('image')} {self.container['name']} {labels.get('app.kubernetes.io/name')}"
        )
        return "serve" in self.words and "priority-expander" in names

    def values(self, flag: str) -> list[str]:
        """Of a flag that may be repeated."""
        return [
            _literal(flag, following if value is None else value) for value, following in self._uses(flag)
        ]

    def value(self, flag: str, default: str = "") -> str:
        return [default, *self.values(flag)][-1]

    def duration(self, flag: str, default: str) -> float:
        written = self.value(flag, default)
        try:
            return parse_duration(written)
        except InputError:
            raise Unknown(f"{flag} is {quote(written)}, which is no duration.", "Mend that flag.") from None

    def number(self, flag: str, default: float) -> float:
        written = self.value(flag, str(default))
        try:
            return float(written)
        except ValueError:
            raise Unknown(f"{flag} is {quote(written)}, which is no number.", "Mend that flag.") from None

    def is_on(self, flag: str, default: bool = False) -> bool:
        """A boolean flag takes a value only after "=", and Go reads 1, t and true as true."""
        uses = ["true" if value is None else _literal(flag, value) for value, _ in self._uses(flag)]
        return uses[-1].lower() in ("1", "t", "true") if uses else default

    def _uses(self, flag: str) -> Iterator[tuple[str | None, str]]:
        """What follows "=", if anything, and the next word. The autoscaler reads "_" in a name as "-"."""
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if name.replace("_", "-") == flag:
                yield (value if equals else None), following

    def origin_of(self, path: str) -> Mounted | None:
        """None if the mounts show that there is no such file."""
        path = posixpath.normpath(posixpath.join(self.container.get("workingDir", "/"), path))
        mounts = {
            posixpath.normpath(each["mountPath"]): each for each in self.container.get("volumeMounts", ())
        }
        holding = [at for at in mounts if f"{path}/".startswith(at.rstrip("/") + "/")]
        if not holding:
            return None
        at = max(holding, key=len)
        inside = posixpath.normpath(
            posixpath.join(mounts[at].get("subPath", ""), posixpath.relpath(path, at))
        )
        volume = next(each for each in self.pod["volumes"] if each["name"] == mounts[at]["name"])
        sources = [
            (kind, source[field])
            for source in volume.get("projected", {}).get("sources", [volume])
            for field, kind in (("secret", "Secret"), ("configMap", "ConfigMap"))
            if field in source
        ]
        if not sources:
            raise Unknown(
                f"{path} comes from the volume {volume['name']}, which is neither a Secret nor a ConfigMap.",
                "Copy the root out, and try it with: priority-expander ping HOST:PORT --ca FILE",
            )
        for kind, source in sorted(sources, key=lambda each: "items" not in each[1]):
            keys = {
                item["path"]: item["key"] for item in source.get("items", [{"path": inside, "key": inside}])
            }
            if inside in keys:
                return Mounted(kind, source.get("secretName") or source["name"], keys[inside])
        return None


def programs(deployment: Json) -> list[Program]:
    return [Program(deployment, each) for each in deployment["spec"]["template"]["spec"]["containers"]]


def _literal(flag: str, value: str) -> str:
    if _VARIABLE.search(value):
        raise Unknown(
            f"{flag} comes from an environment variable, and those are not read.",
            f"Check its value by hand, or write it into {flag}.",
        )
    return value
