"""The nodes that `moveBack` is from: which of them are meant to stay, and how many could go now."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from math import ceil, inf
from typing import NamedTuple

from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.memory.look import Look
from expander.core.survey.objects import ClusterNode
from expander.core.syntax.text import quote, some_of


class Source(NamedTuple):
    rank: float
    """Any group of a better rank may take its pods."""
    nodes: int
    """Those that are not meant to stay, without the ones that are still to come."""
    candidates: int
    meant_to_stay: int


class Sources(dict[str, Source]):
    """By group. A group that no tier is better than has no nodes to move."""

    @property
    def nodes(self) -> int:
        return sum(each.nodes for each in self.values())

    @property
    def candidates(self) -> int:
        return sum(each.candidates for each in self.values())

    def by_better_groups(self, tiers: Tiers) -> dict[tuple[str, ...], list[str]]:
        """Those with nodes to move, by the groups in which the policy would rather have their pods, best first."""
        alike: dict[tuple[float, str | None], list[str]] = {}
        for group, each in self.items():
            if each.nodes:
                alike.setdefault((each.rank, tiers.class_of(group)), []).append(group)
        by_better: dict[tuple[str, ...], list[str]] = {}
        for (rank, name), groups in alike.items():
            above = (g for its_rank, its in tiers.groups_by_rank.items() if its_rank < rank for g in its)
            better = tuple(g for g in above if tiers.class_of(g) != name and g in (tiers.status or {}))
            by_better.setdefault(better, []).extend(groups)
        return by_better

    def better_groups(self, tiers: Tiers) -> list[str]:
        """Those that are better than any with nodes to move."""
        return [group for groups in self.by_better_groups(tiers) for group in groups]


def sources_of(view: View) -> Sources:
    """Empty without `moveBack` or a status."""
    return _sources(view.top, tuple(dict.fromkeys(view.ladders.values()))) if view.status else Sources()


def nodes_of_from(view: View, look: Look) -> Iterator[ClusterNode]:
    return (node for group in sources_of(view) for node in look.by_group.get(group, ()))


def last_growth(view: View, groups: Iterable[str]) -> tuple[float, str]:
    """When one of them last got an order, and which."""

    def grew_at(group: str) -> float:
        past = view.memory.past(group)
        if past.progress.orders:
            return past.progress.orders[-1].placed
        return past.last_delivery - view.timing(group).boot if past.last_delivery else -inf

    return max(((grew_at(group), group) for group in groups), default=(-inf, ""))


def name_of_from(view: View) -> str:
    settings = view.ranking.policy.move_back
    classes = settings.sources if settings else ()
    return some_of(
        [f"priority-{each.name}" if each.key == "priorities" else each.name for each in classes], 3
    )


def listed(groups: Sequence[str]) -> str:
    return some_of([quote(group) for group in groups], 2)


@lru_cache(1)  # each rule asks, and the tiers stay the same objects until the next status
def _sources(top: Tiers, ladders: tuple[Tiers, ...]) -> Sources:
    status, groups = top.status or {}, _from_groups(top)
    present = {group: min(status[group].target, status[group].ready) for group in groups}
    surplus = {group: max(0, nodes - status[group].min_size) for group, nodes in present.items()}
    for tiers in ladders:
        for name, nodes in _meant_to_stay(tiers, present, with_splits=tiers is top).items():
            members = [group for group in tiers.members[name] if group in present]
            above = max(0, sum(map(present.__getitem__, members)) - nodes)
            for group in sorted(members, key=lambda each: (-status[each].candidates, -surplus[each], each)):
                surplus[group] = min(surplus[group], above)
                above -= surplus[group]

    def source(group: str) -> Source:
        rank, tier = top.rank(group), top.ladder.tier_at(top.rank(group))
        # What is above `upTo` is in no tier, and what is above a split's share is just below its tier.
        its_rank = inf if top.over_cap(group) else rank + 0.5 if tier and tier.split else rank
        nodes = surplus[group] if its_rank > min(top.groups_by_rank, default=0) else 0
        return Source(its_rank, nodes, min(nodes, status[group].candidates), present[group] - nodes)

    return Sources({group: source(group) for group in groups})


def _from_groups(tiers: Tiers) -> list[str]:
    """A class that is a tier holds only the groups that no better tier has taken, or has taken up to a limit."""
    settings = tiers.ranking.policy.move_back
    names = {each.name for each in settings.sources} if settings else set()
    untiered = names - {each.name for each in tiers.ladder.classes}
    return [
        group
        for group in (tiers.status or () if names else ())
        if tiers.class_of(group) in names
        or any(
            tiers.ranking.is_in_class(group, name) for name in (names if tiers.over_cap(group) else untiered)
        )
    ]


def _meant_to_stay(tiers: Tiers, sources: Mapping[str, int], *, with_splits: bool) -> dict[str, int]:
    """By class: what fills an `upTo` above the first tier that pods could move to, and its share of that tier."""
    if not (tiers.shares or with_splits):
        return {}
    others = (rank for rank, groups in tiers.groups_by_rank.items() if any(g not in sources for g in groups))
    goal = next(others, len(tiers.ladder.tiers))
    staying: dict[str, float] = {}
    for share, tier in zip(tiers.shares[:goal], tiers.ladder.tiers, strict=False):
        for name, nodes in share.nodes.items() if tier.up_to else ():
            staying[name] = staying.get(name, 0) + ceil(nodes)
    if with_splits and (split := getattr(tiers.ladder.tier_at(goal), "split", None)):
        total = sum(tiers.nodes_in(goal, name) for name in split)
        for name, weight in split.items():
            staying[name] = staying.get(name, 0) + total * weight / sum(split.values())
    return {name: ceil(round(nodes, 6)) for name, nodes in staying.items() if name in tiers.members}
