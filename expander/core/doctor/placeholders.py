"""Whether a placeholder's pod would be admitted, and could run."""

from collections.abc import Iterator

from expander.core.doctor.facts import Facts
from expander.core.doctor.findings import Finding, error, ok, warning
from expander.core.doctor.unknown import Unknown, known
from expander.core.model.marks import PLACEHOLDER_RESOURCES
from expander.core.syntax.json_values import Json
from expander.core.syntax.quantities import parse_quantity
from expander.core.syntax.text import quote, some_of


def can_run(facts: Facts) -> Iterator[Finding]:
    ours = known(facts.ours)
    if not ours.is_on("--placeholders"):
        yield ok("Placeholders are off.")
        return
    shared = known(facts.names).namespace
    namespace = ours.value("--placeholder-namespace") or shared
    if namespace == shared:
        yield warning(
            f"We may make Jobs in {shared}, and so run pods under any service account there.",
            "Leave placeholders.namespace empty in our chart, and they get a namespace of their own.",
        )
    refusals = [
        error(
            f"The LimitRange {quote(each['metadata']['name'])} refuses every placeholder: {objection}.",
            "Change that LimitRange. A placeholder asks for next to nothing, so that it takes no room from real pods.",
        )
        for each in known(facts.limit_ranges)
        for objection in _objections(each)
    ]
    yield from refusals or [ok("No LimitRange refuses a placeholder.")]
    for name in known(facts.missing_pull_secrets):
        yield warning(
            f"Namespace {namespace} lacks the Secret {quote(name)}, so a placeholder's image may not be pulled.",
            "Copy it there.",
        )
    by_platform: dict[str, list[str]] = {}
    for group, node in sorted((known(facts.nodes) or {}).items()):
        if arch := node.labels.get("kubernetes.io/arch"):
            by_platform.setdefault(f"{node.labels.get('kubernetes.io/os', 'linux')}/{arch}", []).append(group)
    if len(by_platform) > 1:
        image = ours.value("--placeholder-image")
        platforms = "; ".join(f"{platform}: {some_of(groups, 2)}" for platform, groups in by_platform.items())
        linux = ",".join(sorted(each for each in by_platform if each.startswith("linux/")))
        raise Unknown(
            f"The groups have several platforms ({platforms}). Whether {image} runs on all cannot be seen from here.",
            f"`make image` builds for one, unless you add PLATFORMS={linux}."
            " Or set placeholders.image in our chart to an image that runs on all.",
        )


def _objections(limit_range: Json) -> Iterator[str]:
    for limit in limit_range["spec"].get("limits") or ():
        if limit["type"] not in ("Container", "Pod"):
            continue
        for name, asked in PLACEHOLDER_RESOURCES["requests"].items():
            cap = PLACEHOLDER_RESOURCES["limits"][name]
            least, most, ratio = (
                limit.get(key, {}).get(name) for key in ("min", "max", "maxLimitRequestRatio")
            )
            if least and parse_quantity(least) > parse_quantity(asked):
                yield f"it asks for {asked} of {name}, and the minimum is {least}"
            if most and parse_quantity(most) < parse_quantity(cap):
                yield f"its limit of {name} is {cap}, and the maximum is {most}"
            if ratio and parse_quantity(ratio) * parse_quantity(asked) < parse_quantity(cap):
                yield f"its limit of {name} is {cap}, which is too far above its request of {asked}"
