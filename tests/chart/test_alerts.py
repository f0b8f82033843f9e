"""promtool evaluates the rendered rules against series that are sampled once a minute."""

import json
import re
import subprocess

import pytest

from tests.chart.release import render
from tests.support import ROOT
from tests.support.tools import tool

DAY = 86400
LAST_MINUTE = 120
HELD, WITHHELD = "failover_active@class='spot'", "decisions_total@outcome='wait'"
MOVED = "moved_nodes_total@node_group='on-demand'"


def replica(pod, job="priority-expander", **changes):
    """A healthy replica that nobody calls. A change of None removes a series."""
    series = {
        "build_info": "1x120",
        "config_valid": "1x120",
        "config_info@revision='7'": "1x120",
        "last_sync_timestamp_seconds": "0+60x120",
        "tls_expiry_timestamp_seconds": f"{60 * DAY}x120",
        "request_bytes_count": "0x120",
        HELD: "0x120",
        WITHHELD: "0x120",
        "requests_refused_total@reason='too-large'": "0x120",
    } | changes
    labels = f"namespace='kube-system',job='{job}',instance='{pod}'"
    return {
        "priority_expander_{}{{{},{}}}".format(name.partition("@")[0], labels, name.partition("@")[2]): values
        for name, values in series.items()
        if values
    }


def pair(**changes):
    return replica("a", **changes) | replica("b")


def autoscaler(scaled_up, up="1x120"):
    labels = "{namespace='kube-system',job='autoscaler',instance='c'}"
    return {f"cluster_autoscaler_scaled_up_nodes_total{labels}": scaled_up, f"up{labels}": up}


SEVEN, EIGHT = "config_info@revision='7'", "config_info@revision='8'"
SCALE_UP = autoscaler("5x59 8x60")

QUIET = {
    "an idle cluster": pair() | autoscaler("5x120"),
    "no autoscaler metrics": pair(),
    "no ConfigMap": replica("a", **{SEVEN: None}) | replica("b", **{SEVEN: None}),
    "a mistake that is soon put right": pair(config_valid="1x59 0x2 1x60"),
    "a short loss of the API server": pair(last_sync_timestamp_seconds="0+60x59 3540x6 4020+60x60"),
    "an edit that reaches one replica first": (
        replica("a", **{SEVEN: "1x59 stale", EIGHT: "_x60 1x60"})
        | replica("b", **{SEVEN: "1x61 stale", EIGHT: "_x62 1x60"})
    ),
    "another release in trouble": pair() | replica("c", job="other", config_valid="0x120"),
    "one replica gets every call": pair(request_bytes_count="3x59 4x60") | SCALE_UP,
    "a call that is scraped before its scale-up": pair(request_bytes_count="3x56 4x63") | SCALE_UP,
    "a call after a counter reset": pair(request_bytes_count="9x59 1x60") | SCALE_UP,
    "a replica called before its first scrape": pair(request_bytes_count="_x60 1x60") | SCALE_UP,
    "a called replica that is then replaced": pair(request_bytes_count="_x60 1x2 stale") | SCALE_UP,
    "one hold of half an hour": pair(**{HELD: "0x9 1x29 0x80"}),
    "pods that wait for ten minutes": pair(**{WITHHELD: "0x9 0+6x10 60x99"}),
    "moving back that goes on": pair(move_back_due="1x120", **{MOVED: "0x49 3x49 9x20"}),
    "moving back that waits for a window": pair(move_back_due="0x120", **{MOVED: "0x120"}),
    "prices that have not come yet": pair(prices_timestamp_seconds="0x120"),
    "an autoscaler restart": pair() | autoscaler("5x59 0x60"),
    "an autoscaler that is new to Prometheus": pair() | autoscaler("_x60 5x60", up="_x60 1x60"),
    "a gap in the autoscaler's scrapes": (pair() | autoscaler("5x39 stale _x19 5x60", up="1x39 0x19 1x60")),
}

FIRING = {
    "prices of last week": ("PricesOld", pair(prices_timestamp_seconds=f"{-7 * DAY}x120")),
    "moving back that is stuck": ("MoveBackStuck", pair(move_back_due="1x120", **{MOVED: "4x120"})),
    "a spent allowance": ("PlaceholdersPaused", pair(placeholders_paused="0x59 1x60")),
    "one replica found an invalid revision": ("ConfigInvalid", pair(config_valid="1x59 0x60")),
    "the API server is lost": ("NotSyncing", pair(last_sync_timestamp_seconds="0+60x59 3540x60")),
    "the API server was never reached": ("NotSyncing", pair(last_sync_timestamp_seconds="0x120")),
    "a replica is behind": ("RevisionsDiffer", pair(**{SEVEN: "1x59 stale", EIGHT: "_x60 1x60"})),
    "a replica sees no ConfigMap": ("RevisionsDiffer", pair(**{SEVEN: None})),
    "ten days are left": ("CertificateExpiring", pair(tls_expiry_timestamp_seconds=f"{10 * DAY}x120")),
    "no call ever": ("NotCalled", pair() | SCALE_UP),
    "only old calls": ("NotCalled", pair(request_bytes_count="3x120") | SCALE_UP),
    "a restart is not a call": ("NotCalled", pair(request_bytes_count="3x55 0x64") | SCALE_UP),
    "the first scale-up creates the series": ("NotCalled", pair() | autoscaler("_x60 3x60")),
    "a request was too large": (
        "RequestsRefused",
        pair(**{"requests_refused_total@reason='too-large'": "0x59 1x60"}),
    ),
    "holds with trials in between": ("LongFailover", pair(**{HELD: "1x14 0x9 1x29 0x9 1x29 0x25"})),
    "pods that wait and wait": ("ScaleUpsWithheld", pair(**{WITHHELD: "0x59 0+6x60"})),
    "no replica is left": ("Down", {name: "1x50 stale" for name in pair() if "build_info" in name}),
}


@pytest.fixture(scope="module")
def rules():
    return render({"prometheusRule": {"enabled": True}}).one("PrometheusRule")["spec"]


def assert_fired(rules, series, expected, folder):
    """`expected` are all the alerts that fire at any time in the two hours."""
    fired = "group by (alertname, namespace) (max_over_time(ALERTS{alertstate='firing'}[1d]))"
    samples = [
        {"labels": f'{{alertname="PriorityExpander{name}", namespace="kube-system"}}', "value": 1}
        for name in expected
    ]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": fired, "eval_time": f"{LAST_MINUTE}m", "exp_samples": samples}],
    }
    (folder / "rules.json").write_text(json.dumps(rules))
    (folder / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    result = subprocess.run(
        [tool("promtool"), "test", "rules", "test.json"], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("case", QUIET)
def test_quiet(rules, case, tmp_path):
    assert_fired(rules, QUIET[case], [], tmp_path)


@pytest.mark.parametrize("case", FIRING)
def test_firing(rules, case, tmp_path):
    alert, series = FIRING[case]
    assert_fired(rules, series, [alert], tmp_path)


def test_selectors_and_the_warning_period_can_be_set(tmp_path):
    values = {"selector": 'job="mine"', "autoscalerSelector": 'job="other"', "certificateWarningDays": 61}
    rules = render({"prometheusRule": {"enabled": True, **values}}).one("PrometheusRule")["spec"]
    assert_fired(rules, replica("a", job="mine") | SCALE_UP, ["CertificateExpiring"], tmp_path)


def test_every_alert_has_a_case_and_a_place_in_the_docs(rules):
    alerts = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert alerts == {f"PriorityExpander{alert}" for alert, _ in FIRING.values()}
    assert alerts == set(re.findall(r"PriorityExpander\w+", (ROOT / "docs/monitoring.md").read_text()))
