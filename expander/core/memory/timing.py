"""Every duration of failover and placeholders, with its reason. All are in seconds."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from statistics import median_low

from expander.core.cluster.signs import Sign
from expander.core.memory.history import Boot
from expander.core.policy.policy import DEFAULT_PROVISION_TIMEOUT
from expander.core.policy.ranking import Ranking

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

STALE_AFTER = 5 * MINUTE  # the autoscaler writes its status in every loop, and a loop can take minutes
FORGET_AFTER = 7 * DAY  # a failure still explains last week's bill
STILL_DELIVERING = 5 * MINUTE  # a group that gained a node this recently may lose one and not have failed
SAME_MOMENT = 1.0  # replicas read one status a little apart
LONGEST_LAG = MINUTE  # of our status behind the one that another replica has shared
CLOCKS_DIFFER_BY = 5 * MINUTE  # anything that is dated further ahead is a mistake
LONGEST_HOLD = 30 * DAY  # a hold that was forgotten must end some day
HOLD_IS_KEPT_FOR = DAY  # after its end, so that a replica that missed the release cannot bring it back
READ_TEMPLATES_EVERY = MINUTE  # decoding every node takes time, and labels seldom change
PRICES_ARE_OLD_AFTER = 2 * DAY  # a daily fetch may fail once
BALANCING_IS_ASSUMED_FOR = DAY  # after it last showed; we cannot see the flag being turned off
REPORT_DAYS = 90
LONGEST_UNSAVED = HOUR + 10 * MINUTE  # a quiet cluster writes its state once an hour
LONGEST_FIXED_HOLD = 8  # times `for`; without a limit, a long outage would keep spot out for days after it

# The brake rests on the autoscaler's defaults, and not on the policy, so that no setting can loosen it.
UNUSED_NODE_GOES_IN = 15 * MINUTE  # ten minutes of being unneeded, and five until scale-down looks again
UNUSED_NODE_LIVES = 20 * MINUTE  # with its boot
PURCHASE_IS_KEPT_FOR = HOUR  # once settled: scale-down may still pack its nodes
LOOK_IS_GOOD_FOR = 2 * MINUTE  # nothing is bought on nodes and pods that were read earlier

MOST_BOOTS = 10
_RECENT_BOOTS = 5
_BOOTS_TO_TRUST = 3

# A silent failure costs a pod 15 minutes and a reported one costs one, so the first is held longer.
# A hold that follows another is twice as long.
BOOT_TIMES_HELD = {
    (sign, again): (7.5 if sign in (Sign.SILENT, Sign.OVERDUE) else 2.5) * (2 if again else 1)
    for sign in Sign
    for again in (False, True)
}


class Timing:
    """Of one group. All follow from its boot time and the autoscaler's timeout."""

    def __init__(
        self, expected: float, boots: Sequence[Boot], timeout: float = DEFAULT_PROVISION_TIMEOUT
    ) -> None:
        self.expected_boot = expected
        """The policy's `bootTime`, or its class's."""
        boots = _believed(boots, expected) if expected else boots
        self.learned = median_low(each.seconds for each in boots[-_RECENT_BOOTS:]) if boots else None
        """None until an order of the group has been filled."""
        self.boot = boot = self.learned or expected
        # An order that waited out an outage says nothing about booting.
        usual = [each.seconds for each in boots if each.seconds <= 2 * boot]
        self.patience = 1.5 * max(*usual, 0, expected / 2 if len(boots) >= _BOOTS_TO_TRUST else expected)
        """How long an order may take before it is overdue: half as long again as the slowest usual boot.

        Quick boots count for no less than half the expected time, since a needless hedge buys nodes.
        """

        self.after_last_sign = boot / 2
        """A hold outlasts the last sign of failure, so that it does not end between two statuses."""
        self.long_silence = max(self.patience, 0.8 * timeout)
        """An order this old holds its class, a little before the autoscaler's timeout."""

        self.same_order = boot / 2
        """Replicas may see one order this far apart. A call comes at most this long before its order."""
        self.call_after_order = boot / 20
        """A call can seem to follow its order, if two replicas' clocks differ."""
        self.oldest_to_hedge = max(timeout, self.patience + boot)
        """By then the autoscaler has asked about the order's pods again."""
        self.hedge_lasts = 1.5 * expected
        """A hedge waits only for the autoscaler to order."""
        self.trial_lasts = expected + self.patience
        """A probe or a round of moving back waits for the autoscaler to order, and for the cloud to deliver."""
        self.cover_until = 0.95 * timeout
        """The order's age, just before the autoscaler drops it, and would order for the cover."""
        self.probe_ahead = boot / 3
        """A probe's order must stand when the hold ends, since that is what keeps real pods away."""
        self.pod_is_due = expected / 2
        """A Job that has no pod by then will get none."""
        self.job_is_gone = expected / 6
        """Until then, another replica may have withdrawn a missing Job and be about to say why."""
        self.jobs_every = min(2, max(0.1, expected / 90))
        """How often our Jobs are listed, while there are any."""
        self.look_every = expected / 3
        """How often nodes and pods are read, while a round is open or a purchase is not settled."""
        self.pause = 7.5 * expected
        """After a try that led nowhere: as long as the hold after a silent failure."""
        self.pause_when_refused = 5 * expected
        """Only a person can mend a refusal."""


timing = lru_cache(2_048)(Timing)  # boots seldom change, and every status asks about every group


def timing_of(group: str, boots: Sequence[Boot], ranking: Ranking) -> Timing:
    return timing(ranking.boot_time(group), boots, ranking.policy.provision_timeout)


def cooldown(within: float) -> float:
    """What we take the autoscaler's --scale-down-delay-after-add for."""
    return within / 4


def _believed(boots: Sequence[Boot], expected: float) -> list[Boot]:
    """A very quick node was on its way before the order. A single very slow one has waited out an outage."""
    longest = inf if sum(each.seconds > 2 * expected for each in boots) > 1 else 2 * expected
    return [each for each in boots if expected / 6 <= each.seconds <= longest]
