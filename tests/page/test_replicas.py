from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES, WITH_STATE, ClusterReplica, named
from tests.support import messages
from tests.support.proxy import Proxy
from tests.support.status import Group


def test_a_replica_shows_what_the_other_decided_and_manual_holds_until_it_loses_the_api_server(
    serve, cluster, visit
):
    busy = ClusterReplica(lambda *flags: serve(*flags, command=named("busy")), cluster, *WITH_STATE)
    busy.configure(priorities=PRIORITIES)
    busy.report(map(Group, GROUPS))
    with Proxy(cluster) as proxy:
        idle = serve("--kubeconfig", busy.kubeconfig(proxy.url), *WITH_STATE, command=named("idle"))
        page = visit(f"{idle.http_url}/")
        rows = page.locator("#timeline .decision")

        busy.server.best_options(messages.request(GROUPS, pods=[messages.pod("cart-1", namespace="shop")]))
        idle.best_options(["on-demand-a"])

        expect(rows).to_contain_text(["on-demand-a", "spot-a, spot-bOther replica"])
        rows.last.locator("summary").click()
        expect(rows.last.locator(".pods")).to_have_text("1 pod in shop: cart-1")
        expect(rows.last.locator(".dropped")).to_have_text("priority 10 is below 50on-demand-a")
        expect(rows.last.locator(".facts")).to_contain_text("Replicabusy")
        other_rows = visit(busy.url).locator("#timeline .decision")
        expect(other_rows).to_contain_text(["Other replica", "spot-a, spot-b"])
        expect(other_rows).to_have_count(2)

        busy.steer("hold", "--group", "spot", "--for", "720h", "--reason", "zone <b>maintenance")

        expect(page.locator("#notices")).to_contain_text(
            "Priority 50 is held by hand. New nodes go to priority 10."
        )
        expect(page.locator(".hold .heading")).to_contain_text("By hand29d 23h left")
        expect(page.locator(".hold dd code")).to_have_text("priority-expander release")
        expect(page.get_by_role("link", name="Holds")).to_be_visible()
        expect(page.get_by_role("link", name="Placeholders")).to_be_hidden()
        expect(page.locator(".hold dd")).to_contain_text(
            ["spot-a and spot-b", "zone <b>maintenance", "release"]
        )

        proxy.cut()
        lost = page.get_by_text("This replica has not reached the API server since")
        expect(lost).to_be_visible(timeout=90_000)
        proxy.heal()
        busy.steer("release", "--all")
        expect(lost).to_be_hidden(timeout=90_000)
        expect(page.locator("#holds")).to_be_hidden(timeout=90_000)
