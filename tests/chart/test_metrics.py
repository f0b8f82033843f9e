"""The dashboard, the alerts and the docs speak of the metrics that the server really has."""

import json
import re
import subprocess

from tests.chart.release import CHART, render
from tests.support import ROOT
from tests.support.tools import tool


def test_dashboard_queries_are_promql(tmp_path):
    configmap = render({"dashboard": {"enabled": True}}).one("ConfigMap")
    assert configmap["metadata"]["labels"]["grafana_dashboard"] == "1"
    panels = json.loads(configmap["data"]["priority-expander.json"])["panels"]
    queries = [re.sub(r"\$__\w+", "5m", target["expr"]) for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    result = subprocess.run(
        [tool("promtool"), "check", "rules", tmp_path / "rules.json"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_metric_names_are_the_servers(serve, tmp_path):
    (tmp_path / "priorities.yaml").write_text("10: [spot]")
    server = serve("--config", tmp_path / "priorities.yaml")
    types = dict(re.findall(r"# TYPE priority_expander_(\w+) (\w+)", server.get("/metrics").text))
    exported = set(types)
    histograms = {name for name in exported if types[name] == "histogram"}
    series = exported - histograms | {name + end for name in histograms for end in ("_bucket", "_count")}

    for file in ("alerts.yaml", "dashboard.json"):
        used = set(re.findall(r"priority_expander_(\w+)", (CHART / "files" / file).read_text()))
        assert used - series == set(), file
    section = (ROOT / "docs/reference.md").read_text().split("\n## Metrics\n")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `([a-z_]+)[`{]", section, re.M)) == exported
    # increase() would miss the first refusal if the series did not start at zero.
    assert server.metric("requests_refused_total", reason="too-large") == 0
    assert server.metric("requests_refused_total", reason="malformed") == 0
