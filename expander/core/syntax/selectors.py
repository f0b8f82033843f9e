"""Label selectors: kubectl's syntax, and the requirements of node affinity."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from expander.core.syntax.problems import InputError
from expander.core.syntax.text import quote

_WORD = r"[^\s=!<>(),]"
_REQUIREMENT = re.compile(
    rf"""\s*+(?:
        !\s*+(?P<absent>{_WORD}++)
      | (?P<key>{_WORD}++) (?:
            \s++(?P<set_operator>in|notin)\s*+\((?P<set>[^()]*+)\)
          | \s*+(?P<operator>==|=|!=|<|>)\s*+(?P<value>{_WORD}*+)
        )?
    )\s*+(?:(?P<comma>,)|\Z)""",
    re.VERBOSE,
)
_NAME = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_PREFIX = re.compile(rf"(?=.{{1,253}}\Z){_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_NAME_RULE = 'up to 63 letters, digits, "-", "_" or "." that start and end with a letter or digit'


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def met_by(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0])):
                    return False
                excess = int(value) - int(self.values[0])
                return excess > 0 if self.operator == "Gt" else excess < 0
        return False


class Selector(NamedTuple):
    requirements: tuple[Requirement, ...]
    text: str = ""

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - twice as fast as all(), and run for every pod
            if not requirement.met_by(labels):
                return False
        return True


def parse_selector(text: str) -> Selector:
    requirements = []
    position = 0
    while True:
        found = _REQUIREMENT.match(text, position)
        if not found:
            rest = text[position:].strip()
            raise InputError(
                f"the selector {quote(text)} cannot be read {f'from {quote(rest)}' if rest else 'to its end'}."
                " Write key, !key, key=value, key!=value, key in (a, b) or key notin (a, b), joined by commas."
            )
        requirements.append(_requirement(found))
        if not found["comma"]:
            return Selector(tuple(requirements), text.strip())
        position = found.end()


def is_a_label(key: str, value: str = "") -> bool:
    """Whether Kubernetes takes it, as a label or a taint."""
    prefix, slash, name = key.rpartition("/")
    return bool(
        _NAME.fullmatch(name) and (not slash or _PREFIX.fullmatch(prefix)) and _NAME.fullmatch(value or "a")
    )


def checked_key(key: str) -> str:
    if not is_a_label(key):
        raise InputError(f'{quote(key)} is not a label key: an optional "dns.prefix/", then {_NAME_RULE}.')
    return key


def _requirement(found: re.Match[str]) -> Requirement:
    key = checked_key(found["absent"] or found["key"])
    written = found["set_operator"] or found["operator"]
    if not written:
        return Requirement(key, "DoesNotExist" if found["absent"] else "Exists")
    values = (found["value"],) if found["operator"] else tuple(v.strip() for v in found["set"].split(","))
    for value in values:
        if written in "<>" and not _INTEGER.fullmatch(value):
            raise InputError(f"{quote(key + written + value)} needs a whole number after the {written}.")
        if value and not _NAME.fullmatch(value):
            raise InputError(f"{quote(value)} is not a label value: {_NAME_RULE}, without quotes.")
    return Requirement(key, _OPERATORS[written], values)
