"""Whether a text or a value, even a faulty one, is meant for us. Other tools use the same words."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from expander.core.config.class_reader import CONDITION_KEYS
from expander.core.config.failover_reader import FAILOVER_KEYS
from expander.core.config.homes.languages import COMMENT
from expander.core.config.move_back_reader import MOVE_BACK_KEYS
from expander.core.config.policy_reader import POLICY_KEYS, TIER_KEYS
from expander.core.config.price_list import PRICE_KEYS
from expander.core.config.workload_reader import WORKLOAD_KEYS
from expander.core.syntax.yaml_tree import List, Map, Tree, entries, text_at

AUTOSCALER_KEY, KOPS_KEY = "expanderPriorities", "customPriorityExpanderConfig"
PRIORITY = re.compile(r"[-+]?[0-9]+")

_IS_SET = r"""["'\\]*+ *+[:=]"""
MAY_BE_OURS = re.compile(
    rf"(?i:expander[-_]?priorit)|[/=](?:priorities|policy)\b|\b(?:priorities|policy){_IS_SET}"
)
_OUR_KEY = re.compile(
    rf"""(?:{AUTOSCALER_KEY}|{KOPS_KEY}|autoscalePriority)["'\\]*+ *+[:=.\[]"""
    r"|path\W{1,5}data/priorities\b|from-(?:file|literal)\W{1,3}priorities\b"
    rf"|priorities{_IS_SET}(?s:.{{0,200}}?)(?<![\w.])-?[0-9]++{_IS_SET}"
    rf"""|\bpolicy{_IS_SET}(?s:.{{0,600}}?)\bversion{_IS_SET} *+["']?1\b(?![.])"""
)
_KEY_AT_LINE_START = re.compile(r"""^( *+)[{-]? *+["']?([-\w]++)["']? *+:""", re.MULTILINE)
_LIST_UNDER_A_NUMBER = re.compile(r"""(?:^ *+|\{\s*+)["']?-?[0-9]++["']?:\s*+[-\[#]""", re.MULTILINE)
_KEYS_IN = {
    "classes": CONDITION_KEYS,
    "tiers": TIER_KEYS,
    "workloads": WORKLOAD_KEYS,
    "prices": PRICE_KEYS,
    "failover": FAILOVER_KEYS,
    "moveBack": MOVE_BACK_KEYS,
}
_COMMON_WORDS = {"version", "classes", "tiers", "workloads", "prices"}


def mention_in(source: str, name: str) -> int | None:
    """The first line that sets our keys or makes the ConfigMap. To refer to it, as a Role does, is not enough."""
    text = COMMENT.sub("", source)
    found = _OUR_KEY.search(text)
    if name and name in text and not found:
        makes_it = rf"(?:[nN]ame|NAME|create (?:cm|configmap))\W{{1,8}}{re.escape(name)}"
        found = re.search(rf"{makes_it}|\b(?:priorities|policy){_IS_SET}", text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def looks_like(name: str, value: Tree, *, is_a_file: bool = False) -> bool:
    """Whether it has the shape of our `priorities` or `policy`. A whole file has no key to vouch for it."""
    if name == "priorities":
        if not isinstance(value, Map):
            return bool(_LIST_UNDER_A_NUMBER.search(text_at(value)))
        lists = (v for k, v in value.pairs if PRIORITY.fullmatch(text_at(k)) and isinstance(v, List))
        return any(not isinstance(it, Map) and " " not in text_at(it) for each in lists for it in each.items)
    keys = top_keys(value)
    sections = [section for key in keys if (section := _meant(key, POLICY_KEYS))]
    if len(sections) < 2 or 2 * len(sections) <= len(keys):
        return False
    if inner := _inner_keys(value):
        return 2 * sum(inner) > len(inner)
    return not is_a_file or {"classes", "tiers"} <= {*sections} or not _COMMON_WORDS.issuperset(sections)


def top_keys(value: Tree) -> list[str]:
    """The first keys of a map, or of a string that holds one and may not be valid YAML."""
    if isinstance(value, Map):
        return [text_at(key) for key, _ in value.pairs[:100]]
    found = _KEY_AT_LINE_START.findall(text_at(value))
    return [key for indent, key in found if indent == found[0][0]][:100]


def _inner_keys(policy: Tree) -> list[bool]:
    """For the first keys inside its sections, whether we know them."""
    known = []
    for key, (_, value) in list(entries(policy).items())[:100]:
        if (section := _meant(key, _KEYS_IN)) is not None:
            parts = [part for _, part in entries(value).values()] if section == "classes" else [value]
            records = [it for part in parts for it in (part.items if isinstance(part, List) else [part])]
            known += [bool(_meant(k, _KEYS_IN[section])) for each in records[:20] for k in entries(each)]
    return known


def _meant(key: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(key[:40], known, n=1, cutoff=0.8)), None)
