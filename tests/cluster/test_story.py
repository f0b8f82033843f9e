"""What an operator does on the first day, with the real kubectl."""

import shlex
import sys

from tests.cluster.installation import CONFIGMAP, GROUPS, preferring, wait_for_answer, wait_until_seen

EDITOR = """
import pathlib, sys
old, new, path = sys.argv[1], sys.argv[2], pathlib.Path(sys.argv[3])
path.write_text(path.read_text().replace(old, new))
"""


def test_an_edit_changes_the_answer_and_a_broken_one_shows_in_describe(
    installation, cluster, serve, tmp_path
):
    editor = tmp_path / "editor.py"
    editor.write_text(EDITOR)

    def edit(old, new):
        command = shlex.join([sys.executable, str(editor), old, new])
        installation.kubectl("edit", "configmap", CONFIGMAP, env={"KUBE_EDITOR": command})
        return installation.read()["metadata"]["resourceVersion"]

    installation.kubectl(
        "create", "configmap", CONFIGMAP, f"--from-literal=priorities={preferring('spot-.*')}"
    )
    direct = cluster.service_account_kubeconfig(installation.namespace, installation.service_account)
    server = serve("--kubeconfig", direct)
    assert server.best_options(GROUPS) == ["spot-a", "spot-b"]

    edit("spot-.*", "on-demand")
    wait_for_answer(server, ["on-demand"])

    wait_until_seen(server, edit("on-demand", "'*spot*'"))
    assert server.best_options(GROUPS) == ["on-demand"]
    installation.wait_for_event("PriorityConfigMapInvalid")
    described = installation.kubectl("describe", "configmap", CONFIGMAP).partition("Events:")[2]
    assert "PriorityConfigMapInvalid" in described
    assert ".*spot.*" in described

    edit("*spot*", ".*spot.*")
    wait_for_answer(server, ["spot-a", "spot-b"])
    assert server.stop() == 0
    assert "Traceback" not in server.log()
