"""What a tie-breaker may know beside its options."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from random import Random

from expander.core.cluster.node_cache import Nodes
from expander.core.cluster.reclaims import Pool
from expander.core.decide.call import Call
from expander.core.holds.tiers import Tiers
from expander.core.model.request import Node, Option

Score = float | Decimal | None


StepFunction = Callable[[list[Option], "Context"], Iterable[Option]]
"""A tie-breaker. The name is public."""


class NodesUnavailable(Exception):
    def __init__(self) -> None:
        super().__init__("the node cache is not available (it needs --watch-nodes, and its first sync)")


class Context:
    def __init__(self, call: Call, tiers: Tiers, winners: Sequence[Option], rng: Random) -> None:
        self._call, self._tiers, self._winners = call, tiers, winners
        self.rng = rng
        """Use this for any chance, so that a decision can be replayed."""
        self.reasons: dict[str, str] = {}
        """Why the running tie-breaker drops a group, by id. Optional; shown by `explain` and in the journal."""

    @property
    def nodes(self) -> Nodes:
        """The cluster's nodes. A tie-breaker that reads them stands aside while the cache is off or not synced."""
        if self._call.nodes is None:
            raise NodesUnavailable
        return self._call.nodes

    def node_of(self, group: str) -> Node | None:
        """What a node of any group looks like, offered or not."""
        return self._call.request.nodes.get(group)

    def remembered_node(self, group: str) -> Node | None:
        """As `node_of`, with what earlier calls have shown: the group's variants, and labels that its template lacks."""
        return self._tiers.ranking.nodes.get(group) or self.node_of(group)

    def target_size(self, group: str) -> int | None:
        """None without a current status for the group."""
        status = (self._tiers.status or {}).get(group)
        return status.target if status else None

    def tier_targets(self) -> Mapping[str, int] | None:
        """The target size of every group of the winning tier, offered or not. None without a current status."""
        tiers = self._tiers
        if tiers.status is None:
            return None
        ranks = {tiers.rank(option.node_group_id) for option in self._winners}
        return {group: status.target for group, status in tiers.status.items() if tiers.rank(group) in ranks}

    def hourly_price(self, group: str) -> Decimal | None:
        """From the first entry that matches: of the policy's `prices`, else of the live ones."""
        return self._tiers.ranking.hourly_price(group)

    def reclaimed(self) -> Mapping[Pool, int]:
        """How many nodes each pool lost in the last hour. Needs the node cache, as `nodes` does."""
        if self._call.reclaimed is None:
            raise NodesUnavailable
        return self._call.reclaimed

    def keep_lowest(
        self, options: Iterable[Option], score: Callable[[Option], Score], what: str
    ) -> list[Option]:
        """The options with the lowest score. Those scored None lose to any other; if all are, all are kept."""
        return self._keep(options, score, what, min, "above")

    def keep_highest(
        self, options: Iterable[Option], score: Callable[[Option], Score], what: str
    ) -> list[Option]:
        """As `keep_lowest`, for the highest score."""
        return self._keep(options, score, what, max, "below")

    def _keep(
        self,
        options: Iterable[Option],
        score: Callable[[Option], Score],
        what: str,
        best_of: Callable[[list[float | Decimal]], float | Decimal],
        worse: str,
    ) -> list[Option]:
        scores = {option: score(option) for option in options}
        known = [value for value in scores.values() if value is not None]
        if not known:
            return list(scores)
        best = best_of(known)
        for option, value in scores.items():
            if value is None:
                self.reasons[option.node_group_id] = f"its {what} is unknown"
            elif value != best:
                self.reasons[option.node_group_id] = f"{what} {float(value):.6g} is {worse} {float(best):.6g}"
        return [option for option, value in scores.items() if value == best]
