import threading
from concurrent.futures import ThreadPoolExecutor

from expander.core.model.snapshot import Snapshot
from expander.service.expander import Expander
from tests.support.deciding import request_of


def test_a_call_is_answered_while_the_view_is_being_changed_and_is_remembered_afterwards():
    expander, has_begun, may_end = Expander(), threading.Event(), threading.Event()
    expander.config_changed(Snapshot("name", "1", data={"priorities": "2: [spot]\n1: [od]"}))

    def slow_step(view):
        has_begun.set()
        may_end.wait()
        return view

    request = request_of(["spot", "od"], nodes={"spot": {"metadata": {"labels": {"seen": "yes"}}}})
    with ThreadPoolExecutor() as threads:
        threads.submit(expander.change, slow_step)
        try:
            assert has_begun.wait(30)
            answer = threads.submit(expander.answer, request, "grpc").result(30)
        finally:
            may_end.set()
    assert answer.decision.groups == ("spot",)
    assert expander.view().memory.templates["spot"].node.labels == {"seen": "yes"}
