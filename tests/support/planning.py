"""Drives the plan of placeholders as the service does, with the cluster's Jobs, nodes and pods in memory."""

from types import SimpleNamespace

from expander.core.decide.answer import answer
from expander.core.decide.call import Call
from expander.core.formats.situation import situation_json
from expander.core.formats.state import read_state, state_data
from expander.core.holds.changes import after_merge, first_view
from expander.core.memory.sharing import shareable
from expander.core.memory.state import State
from expander.core.placeholders.planning import Job
from expander.core.plan.kinds import ENDS_OF_EVERY_KIND, KINDS
from expander.core.plan.looks import look_at
from expander.core.plan.steps import after_jobs, after_making, plan
from tests.support import messages
from tests.support.deciding import MINUTE, Replica, group, request_of
from tests.support.nodes import CANDIDATE, Nodes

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
        self.jobs, self.selectors, self.cluster = {}, {}, Nodes()
        self.sees()
        self.is_shown(self.nodes)

    def sees(self, changes=None):
        """The cluster gets the nodes and the candidates that the status counts. The first nodes go first."""
        for name, status in (changes or {}).items():
            nodes = self.cluster.of(name)
            for node in nodes[: max(0, len(nodes) - status.registered)]:
                self.cluster.remove(node)
            for _ in range(status.registered - len(nodes)):
                self.cluster.add(name, self.nodes[name], self.now)
            for number, node in enumerate(self.cluster.of(name)):
                self.cluster.taint(node, *[CANDIDATE] * (number < status.candidates))
        super().sees(changes)

    def looks(self):
        def change(step):
            self.view = step(self.view.at(self.now))
            return self.view

        if self.view.at(self.now).status is not None:
            look_at(
                self.cluster,
                SimpleNamespace(view=lambda: self.view.at(self.now), change=change),
                lambda: self.now,
            )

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

    def has(self, name, nodes, cpu="3", **details):
        """Each new node gets one pod of that size."""
        self.now += 1
        before = self.cluster.of(name)
        self.sees({name: group(target=nodes, ready=nodes, **details)})
        for node in self.cluster.of(name):
            if cpu and node not in before:
                self.cluster.run(node, cpu=cpu)

    def plans(self):
        self.looks()
        return plan(self.view.at(self.now), self.now, list(self.jobs.values()))

    def acts(self):
        """Until nothing is left to do. Returns what it made."""
        made = []
        while True:
            self.looks()
            before = self.view.memory.round
            self.view = after_jobs(self.view.at(self.now), list(self.jobs.values()), self.now)
            for each in self.view.memory.placeholders:
                assert each.result in (None, *KINDS[each.kind].results, *ENDS_OF_EVERY_KIND)
            planned = plan(self.view, self.now, list(self.jobs.values()))
            for placeholder in planned.withdraw:
                del self.jobs[placeholder.name]
            for placeholder, selector, _ in planned.make:
                self.jobs[placeholder.name] = Job(placeholder, placeholder.pods)
                self.selectors[placeholder.name] = selector
                self.view = after_making(self.view, [placeholder], self.now)
                made.append((placeholder.name, placeholder.group, placeholder.pods))
            if not (planned.make or planned.withdraw) and self.view.memory.round == before:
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
        self.binds(name, *self.cluster.of(placeholder.group)[-placeholder.pods :])

    def gets_room(self):
        """Takes the open orders, all in the same two minutes, to their keeps. Returns those."""
        orders = [job.placeholder for job in self.jobs.values() if job.placeholder.kind == "move-back"]
        for each in orders:
            self.resizes(each.group, target=each.pods)
        self.waits(2)
        for each in orders:
            self.resizes(each.group, ready=each.pods)
            self.binds(each.name, *self.cluster.of(each.group)[-each.pods :])
        keeps = [name for name, _, _ in self.acts()]
        for keep in keeps:
            self.binds(keep, *self.record(keep).nodes)
        return keeps

    def drains(self, nodes, name="on-demand"):
        """Scale-down marks the first nodes, and then moves the pods of each to an empty spot node."""
        status = self.status[name]
        self.has(name, status.ready, candidates=nodes, min_size=status.min_size)
        self.acts_for(2)
        homes = [node for spot in SPOT for node in self.cluster.empty(spot)]
        for node, home in zip(self.cluster.of(name)[:nodes], homes, strict=False):
            self.cluster.pods[home] += self.cluster.pods[node]
        self.has(name, status.ready - nodes, min_size=status.min_size)

    def until_stuck(self):
        """Returns the keep that says so."""
        for _ in range(60):
            self.acts_for(1)
            if not self.jobs:
                return self.view.memory.placeholders_of("keep")[-1]
        raise AssertionError("the round did not end")

    def loses_its_room(self):
        """Scale-down removes the empty spot nodes."""
        for name in (each for each in SPOT if each in self.status):
            for node in self.cluster.empty(name):
                self.cluster.remove(node)
            self.has(name, len(self.cluster.of(name)))

    def situation(self):
        self.looks()
        return situation_json(self.view.at(self.now), self.now)

    def restarted(self):
        """A replica that has only read the state, in the same cluster."""
        new = Planner(groups=(), now=self.now)
        new.view = first_view(self.policy, self.now)
        stored = read_state(state_data(State(shareable(self.view.memory, self.view.memory, self.now))))
        new.view = after_merge(new.view, stored.memory, self.now)
        new.nodes, new.cluster, new.jobs, new.status = self.nodes, self.cluster, self.jobs, self.status
        new.sees()
        return new

    def record(self, name):
        return next(each for each in self.view.memory.placeholders if each.name == name)

    def result(self, name):
        return self.record(name).result


def with_keys(keys, policy=MOVE_BACK):
    return policy.replace("from: [on-demand]", f"from: [on-demand], {keys}")


ALL_AT_ONCE = with_keys("atOnce: 100%")


def on_demand(count, policy=MOVE_BACK, cpu="3", **details):
    planner = Planner(policy, **details)
    planner.has("on-demand", count, cpu)
    return planner


def keeping(nodes=1, policy=MOVE_BACK):
    """With the name of the first keep."""
    planner = on_demand(nodes, policy)
    planner.acts()
    return planner, planner.gets_room()[0]


def pods_in(made):
    return sum(pods for name, _, pods in made if "guard" not in name)
