"""The policy's `moveBack`."""

import re
from fractions import Fraction

from expander.core.config.class_reader import ClassReader
from expander.core.config.fields import Fields
from expander.core.config.window_reader import read_window
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack, Policy
from expander.core.syntax.problems import Problem, Problems
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Tree, text_at

MOVE_BACK_KEYS = ("from", "atOnce", "within", "settle", "tolerate", "windows")  # `tolerate` has no effect
_TURN_ON = (
    "moveBack does nothing here, since placeholders are off. Set placeholders.enabled in the chart,"
    " or give serve --placeholders."
)


def read_move_back(tree: Tree, fields: Fields, classes: ClassReader) -> MoveBack:
    written = fields.record(tree, "moveBack", MOVE_BACK_KEYS, required=("from",))
    sources = classes.referred_to(fields.some_items(written["from"], "from")) if "from" in written else ()
    default = MoveBack(sources)
    settle = fields.duration(written.get("settle"), "settle", may_be_zero=True)
    windows = fields.some_items(written["windows"], "windows") if "windows" in written else []
    return MoveBack(
        sources,
        at_once=(_at_once(written["atOnce"], fields) if "atOnce" in written else None) or default.at_once,
        within=fields.duration(written.get("within"), "within") or default.within,
        settle=default.settle if settle is None else settle,
        windows=tuple(read_window(each, fields) for each in windows),
        line=tree.line,
    )


def _at_once(tree: Tree, fields: Fields) -> int | Fraction | None:
    percent = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,3})?) ?%", text_at(tree))
    if percent and 0 < Fraction(percent[1]) <= 100:
        return Fraction(percent[1]) / 100
    return fields.whole_number(tree, "atOnce", least=1, or_else="a share above 0% and up to 100%")


def warn_of_move_back(policy: Policy, problems: Problems) -> None:
    if policy.move_back is None or problems.has_errors:
        return
    sources, line, tiers = policy.move_back.sources, policy.move_back.line, policy.ladders[None].tiers
    for source in sources:
        if not tiers or (source in tiers[0].classes and not (tiers[0].up_to or tiers[0].split)):
            problems.warn(
                line, f"moveBack is from {quote(source.name)}, but no tier is better, so nothing moves."
            )
    for workload in policy.workloads:
        first = workload.tiers[0].classes
        named = next((each for each in first if each in sources), None)
        if named and not (workload.tiers[0].up_to or workload.tiers[0].split):
            problems.warn(
                line,
                f"moveBack is from {quote(named.name)}, which workload {quote(workload.name)} ranks first. The"
                " scheduler knows nothing of workloads, so its pods would be moved too, unless they have node"
                f" affinity. {affinity_advice(first, policy.patterns, {})}",
            )


def lack_of_placeholders(policy: Policy | None) -> Problem | None:
    """What a replica that makes none has to say about the policy."""
    settings = policy.move_back if policy else None
    return Problem("warning", _TURN_ON, settings.line, "policy") if settings else None
