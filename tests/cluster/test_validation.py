"""When a revision is validated, and what is in force while the latest one is invalid."""

from concurrent.futures import ThreadPoolExecutor

from tests.cluster.installation import BROKEN, GROUPS, wait_for_answer, wait_until_seen
from tests.support import messages
from tests.support.waiting import wait_for_value


def validations(server):
    return server.metric("config_validations_total") or 0


def test_the_first_call_after_a_change_validates_once_however_many_arrive(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()

    for done, group in enumerate(["spot-b", "on-demand"]):
        revision = installation.prefer(group)
        wait_until_seen(server, revision)
        assert server.get_json("/v1/config")["state"] == "unchecked"
        assert validations(server) == done

        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(server.best_options, [GROUPS] * 32)) == [[group]] * 32
        wait_for_value(lambda: validations(server), done + 1)
        config = server.get_json("/v1/config")
        assert (config["state"], config["activeRevision"]) == ("valid", revision)


def test_a_replica_that_has_served_no_call_falls_back_to_the_newest_valid_revision(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()
    newest_valid = installation.prefer("spot-b")
    wait_until_seen(server, newest_valid)
    installation.write(priorities=BROKEN)
    wait_until_seen(server, installation.write(priorities="not: [valid"))
    assert validations(server) == 0

    assert server.best_options(GROUPS) == ["spot-b"]
    config = server.get_json("/v1/config")
    assert (config["state"], config["activeRevision"]) == ("invalid", newest_valid)
    assert config["problems"]
    wait_for_value(lambda: server.metric("config_valid"), 0)
    assert server.probe("/readyz") == 200


def test_a_valid_revision_counts_even_if_a_broken_one_follows_at_once(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()
    installation.prefer("spot-b")
    wait_until_seen(server, installation.write(priorities=BROKEN))

    assert server.best_options(GROUPS) == ["spot-b"]


def test_a_replica_that_starts_on_an_invalid_revision_is_ready_and_passes_all_options(installation):
    installation.write(priorities=BROKEN)
    server = installation.serve()

    assert server.best_options(GROUPS) == GROUPS
    assert server.post_json("/v1/best-options", messages.request(GROUPS))["outcome"] == "invalid-config"


def test_a_delete_ends_the_fallback_to_what_came_before_it(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch()
    assert server.best_options(GROUPS) == ["spot-a"]

    installation.delete()
    wait_until_seen(server, installation.write(priorities=BROKEN))
    assert server.best_options(GROUPS) == GROUPS


def test_on_invalid_pass_keeps_no_earlier_revision(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch("--on-invalid", "pass")
    assert server.best_options(GROUPS) == ["spot-a"]

    installation.write(priorities=BROKEN)
    wait_for_answer(server, GROUPS)


def test_eager_validation_reports_a_broken_edit_without_a_call(installation):
    installation.prefer("spot-a")
    server = installation.serve_and_watch("--validate", "eager")
    installation.write(priorities=BROKEN)

    installation.wait_for_event("PriorityConfigMapInvalid", ".*spot.*")
    assert server.get_json("/v1/config")["state"] == "invalid"
    assert not server.metric("decisions_total")
