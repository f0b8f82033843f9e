"""The `priorities` key: the built-in expander's format, read as it reads it."""

import re
from itertools import chain

from expander.core.config.priority_patterns import ALL_REJECT, SHAPE, priority_patterns
from expander.core.config.yaml_mistakes import Parsed, read_document
from expander.core.policy.classes import GroupClass, Rule
from expander.core.policy.ladder import LOWEST_WINNING_PRIORITY, Tier
from expander.core.syntax import go_scalars, limits
from expander.core.syntax.patterns import ANY_TEXT, PatternCompiler
from expander.core.syntax.problems import InputError, Problems
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import List, Map, Scalar, Tree, descend, entries, is_null, merged_pairs


def read_priorities(yaml: str | Parsed, compiler: PatternCompiler, problems: Problems) -> tuple[Tier, ...]:
    """A tier for each priority, highest first."""
    if yaml == "":
        raise InputError(f"the priorities are empty. {SHAPE}")
    text = (yaml.source if isinstance(yaml, Parsed) else yaml).removeprefix("\ufeff")
    if directive := re.search(r"^%YAML +1\.2", text.partition("---")[0], re.MULTILINE):
        line = text.count("\n", 0, directive.start()) + 1
        problems.error(line, "the autoscaler reads only YAML 1.1. Remove this line.")
    written: dict[int, tuple[int, Tree]] = {}
    maps = _priority_maps(read_document(yaml, problems), problems)
    for key, value, merged in chain.from_iterable(map(merged_pairs, maps)):
        if (priority := _priority(key, problems)) is None:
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
            raise InputError(f"there are more priorities than the limit of {limits.PRIORITIES:,}", key.line)

    tiers = {}
    for priority, (line, value) in sorted(written.items(), reverse=True):
        rule = Rule(line, priority_patterns(value, text, compiler, problems))
        tiers[priority] = Tier((GroupClass(str(priority), (rule,), line, "priorities"),), priority=priority)
    if not tiers and not problems.has_errors:
        problems.warn(1, f"there is no priority here, so no group is preferred. {SHAPE}")
    _warn_of_idle_priorities(tiers, problems)
    return tuple(tiers.values())


def _priority_maps(tree: Tree | None, problems: Problems) -> list[Map]:
    if tree is None or is_null(tree):
        return []
    inner = descend(tree, "priorities")
    if isinstance(inner, Map | List) and len(entries(tree)) == 1:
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
    if remark := _remark_on(key, old, new):
        report = problems.error if old is None and new is None else problems.warn
        report(key.line, f"the priority {quote(key.text)} {remark}")
    return new if old is None else old


def _remark_on(key: Scalar, old: int | None, new: int | None) -> str | None:
    """What is odd about a priority that the built-in expander reads as `old` up to 1.34, and then as `new`."""
    if old is None and new is None:
        is_whole = re.fullmatch(r"[-+]?[0-9]+", key.text)
        return (
            "does not fit in 64 bits. Use a smaller one." if is_whole else f"is not a whole number. {SHAPE}"
        )
    if old is None:
        cure = "Remove the quotes" if len(key.style) < 2 else f"`{key.style}` adds them, so use a heredoc"
        return (
            "is quoted. We accept the quotes, and so does the built-in expander from 1.35, but up to 1.34 it"
            f" rejects the whole value. {cure}."
        )
    if new != old:
        then = "rejects the whole value" if new is None else f"reads {new}"
        return f"is read as {old}, as by the built-in expander up to 1.34; from 1.35 it {then}. Write {old}."
    if re.fullmatch(r"[-+]?0[0-7_]+", key.text) and abs(old) > 7:
        return f"is octal, so it is read as {old}. Remove the leading 0."
    return None


def _warn_of_idle_priorities(tiers: dict[int, Tier], problems: Problems) -> None:
    lowest = min(
        (n for n, tier in tiers.items() if tier.can_win and any(tier.classes[0].patterns())), default=0
    )
    first: dict[str, tuple[int, int]] = {}
    for priority, tier in tiers.items():
        if not tier.can_win:
            cause = f"the highest match wins, and only from {LOWEST_WINNING_PRIORITY} up"
            problems.warn(tier.classes[0].line, f"priority {priority} never wins: {cause}. Use 0 or more.")
        for text, line, matches_everything in tier.classes[0].patterns():
            higher, its_line = first.setdefault(text, (priority, line))
            if matches_everything and text and priority > lowest and tier.can_win:
                problems.warn(
                    line,
                    f"the pattern {quote(text)} matches every group, and the highest priority wins, so"
                    f" nothing below {priority} ever does. Give the catch-all the lowest number.",
                )
            elif (
                higher != priority and not matches_everything and ANY_TEXT not in text
            ):  # variables may differ
                problems.warn(
                    line,
                    f"the pattern {quote(text)} does nothing here, since the highest priority wins and it is"
                    f" under {higher} too, at line {its_line}. Keep one.",
                )
