"""The policy's `moveBack`."""

from expander.core.config.class_reader import ClassReader
from expander.core.config.fields import Fields
from expander.core.policy.affinity import affinity_advice
from expander.core.policy.policy import MoveBack, Policy
from expander.core.syntax.problems import Problem, Problems
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Tree

MOVE_BACK_KEYS = ("from", "atOnce", "within")
_TURN_ON = (
    "moveBack does nothing here, since placeholders are off. Set placeholders.enabled in the chart,"
    " or give serve --placeholders."
)


def read_move_back(tree: Tree, fields: Fields, classes: ClassReader) -> MoveBack:
    written = fields.record(tree, "moveBack", MOVE_BACK_KEYS, required=("from",))
    sources = classes.referred_to(fields.some_items(written["from"], "from")) if "from" in written else ()
    at_once = fields.whole_number(written["atOnce"], "atOnce", least=1) if "atOnce" in written else None
    default = MoveBack(sources, line=tree.line)
    within = fields.duration(written.get("within"), "within")
    return default._replace(at_once=at_once or default.at_once, within=within or default.within)


def warn_of_move_back(policy: Policy, problems: Problems) -> None:
    if policy.move_back is None or problems.has_errors:
        return
    sources, line, tiers = policy.move_back.sources, policy.move_back.line, policy.ladders[None].tiers
    for source in sources:
        if not tiers or source in tiers[0].classes:
            problems.warn(
                line, f"moveBack is from {quote(source.name)}, but no tier is better, so nothing moves."
            )
    for workload in policy.workloads:
        first = workload.tiers[0].classes
        if named := next((each for each in first if each in sources), None):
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
