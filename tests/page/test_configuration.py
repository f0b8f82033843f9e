import socket

from playwright.sync_api import expect

from tests.page.replicas import GROUPS, PRIORITIES
from tests.support import messages
from tests.support.status import Group

GLOB = "50:\n  - spot\n10:\n  - '*demand*'\n"


def test_an_idle_replica_names_itself_and_explains_what_is_missing(from_file, visit):
    replica = from_file(None)
    page, cause = visit(replica.url), f"The file {replica.path} does not exist."

    expect(page.locator("#replica")).to_have_text(f"Replica {socket.gethostname()}")
    expect(page.locator("#notices")).to_contain_text(
        f"There is no configuration. {cause} Every option passes"
    )
    expect(page.locator("#trial-base")).to_contain_text(cause)
    expect(page.locator(".empty strong")).to_have_text(
        ["No tiers", "No decisions yet", "No sizes yet", "No configuration"]
    )


def test_a_file_that_is_not_utf_8_is_shown_with_the_cause(from_file, visit):
    replica = from_file(None)
    replica.path.write_bytes(f"{PRIORITIES}# größer\n".encode("latin-1"))
    page = visit(replica.url)

    expect(page.locator("#trial-base")).to_contain_text("byte 0xf6 is not valid UTF-8")
    expect(page.get_by_label("Configuration file")).to_have_value(f"{PRIORITIES}# gr\ufffd\ufffder\n")
    expect(page.locator("[data-line='5'] .problem")).to_contain_text("Save the file as UTF-8")


def test_without_a_cluster_patterns_are_held_against_the_groups_of_all_calls(from_file, visit):
    replica, typo = from_file(), PRIORITIES.replace("spot", "sopt")
    for group in GROUPS:
        replica.server.post_json("/v1/best-options", messages.request([group]))
    for _ in range(25):
        replica.server.best_options(["on-demand-a"])
    page = visit(replica.url)
    expect(page.locator("#notices .good")).to_be_visible()

    page.get_by_label("Configuration file").fill(typo)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#trial-details .problem").first).to_contain_text(
        'line 2: the pattern "sopt" matches no'
    )
    replica.rewrite(typo)
    expect(page.locator("[data-line='2'] .problem")).to_contain_text('"sopt" matches no group')
    expect(page.locator("#notices .good")).to_have_count(0)


def test_a_rejected_revision_is_shown_with_the_one_that_stays_in_force(from_file, visit):
    replica = from_file(PRIORITIES + "010:\n  - other\n")
    page, good = visit(replica.url), replica.revision()
    expect(page.locator("#notices")).to_contain_text(f"Revision {good} is in force, with 1 warning.")
    assert replica.server.get_json("/v1/config")["state"] == "unchecked", "looking put it in force"

    bad = replica.rewrite(GLOB)

    expect(page.locator("#notices")).to_contain_text(f"Revision {bad} is invalid. Revision {good} stays in")
    expect(page.locator(".rejected .heading")).to_have_text(f"Revision {bad}Rejected1 error")
    expect(page.locator(".rejected [data-line='4'] code")).to_have_text("- '*demand*'")
    expect(page.locator(".rejected [data-line='4'] .problem")).to_contain_text(".*demand.*")
    expect(page.locator(".active .heading")).to_have_text(f"Revision {good}In force1 warning")
    expect(page.locator(".active [data-line='5'] .problem")).to_contain_text("read as 8")

    replica.server.best_options(GROUPS)
    replica.rewrite(PRIORITIES + "010:\n  - other\n")
    expect(page.locator(".revision .badge")).to_have_text(["In force"])
    expect(page.locator(".revision > p")).to_have_count(0)


def test_a_mistake_at_the_end_of_a_long_id_is_shown_as_it_was_typed(from_file, visit):
    group = "eks-batch-7ac4e1f0-52b9-4c1d-88e3-0f6d2a9b51c7"
    typo = group[:-1] + "1"
    replica = from_file(f"50: [{typo}]\n10: [.*]\n")
    replica.server.best_options([group])
    page = visit(replica.url)
    page.get_by_label("Configuration file").press("Control+Enter")

    for place in ("#notices", "#revisions .problem", "#trial-details .problem"):
        expect(page.locator(place)).to_contain_text(f'"{typo}" matches no group. The ids are: {group}.')
    page.get_by_label("Find a group").fill(page.locator("#ladders .name").inner_text())
    expect(page.locator("#ladders .hints")).to_contain_text("1 of 1 group found.")


def test_an_invalid_first_revision_leaves_nothing_in_force(from_file, visit):
    page = visit(from_file(GLOB).url)

    expect(page.locator("#notices")).to_contain_text("No configuration is in force")
    expect(page.locator(".revision .badge")).to_have_text(["Rejected"])


def test_problems_stand_in_their_own_key_or_above_if_they_have_no_line(in_cluster, visit):
    in_cluster.configure(priorities=PRIORITIES, policy="version: 1\ntiers: [absent]\n")
    page = visit(in_cluster.url)

    expect(page.locator("#notices")).to_contain_text("Only its priorities are in force")
    policy = page.locator("figure", has=page.locator("figcaption", has_text="policy"))
    expect(policy.locator("[data-line='2'] .problem")).to_contain_text("absent")
    expect(page.locator("#revisions .problem")).to_have_count(1)

    in_cluster.configure(priority=PRIORITIES)

    expect(page.locator(".rejected .unplaced .problem")).to_contain_text('Rename it to "priorities"')


def test_a_pattern_that_matches_no_group_is_a_warning_in_the_trial_and_once_applied(in_cluster, visit):
    in_cluster.configure(priorities=PRIORITIES)
    in_cluster.report(map(Group, GROUPS))
    page, typo = visit(in_cluster.url), PRIORITIES.replace("spot", "stop")
    expect(page.locator("#notices .good")).to_be_visible()

    page.get_by_label("priorities").fill(typo)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#trial-verdict .warn")).to_contain_text("Valid, with 3 warnings.")
    expect(page.locator("#trial-details .problem")).to_contain_text(
        ['priorities line 2: the pattern "stop" matches no group', '"spot-a"', '"spot-b"']
    )

    in_cluster.configure(priorities=typo)
    expect(page.locator("[data-line='2'] .problem")).to_contain_text('"stop" matches no group')
    expect(page.locator("#notices .warn")).to_contain_text("with 3 warnings")
    expect(page.locator("#notices .good")).to_have_count(0)


def test_a_long_text_is_folded_but_never_around_a_problem(from_file, visit):
    patterns = "".join(f"  - group-{number}$\n" for number in range(300))
    page = visit(from_file(f"50:\n{patterns}010:\n  - other\n").url)
    expect(page.locator("[data-line='302'] .problem")).to_be_visible()
    expect(page.locator("[data-line='200']")).to_have_count(0)

    page.get_by_role("button", name="lines 31 to 298").click()

    expect(page.locator("[data-line='200']")).to_have_text("- group-198$")
