"""The `priorities` key: the built-in expander's format, read as it reads it."""

import re

from expander.core.config.priority_patterns import ALL_REJECT, SHAPE, priority_patterns
from expander.core.config.yaml_mistakes import Parsed, read_document
from expander.core.policy.classes import GroupClass, Rule
from expander.core.policy.ladder import LOWEST_WINNING_PRIORITY, Tier
from expander.core.syntax import go_scalars, limits
from expander.core.syntax.patterns import ANY_TEXT, PatternCompiler
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, is_null, merged_pairs


def read_priorities(yaml: str | Parsed, compiler: PatternCompiler, problems: Problems) -> tuple[Tier, ...]:
    """A tier for each priority, highest first."""
    text = yaml.source if isinstance(yaml, Parsed) else yaml
    if yaml == "":
        raise InputError(f"the priorities are empty. {SHAPE}")
    text = text.removeprefix("\ufeff")
    if directive := re.search(r"^%YAML +1\.2", text.partition("---")[0], re.MULTILINE):
        line = text.count("\n", 0, directive.start()) + 1
        problems.error(line, "the autoscaler reads only YAML 1.1. Remove this line.")
    written: dict[int, tuple[int, Tree]] = {}
    for priority_map in _priority_maps(read_document(yaml, problems), problems):
        for key, value, merged in merged_pairs(priority_map):
            priority = _priority(key, problems)
            if priority is None:
                priority_patterns(value, text, compiler, problems)  # for the sake of their problems
                continue
            if priority in written and not merged:
                problems.warn(
                    key.line,
                    f"priority {priority} is written twice, and only this last one counts: the patterns at line"
                    f" {written[priority][0]} are ignored. Join the two lists.",
                )
            written[priority] = key.line, value
            if len(written) > limits.PRIORITIES:
                raise InputError(
                    f"there are more priorities than the limit of {limits.PRIORITIES:,}", key.line
                )

    tiers = []
    for priority, (line, value) in sorted(written.items(), reverse=True):
        rule = Rule(line, priority_patterns(value, text, compiler, problems))
        tiers.append(Tier((GroupClass(str(priority), (rule,), line, "priorities"),), priority=priority))
    if not tiers and not problems.has_errors:
        problems.warn(1, f"there is no priority here, so no group is preferred. {SHAPE}")
    _warn_of_idle_priorities(tiers, problems)
    _warn_of_repeated_patterns(tiers, problems)
    return tuple(tiers)


def _priority_maps(tree: Tree | None, problems: Problems) -> list[Map]:
    if tree is None or is_null(tree):
        return []
    if (
        isinstance(tree, Map)
        and len(tree.pairs) == 1
        and isinstance(inner := tree.get("priorities"), Map | List)
    ):
        problems.warn(
            tree.line, f'the priorities are nested under a second "priorities:". Remove it. {ALL_REJECT}'
        )
        tree = inner
    if isinstance(tree, Map):
        return [tree]
    if isinstance(tree, List) and tree.items and all(isinstance(item, Map) for item in tree.items):
        problems.warn(
            tree.line, f'the priorities are a list. Remove the "-" before each priority. {ALL_REJECT}'
        )
        return [item for item in tree.items if isinstance(item, Map)]
    found = "a list without priorities" if isinstance(tree, List) else f"the text {quote(tree.text)}"
    raise InputError(f"expected priorities with their patterns, but found {found}. {SHAPE}", tree.line)


def _priority(key: Tree, problems: Problems) -> int | None:
    if not isinstance(key, Scalar):
        problems.error(key.line, f"a priority is a whole number, not a list, map or template. {SHAPE}")
        return None
    value = go_scalars.resolve(key)
    old, new = go_scalars.priority_to_1_34(value), go_scalars.priority_from_1_35(value)
    if old is None and new is None:
        if re.fullmatch(r"[-+]?[0-9]+", key.text):
            problems.error(
                key.line, f"the priority {quote(key.text)} does not fit in 64 bits. Use a smaller one."
            )
        else:
            problems.error(key.line, f"the priority {quote(key.text)} is not a whole number. {SHAPE}")
    elif old is None:
        cure = (
            "Remove the quotes" if len(key.style) < 2 else f"`{key.style}` adds the quotes, so use a heredoc"
        )
        problems.warn(
            key.line,
            f"the priority {quote(key.text)} is quoted. We accept that, and so does the built-in expander from"
            f" 1.35, but up to 1.34 it rejects the whole value. {cure}.",
        )
    elif new != old:
        verdict = "rejects the whole value" if new is None else f"reads {new}"
        problems.warn(
            key.line,
            f"the priority {quote(key.text)} is read as {old}, as by the built-in expander up to 1.34;"
            f" from 1.35 it {verdict}. Write {old}.",
        )
    elif re.match(r"[-+]?0[0-9_]", key.text) and isinstance(value, int) and abs(value) > 7:
        problems.warn(
            key.line, f"the priority {key.text[:30]} is octal, so it is read as {old}. Remove the leading 0."
        )
    return new if old is None else old


def _warn_of_repeated_patterns(tiers: list[Tier], problems: Problems) -> None:
    first: dict[str, tuple[int | None, int]] = {}
    for tier in tiers:
        for pattern in tier.classes[0].patterns():
            priority, line = first.setdefault(pattern.text, (tier.priority, pattern.line))
            # A catch-all has its own warning, and two interpolations need not be the same.
            if priority != tier.priority and not (pattern.matches_everything or ANY_TEXT in pattern.text):
                problems.warn(
                    pattern.line,
                    f"the pattern {quote(pattern.text)} does nothing here, since the highest priority wins and it is"
                    f" under {priority} too, at line {line}. Keep one.",
                )


def _warn_of_idle_priorities(tiers: list[Tier], problems: Problems) -> None:
    numbered = [(tier.priority, tier) for tier in tiers if tier.priority is not None]
    lowest = min((n for n, tier in numbered if tier.can_win and any(tier.classes[0].patterns())), default=0)
    for priority, tier in numbered:
        if not tier.can_win:
            problems.warn(
                tier.classes[0].line,
                f"priority {priority} never wins: the highest match wins, and only from"
                f" {LOWEST_WINNING_PRIORITY} up. Use 0 or more.",
            )
            continue
        for pattern in tier.classes[0].patterns():
            if pattern.text and pattern.matches_everything and priority > lowest:
                problems.warn(
                    pattern.line,
                    f"the pattern {quote(pattern.text)} matches every group, and the highest priority wins, so"
                    f" nothing below {priority} ever does. Give the catch-all the lowest number.",
                )
