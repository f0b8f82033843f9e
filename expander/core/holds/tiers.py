"""One ladder as the view shows it: which groups are in each tier, and what keeps them from growing."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from math import ceil

from expander.core.cluster.status import GroupStatus
from expander.core.holds.class_state import OPEN_CLASS, Standing
from expander.core.holds.hold import Hold
from expander.core.holds.shares import Share, shares_of
from expander.core.model.decision import Placement
from expander.core.policy.ladder import NODES, Ladder
from expander.core.policy.ranking import Ranking
from expander.core.policy.roster import Roster, by_rank
from expander.core.syntax.quantities import amount_text
from expander.core.syntax.text import some_of


class Tiers:
    def __init__(
        self,
        ladder: Ladder,
        ranking: Ranking,
        roster: Roster,
        status: Mapping[str, GroupStatus] | None,
        own_hold: Callable[[str], Hold | None],
        standing_of: Callable[[str, tuple[str, ...]], Standing] | None,
        now: float,
    ) -> None:
        self.ladder, self.ranking, self.status = ladder, ranking, status
        self.position = ranking.positions[ladder]
        self._roster, self._own_hold = roster, own_hold
        self.standings: Mapping[str, Standing] = (
            {name: standing_of(name, members).at(now) for name, members in self.members.items()}
            if standing_of
            else {}
        )
        self.class_holds: Mapping[str, Hold] = {
            name: hold for name, standing in self.standings.items() if (hold := standing.hold_at(now))
        }

    def rank(self, group: str) -> int:
        """Of the tier in which its next node counts."""
        rank = self._ranks.get(group)
        rank = self.position(group).rank if rank is None else rank
        return self._later_ranks.get(self.class_of(group), rank) if self._later_ranks else rank

    @cached_property
    def _ranks(self) -> Mapping[str, int]:
        return self._roster.ranks(self.ladder)

    @cached_property
    def _later_ranks(self) -> Mapping[str | None, int]:
        """Of the classes that have filled their first tier, and come again."""
        return {
            each.name: next((rank for rank in ranks if not self.shares[rank].full_of), ranks[-1])
            for each, ranks in (self.ladder.ranks_of.items() if self.shares else ())
            if ranks[1:] and self.shares[ranks[0]].full_of
        }

    @cached_property
    def shares(self) -> Sequence[Share]:
        """By rank. Empty unless there is an `upTo`, and a status to compare it with."""
        if self.status is None or not self.ladder.has_limits:
            return ()
        return shares_of(self.ladder, self.members, self.status, self.ranking.nodes)

    def nodes_in(self, rank: int, class_name: str) -> int:
        """The class's target, less what its earlier tiers hold."""
        earlier = sum(share.nodes.get(class_name, 0) for share in self.shares[:rank])
        return self.targets_by_class[class_name] - ceil(earlier)

    def class_of(self, group: str) -> str | None:
        group_class = self.position(group).group_class
        return group_class.name if group_class else None

    def placement(self, group: str) -> Placement:
        _, group_class, verdict, unknown = self.position(group)
        doubt = f"; unknown without its labels: {some_of(unknown)}" if unknown else ""
        if group_class is None or verdict is None:
            return Placement(None, "nothing matches" + doubt)
        if group_class.name in self._later_ranks:
            doubt += f"; upTo is reached, so its next node counts in {self.ladder.tiers[self.rank(group)]}"
        return Placement(group_class.name, verdict.because + doubt, verdict.line, group_class.key)

    @property
    def members(self) -> Mapping[str, tuple[str, ...]]:
        """By class."""
        return self._roster.members(self.ladder)

    @cached_property
    def groups_by_rank(self) -> Mapping[int, Sequence[str]]:
        """Best first, and only the tiers that have groups."""
        return (
            by_rank(self._roster.groups, self.rank)
            if self._later_ranks
            else self._roster.by_rank(self.ladder)
        )

    @cached_property
    def targets_by_class(self) -> Counter[str | None]:
        targets: Counter[str | None] = Counter()
        for group, status in (self.status or {}).items():
            targets[self.class_of(group)] += status.target
        return targets

    @cached_property
    def best_rank(self) -> int:
        """Where the policy wants new nodes: the first tier that has groups and is below its `upTo`."""
        return next((rank for rank, groups in self.groups_by_rank.items() if not self.over_cap(groups[0])), 0)

    @property
    def best_groups(self) -> Sequence[str]:
        return self.groups_by_rank.get(self.best_rank, ())

    @cached_property
    def open_rank(self) -> int | None:
        """The first tier with a group that can grow and is not held."""
        ranks = (rank for rank, groups in self.groups_by_rank.items() if not self.over_cap(groups[0]))
        return next((rank for rank in ranks if any(map(self.is_open, self.groups_by_rank[rank]))), None)

    def is_open(self, group: str) -> bool:
        """A group that has left the status is remembered for its failures, but cannot grow."""
        is_listed = self.status is None or group in self.status
        return is_listed and not (self.hold_on(group) or self.obstacle(group))

    @cached_property
    def best_rank_in_trouble(self) -> int | None:
        """The first tier below its `upTo` with a group that is held, failing or at its maximum."""
        for rank, groups in self.groups_by_rank.items():
            if not self.over_cap(groups[0]) and any(self.hold_on(g) or self.obstacle(g) for g in groups):
                return rank
        return None

    def target_of(self, groups: Iterable[str]) -> int:
        status = self.status or {}
        return sum(status[group].target for group in groups if group in status)

    def hold_on(self, group: str) -> Hold | None:
        """The group's own hold, else its class's."""
        if hold := self._own_hold(group):
            return hold
        return self.class_holds.get(self.class_of(group) or "") if self.class_holds else None

    def standing(self, group: str) -> Standing:
        """Of the group's class."""
        return self.standings.get(self.class_of(group) or "", OPEN_CLASS)

    def obstacle(self, group: str) -> str | None:
        """Why the autoscaler does not offer the group, if its status says."""
        status = (self.status or {}).get(group)
        if status is None:
            return None
        return status.failure or (
            f"at its maximum of {status.max_size}" if status.target >= status.max_size > 0 else None
        )

    def over_cap(self, group: str) -> str | None:
        """Why the group's tier is passed over, if it is."""
        rank = self.rank(group)
        if rank >= len(self.shares) or not (resource := self.shares[rank].full_of):
            return None
        tier = self.ladder.tiers[rank]
        reached, most = self.shares[rank].reached[resource], (tier.up_to or {})[resource]
        unit = resource if resource == NODES else f"of {resource}"
        return f"{tier} already targets {amount_text(reached)} {unit}, and upTo is {amount_text(most)}"
