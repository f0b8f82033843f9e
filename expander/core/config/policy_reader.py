"""The `policy` key."""

from collections.abc import Collection
from decimal import Decimal
from functools import partial

from expander.core.config.class_reader import ClassReader
from expander.core.config.failover_reader import with_failover
from expander.core.config.fields import Fields
from expander.core.config.move_back_reader import read_move_back, warn_of_move_back
from expander.core.config.price_list import read_prices
from expander.core.config.workload_reader import read_workloads
from expander.core.config.yaml_mistakes import Parsed, read_document
from expander.core.model.request import Resources
from expander.core.policy.classes import GroupClass
from expander.core.policy.ladder import NODES, Tier
from expander.core.policy.policy import Policy
from expander.core.syntax import limits
from expander.core.syntax.patterns import PatternCompiler
from expander.core.syntax.problems import Problems
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.text import quote, suggest
from expander.core.syntax.yaml_tree import Map, Scalar, Tree, is_null

POLICY_KEYS = (
    "version",
    "classes",
    "never",
    "tiers",
    "workloads",
    "failover",
    "moveBack",
    "tieBreakers",
    "prices",
)
TIER_KEYS = ("use", "split", "upTo")
_RESOURCES = ("cpu", "memory", "nvidia.com/gpu", "ephemeral-storage", "pods", NODES)


def read_policy(
    text: str | Parsed,
    priorities: tuple[Tier, ...],
    tie_breakers: Collection[str],
    compiler: PatternCompiler,
    problems: Problems,
) -> Policy:
    tree = read_document(text, problems)
    fields = Fields(problems)
    if tree is None or is_null(tree):
        problems.warn(
            1, 'the policy is empty, so it is ignored. Start it with "version: 1", or remove the key.'
        )
        return Policy(priorities=priorities)
    top = fields.record(tree, "the policy", POLICY_KEYS)
    fields.version(top.get("version"))
    if "version" not in top and isinstance(tree, Map):
        problems.error(tree.line, 'the policy has no version. Add the line "version: 1".')

    classes = ClassReader(top.get("classes"), (tier.classes[0] for tier in priorities), fields, compiler)
    tier = partial(_tier, fields=fields, classes=classes)
    names = [fields.one_of(it, "tie-breaker", tie_breakers) for it in fields.items(top.get("tieBreakers"))]
    policy = Policy(
        priorities=priorities,
        classes=classes.classes,
        never=_never(top.get("never"), fields, classes),
        tiers=tuple(map(tier, fields.items(top.get("tiers")))),
        workloads=read_workloads(top.get("workloads"), fields, tier),
        tie_breakers=tuple(filter(None, names)),
        tie_breakers_line=top["tieBreakers"].line if "tieBreakers" in top else None,
        prices=read_prices(top.get("prices"), fields, classes),
        move_back=read_move_back(top["moveBack"], fields, classes) if "moveBack" in top else None,
    )
    if "failover" in top:
        policy = with_failover(policy, top["failover"], fields, classes)
    warn_of_move_back(policy, problems)
    rules = len(priorities) + len(policy.tiers) + len(policy.classes) + compiler.count
    if len(policy.turns) * rules > limits.LADDER_RULES:
        problems.error(
            top["workloads"].line,
            f"{len(policy.turns):,} workloads times {rules:,} tiers, classes and patterns exceed the limit"
            f" of {limits.LADDER_RULES:,}. Join workloads that have the same tiers.",
        )
    return policy


def _never(tree: Tree | None, fields: Fields, classes: ClassReader) -> tuple[GroupClass, ...]:
    never = classes.referred_to(fields.items(tree))
    for each in filter(_holds_every_group, never):
        if tree and not fields.problems.has_errors:
            message = f"never names {quote(each.name)}, which holds every group, so the cluster cannot grow."
            fields.problems.warn(tree.line, message)
    return never


def _tier(tree: Tree, fields: Fields, classes: ClassReader) -> Tier:
    if isinstance(tree, Scalar):
        return Tier(classes.referred_to([tree]))
    tier = fields.record(tree, "a tier", TIER_KEYS)
    up_to = _up_to(tier.get("upTo"), fields)
    if isinstance(tree, Map) and ("use" in tier) == ("split" in tier):
        fields.problems.error(tree.line, 'a tier needs exactly one of "use" and "split".')
    if "split" not in tier:
        return Tier(classes.referred_to(fields.some_items(tier.get("use"), "use")), up_to)

    shares = fields.entries(tier["split"], "split", "a map from class to weight")
    weights = {name: fields.number(it, f"the weight of {quote(name)}") for name, (_, it) in shares.items()}
    if isinstance(tier["split"], Map) and all(weight == 0 for weight in weights.values()):
        fields.problems.error(tier["split"].line, "split needs a class with a weight above 0.")
    used = classes.referred_to(key for key, _ in shares.values())
    return Tier(used, up_to, {name: float(weight or 0) for name, weight in weights.items()})


def _up_to(tree: Tree | None, fields: Fields) -> Resources | None:
    if not (isinstance(tree, Map) and tree.pairs):
        nodes = fields.whole_number(tree, "upTo", least=0, or_else="resources such as {cpu: 64}")
        return None if nodes is None else {NODES: Decimal(nodes)}
    amounts = {}
    for name, (key, value) in fields.entries(tree, "upTo").items():
        what = f"{quote(name)} in upTo"
        if name not in _RESOURCES and "/" not in name and not name.startswith("hugepages-"):
            fields.problems.error(key.line, f"{what} is no resource of a node. {suggest(name, _RESOURCES)}")
        elif (
            most := fields.parsed(value, what, "a quantity such as 64 or 256Gi", parse_quantity)
        ) is not None:
            amounts[name] = most
            if most < 0 or (name in ("memory", "ephemeral-storage") and 0 < most < 2**20):
                fields.wrong(value, what, "0 or more" if most < 0 else "written with a unit, as in 256Gi")
    return amounts


def _holds_every_group(group_class: GroupClass) -> bool:
    return any(
        not (rule.labels or rule.capacity_type or rule.excepted)
        and (rule.patterns is None or any(pattern.matches_everything for pattern in rule.patterns.values()))
        for rule in group_class.rules
    )
