"""The tiers of a view with their groups, as JSON, whole or in part."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from expander.core.config.revision import Validation
from expander.core.decide.by_tier import held_in_listed_tiers, last_resort
from expander.core.formats.reply import located
from expander.core.holds.tiers import Tiers
from expander.core.holds.view import View
from expander.core.model.decision import Shortlist
from expander.core.model.request import Request, group_ids
from expander.core.policy import roster
from expander.core.policy.ladder import NODES, Ladder
from expander.core.policy.policy import Workload
from expander.core.syntax.quantities import amount_text
from expander.transport.http.holds import hold_json, some_groups
from expander.transport.http.reply_types import (
    ClassJson,
    GroupJson,
    GroupsJson,
    LadderJson,
    NextJson,
    TierJson,
)

ByRank = Mapping[int, Sequence[str]]


class Extract(NamedTuple):
    """The part of the status that a reader has asked for."""

    limit: int | None = None
    words: tuple[str, ...] = ()
    """In lower case. A group's id must contain them all."""
    workloads: frozenset[str] | None = None
    """Whose tiers are listed, beside the default ones. None is everyone's."""


class Ladders:
    def __init__(
        self, view: View, validation: Validation | None, groups: Sequence[str], extract: Extract
    ) -> None:
        self._view, self._validation, self._groups, self._extract = view, validation, groups, extract
        self._allowed = [group for group in groups if not view.ranking.barred(group)]
        # The page shortens an id to ZONE/NAME or to its start, and that must find it too.
        parts = [part for word in extract.words for part in word.removesuffix("…").split("/")]
        self._found = {group for group in groups if all(part in group.lower() for part in parts)}
        offered = [group for group in self._allowed if not view.top.obstacle(group)]
        self._offer = Shortlist(Request.of_groups(offered).options)
        self._free = {group for group in offered if not view.own_hold(group)}
        ranking = view.ranking
        self._unlabelled = [
            group for group in self._allowed if group not in ranking.nodes and ranking.policy.reads_labels
        ]

    def groups_json(self) -> GroupsJson:
        barred = [group for group in self._groups if self._view.ranking.barred(group)]
        never, count = self._list(barred, self._view.top)
        memory = self._view.memory
        return {
            "groupCount": len(self._groups),
            "foundCount": len(self._found),
            "sizesAsOf": memory.written_at if memory.status and self._view.status is None else None,
            "never": never,
            "neverCount": count,
        }

    def each_json(self) -> Iterator[LadderJson]:
        """One at a time, since all of them together can be very large."""
        return map(self._ladder_json, self._view.ladders if self._view.policy else ())

    def _ladder_json(self, workload: Workload | None) -> LadderJson:
        view, wanted = self._view, self._extract.workloads
        tiers = view.ladders[workload]
        waits = bool(workload and workload.waits)
        # If the view knows of no cluster, the groups are those that calls have offered.
        by_rank = tiers.groups_by_rank if view.memory.status else roster.by_rank(self._allowed, tiers.rank)
        upcoming = self._next_json(tiers, by_rank, waits)
        is_listed = workload is None or wanted is None or workload.name in wanted
        listed, tier_count = self._tiers_json(tiers, by_rank, upcoming) if is_listed else ([], 0)
        others, other_count = self._list(by_rank.get(len(tiers.ladder.tiers), ()) if is_listed else (), tiers)
        return {
            "workload": workload.name if workload else None,
            "waits": waits,
            "next": upcoming,
            "tiers": listed,
            "tierCount": tier_count,
            "otherGroups": others,
            "otherGroupCount": other_count,
            "groupsLackingLabels": sum(
                bool(tiers.position(group).unknown) for group in self._unlabelled if is_listed
            ),
        }

    def _next_json(self, tiers: Tiers, by_rank: ByRank, waits: bool) -> NextJson | None:
        def going_to(groups: Sequence[str], *, is_last_resort: bool) -> NextJson:
            tier = tiers.ladder.tier_at(tiers.rank(groups[0]))
            return {**some_groups(groups), "tier": str(tier) if tier else None, "lastResort": is_last_resort}

        free = self._free.difference(*(tiers.members[name] for name in tiers.class_holds))
        for rank, groups in by_rank.items():
            if (waits and not tiers.ladder.tier_at(rank)) or tiers.over_cap(groups[0]):
                continue
            if can_grow := list(filter(free.__contains__, groups)):
                return going_to(can_grow, is_last_resort=False)
        offer = self._offer
        chosen = last_resort(held_in_listed_tiers(offer, tiers) if waits else offer, tiers, self._view)
        return going_to(group_ids(chosen.options), is_last_resort=True) if chosen else None

    def _tiers_json(
        self, tiers: Tiers, by_rank: ByRank, upcoming: NextJson | None
    ) -> tuple[list[TierJson], int]:
        limit = self._extract.limit
        ranks = list(range(len(tiers.ladder.tiers))) if limit is None else _distinct_ranks(tiers.ladder)
        found = [
            (position, rank)
            for position, rank in enumerate(ranks, start=1)
            if not self._extract.words or not self._found.isdisjoint(by_rank.get(rank, ()))
        ]
        chosen = tiers.rank(upcoming["ids"][0]) if upcoming else None
        listed = [
            self._tier_json(tiers, rank, position, by_rank.get(rank, ()))
            for index, (position, rank) in enumerate(found)
            if limit is None or index < limit or rank == chosen
        ]
        return listed, len(found)

    def _tier_json(self, tiers: Tiers, rank: int, position: int, members: Sequence[str]) -> TierJson:
        tier = tiers.ladder.tiers[rank]
        limits = tier.up_to or {}
        classes: list[ClassJson] = [
            {
                "name": each.name,
                "weight": tier.split[each.name] if tier.split else None,
                "target": None if tiers.status is None else tiers.nodes_in(rank, each.name),
                "hold": hold_json(hold, self._view) if (hold := tiers.class_holds.get(each.name)) else None,
            }
            for each in tier.classes
        ]
        groups, count = self._list(members, tiers)
        return {
            "name": str(tier),
            "position": position,
            "upTo": int(limits[NODES]) if NODES in limits else None,
            "upToResources": {name: amount_text(most) for name, most in limits.items() if name != NODES},
            "full": bool(tiers.shares and tiers.shares[rank].full_of),
            "classes": classes,
            "groups": groups,
            "groupCount": count,
        }

    def _list(self, groups: Sequence[str], tiers: Tiers) -> tuple[list[GroupJson], int]:
        found, limit = [group for group in groups if group in self._found], self._extract.limit
        shown = found if limit is None else sorted(found, key=self._urgency, reverse=True)[:limit]
        return [self._group_json(group, tiers) for group in shown], len(found)

    def _urgency(self, group: str) -> int:
        status = (self._view.status or {}).get(group)
        if self._view.own_hold(group) or (status and status.failure):
            return 2
        return int(bool(status and status.is_growing))

    def _group_json(self, group: str, tiers: Tiers) -> GroupJson:
        view = self._view
        status, hold = (view.status or {}).get(group), view.own_hold(group)
        return GroupJson(
            *astuple(located(view.ranking.barred(group) or tiers.placement(group), self._validation)),
            id=group,
            target=status.target if status else None,
            max_size=status.max_size if status else None,
            scale_up=status.scale_up if status else None,
            failure=status.failure if status else None,
            hold=hold_json(hold, view) if hold else None,
            boot_seconds=view.timing(group).learned,
        )


def _distinct_ranks(ladder: Ladder) -> list[int]:
    """A workload's tiers are followed by the default ones, which may name the same classes again."""
    return sorted(set[int]().union(*ladder.ranks_of.values()))
