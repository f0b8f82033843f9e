"""The `failover` key."""

from dataclasses import replace

from expander.core.config.class_reader import ClassReader
from expander.core.config.fields import Fields
from expander.core.policy.policy import DEFAULT_BOOT_TIME, DEFAULT_PROVISION_TIMEOUT, Failover, Policy
from expander.core.syntax.durations import format_duration
from expander.core.syntax.text import quote
from expander.core.syntax.yaml_tree import Map, Tree, text_at

_ONLY_WITH_AUTO = ("bootTime", "bootTimes", "provisionTimeout")
_NOT_WITH_AUTO = ("for", "groups", "after")
FAILOVER_KEYS = ("auto", *_ONLY_WITH_AUTO, *_NOT_WITH_AUTO)


def with_failover(policy: Policy, tree: Tree, fields: Fields, classes: ClassReader) -> Policy:
    if text_at(tree) == "auto":
        return replace(policy, failover=Failover(boot_time=DEFAULT_BOOT_TIME))
    if not isinstance(tree, Map):
        fields.wrong(tree, "failover", '"auto" or a map (leave it out for off)')
        return replace(policy, failover=Failover())
    written = fields.record(tree, "failover", FAILOVER_KEYS)
    if fields.true_or_false(written.get("auto"), "auto"):
        return _with_auto(policy, written, fields, classes)
    for key in filter(written.__contains__, _ONLY_WITH_AUTO):
        fields.problems.error(written[key].line, f'{key} needs "auto: true" beside it.')
    groups = fields.whole_number(written.get("groups"), "groups", least=1)
    default = Failover()
    hold = fields.duration(written.get("for"), "for") or default.hold
    after = fields.duration(written.get("after"), "after")
    return replace(policy, failover=Failover(hold, groups or default.groups, after))


def _with_auto(policy: Policy, written: dict[str, Tree], fields: Fields, classes: ClassReader) -> Policy:
    for key in filter(written.__contains__, _NOT_WITH_AUTO):
        fields.problems.error(
            written[key].line,
            f"{quote(key)} does not go with auto, which times holds itself. Remove one of them.",
        )
    timeout = (
        fields.duration(written.get("provisionTimeout"), "provisionTimeout") or DEFAULT_PROVISION_TIMEOUT
    )

    def boot_time(tree: Tree | None, what: str) -> float:
        seconds = fields.duration(tree, what) or DEFAULT_BOOT_TIME
        line = tree or written.get("provisionTimeout")
        if line and 1.5 * seconds >= timeout:
            fields.problems.warn(
                line.line,
                f"with {what} at {format_duration(seconds)}, no order is overdue before the autoscaler gives up"
                f" after {format_duration(timeout)}. Set provisionTimeout to its --max-node-provision-time.",
            )
        return seconds

    by_class = fields.entries(written.get("bootTimes"), "bootTimes", "a map from class to duration")
    boot_times = tuple(
        (group_class, boot_time(value, f"the boot time of {quote(name)}"))
        for name, (key, value) in by_class.items()
        for group_class in classes.referred_to([key])
    )
    failover = Failover(boot_time=boot_time(written.get("bootTime"), "bootTime"))
    return replace(policy, failover=failover, provision_timeout=timeout, boot_times=boot_times)
