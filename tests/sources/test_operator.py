import asyncio
import threading
from types import SimpleNamespace

import kopf

from expander.service.running import running
from expander.sources.kube.operator import Operator
from expander.sources.lister import Lister


def test_a_failed_task_that_kopf_leaves_behind_logs_no_traceback(monkeypatch, caplog):
    """kopf does that when it is stopped while it cannot log in."""
    left_behind = threading.Event()

    async def refused():
        raise kopf.LoginError("no valid credentials")

    async def operator(stop_flag, **_):
        task = asyncio.create_task(refused())
        await asyncio.wait([task])
        del task
        await asyncio.sleep(0)
        left_behind.set()
        await stop_flag.wait()

    monkeypatch.setattr(kopf, "operator", operator)
    with running([Operator(SimpleNamespace(namespace="ours"), Lister({"priorities": print}))]):
        assert left_behind.wait(60)
    assert [each.getMessage() for each in caplog.records if each.exc_info] == []
