"""Drives the plan of placeholders as the service does, with a dictionary for the cluster's Jobs."""

from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.holds.changes import first_view
from expander.core.placeholders.kinds import ENDS_OF_EVERY_KIND, KINDS
from expander.core.placeholders.planning import Job
from expander.core.placeholders.steps import after_looking, after_making, plan
from tests.support import messages
from tests.support.deciding import MINUTE, Replica, group, request_of

SPOT = ("spot-a", "spot-b", "spot-c")
GROUPS = (*SPOT, "on-demand")
TIERS = "version: 1\nclasses: {spot: {name: spot}, on-demand: {name: on-demand}}\ntiers: [spot, on-demand]\n"
AUTO = TIERS + "failover: auto\n"
MOVE_BACK = AUTO + "moveBack: {from: [on-demand]}\n"
ZONE = "topology.kubernetes.io/zone"


def template(name, taints=(), cpu="4", **labels):
    node = messages.node(labels={"pool": name, ZONE: name[-1], **labels}, taints=taints, cpu=cpu)
    return messages.real_node(name, node)


class Planner(Replica):
    def __init__(self, policy=AUTO, groups=GROUPS, *, nodes=None, now=None):
        super().__init__(policy, groups=groups)
        if now is not None:
            self.now, self.view = now, first_view(self.policy, now)
        self.nodes = {name: template(name) for name in groups} | (nodes or {})
        self.jobs, self.selectors = {}, {}
        self.sees()
        self.is_shown(self.nodes)

    def is_called(self, request):
        call = Call(request_of({**request, "nodes": self.nodes}), self.now, with_placeholders=True)
        decided = answer(self.view, call)
        self.view = decided.view
        return decided.decision

    def orders(self, name, nodes=1, offered=None, **pod):
        """Real pods come, and the autoscaler grows this group."""
        pods = [messages.pod(f"web-{self.now}-{number}", **pod) for number in range(nodes)]
        counts = offered or dict.fromkeys(self.status, nodes)
        self.is_called(
            {"options": [{"nodeGroupId": g, "nodeCount": n, "pods": pods} for g, n in counts.items()]}
        )
        self.resizes(name, target=nodes)

    def has(self, name, nodes, **details):
        self.now += 1
        self.sees({name: group(target=nodes, ready=nodes, **details)})

    def plans(self):
        return plan(self.view.at(self.now), self.now, list(self.jobs.values()))

    def acts(self):
        """Until nothing is left to do. Returns what it made."""
        made = []
        while True:
            self.view = after_looking(self.view, list(self.jobs.values()), self.now)
            for each in self.view.memory.placeholders:
                assert each.result in (None, *KINDS[each.kind].results, *ENDS_OF_EVERY_KIND)
            planned = self.plans()
            for placeholder in planned.withdraw:
                del self.jobs[placeholder.name]
            for placeholder, selector in planned.make:
                self.jobs[placeholder.name] = Job(placeholder, placeholder.pods)
                self.selectors[placeholder.name] = selector
                self.view = after_making(self.view, [placeholder], self.now)
                made.append((placeholder.name, placeholder.group, placeholder.pods))
            if not (planned.make or planned.withdraw):
                return made

    def acts_for(self, minutes):
        made = []
        for _ in range(minutes):
            self.waits(1)
            made += self.acts()
        return made

    def minutes_until_it_makes(self, prefix, most=3000):
        start = self.now
        while not any(name.startswith(prefix) for name, _, _ in self.acts_for(1)):
            assert self.now - start < most * MINUTE, f"no {prefix} was made"
        return round((self.now - start) / MINUTE)

    def binds(self, name, *nodes):
        self.jobs[name] = self.jobs[name]._replace(nodes=nodes)

    def delivers(self, name):
        """The autoscaler orders the placeholder's nodes, and they come."""
        placeholder = self.jobs[name].placeholder
        self.resizes(placeholder.group, target=placeholder.pods)
        self.waits(2)
        self.resizes(placeholder.group, ready=placeholder.pods)
        self.binds(name, *(f"{name}-node-{number}" for number in range(placeholder.pods)))

    def gets_room(self, *, is_new=True):
        """Takes the open orders to their keeps, and returns those. Room that is not new was still there."""
        for name, job in list(self.jobs.items()):
            if job.placeholder.kind == "move-back" and is_new:
                self.delivers(name)
            elif job.placeholder.kind == "move-back":
                self.binds(name, *(f"{name}-node-{number}" for number in range(job.pods)))
        keeps = [name for name, _, _ in self.acts()]
        for keep in keeps:
            self.binds(keep, *self.record(keep).nodes)
        return keeps

    def record(self, name):
        return next(each for each in self.view.memory.placeholders if each.name == name)

    def result(self, name):
        return self.record(name).result
