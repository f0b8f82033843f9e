"""The image as a container, with what the installed chart's Deployment asks for, against a real API server.

`make test-image` builds it and runs these. The container shares the host's network, and listens on loopback.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from expander.act.placeholder_job import JobSettings, job_of
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.labels import NodeSelector
from expander.core.placeholders.planning import Wanted
from expander.core.syntax.quantities import parse_quantity
from tests.chart.pod import Pod
from tests.chart.release import Release
from tests.support import ROOT, messages
from tests.support.waiting import wait_for_value, wait_until

ENGINE, IMAGE = os.environ.get("ENGINE"), os.environ.get("IMAGE")
assert IMAGE, "run these with `make test-image`"
assert ENGINE != "buildah", "buildah builds an image but runs none: use ENGINE=podman or ENGINE=docker"

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
MOST_REQUEST_BYTES = 32 * 2**20
VALUES = {
    "priorities": {50: ["spot"], 10: [".*"]},
    "tls": {"extraNames": ["127.0.0.1"]},
    "journal": {"enabled": True},
    "maxRequestBytes": MOST_REQUEST_BYTES,
}


def engine(*args, check=True, stdin=""):
    result = subprocess.run(
        [ENGINE, *map(str, args)], input=stdin, capture_output=True, text=True, timeout=900
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def confinement(spec):
    """The engine's flags for a pod's security settings and memory limit."""
    (container,) = spec["containers"]
    settings = spec["securityContext"] | container["securityContext"]
    memory = int(parse_quantity(container["resources"]["limits"]["memory"]))
    return [
        f"--user={settings['runAsUser']}:{settings['runAsGroup']}",
        f"--read-only={settings['readOnlyRootFilesystem']}".lower(),
        f"--security-opt=no-new-privileges={not settings['allowPrivilegeEscalation']}".lower(),
        *(f"--cap-drop={name}" for name in settings["capabilities"]["drop"]),
        *(f"--memory={memory}", f"--memory-swap={memory}"),
        # podman would add writable folders and a user's name, which a kubelet does not.
        *(["--read-only-tmpfs=false", "--passwd=false"] if "podman" in ENGINE else []),
    ]


@pytest.fixture
def name():
    """A container's name. Killing the engine's client would leave the container running."""
    chosen = f"priority-expander-test-{secrets.token_hex(4)}"
    yield chosen
    engine("rm", "--force", chosen, check=False)


@pytest.fixture
def start(name, cluster, serve, certs, tmp_path):
    def start_container(values, image=IMAGE):
        release = Release(cluster)
        release.install(values)
        spec = release.get("deployment")["spec"]["template"]["spec"]
        pod = Pod(release, spec, tmp_path / "pod")
        certs.ca.write_bytes(release.secret("priority-expander-tls")["ca.crt"])

        account = pod.path(SERVICE_ACCOUNT)
        account.mkdir(parents=True)
        (account / "token").write_text(cluster.token(release.namespace, spec["serviceAccountName"]))
        (account / "namespace").write_text(release.namespace)
        (account / "ca.crt").write_bytes(cluster.certs.ca.read_bytes())
        subprocess.run(["chmod", "-R", "a+rX", pod.folder], check=True)
        mounts = [f"--volume={account}:{SERVICE_ACCOUNT}:ro,z"]
        for volume in spec["volumes"]:
            path = pod.mounts[volume["name"]]
            is_empty = "emptyDir" in volume
            mounts.append(
                f"--tmpfs={path}:mode=1777" if is_empty else f"--volume={pod.path(path)}:{path}:ro,z"
            )

        command, *flags = pod.container["args"]
        assert (command, "command" in pod.container) == ("serve", False)
        server = serve(
            *(flag for flag in flags if "-listen=" not in flag),
            command=[
                *(ENGINE, "run", f"--name={name}", "--network=host", *confinement(spec), *mounts),
                *("--env=KUBERNETES_SERVICE_HOST=127.0.0.1", f"--env=KUBERNETES_SERVICE_PORT={cluster.port}"),
                image,
            ],
        )
        return server, pod

    return start_container


def test_it_serves_under_the_charts_settings_and_ends_on_sigterm(start, name):
    server, pod = start(VALUES)

    def inside(script):
        return engine("exec", name, "sh", "-c", script, check=False)

    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.probe(pod.container[probe]["httpGet"]["path"]) == 200
    wait_for_value(lambda: server.best_options(["on-demand", "spot"]), ["spot"])
    assert server.get("/").status == 200
    wait_until(lambda: "spot" in inside("cat /var/lib/priority-expander/journal.jsonl").stdout, "the journal")
    wait_until(lambda: "PriorityConfigMapLoaded" in pod.release.kubectl("get", "events").stdout, "the event")

    assert "Read-only file system" in inside("touch /var/tmp/open-to-all").stderr
    process = dict(re.findall(r"(\w+):\s+(\w+)", inside("cat /proc/1/status").stdout))
    assert (process["Uid"], int(process["CapBnd"], 16), process["NoNewPrivs"]) == ("65532", 0, "1")

    # The limit that the chart computes is in force, and is enough for a queue of the largest requests.
    limit = inside("cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes").stdout
    assert int(limit) == parse_quantity(pod.container["resources"]["limits"]["memory"])
    pods = [messages.pod(f"web-{n}", labels={"filler": "x" * 4000}) for n in range(250)]
    request = messages.encode_request(messages.request(["spot", *(f"od-{n}" for n in range(29))], pods=pods))
    assert 0.85 < len(request) / MOST_REQUEST_BYTES < 1
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(server.best_options, [request] * 4)) == [["spot"]] * 4

    assert server.stop() == 0
    assert engine("inspect", "--format={{.State.Running}} {{.State.ExitCode}}", name).stdout == "false 0\n"
    levels = {json.loads(line)["level"] for line in server.log().splitlines() if line.startswith("{")}
    assert ("info" in levels, "error" in levels, "Traceback" in server.log()) == (True, False, False)


def test_it_holds_the_pinned_packages_and_the_charts_version():
    def output(*args):
        return engine("run", "--rm", "--network=none", *args).stdout

    frozen = output("--entrypoint=pip", IMAGE, "freeze", "--exclude=priority-expander")
    pinned = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1] != "#"]
    assert sorted(frozen.split()) == sorted(pinned)
    version = re.search(r"&version (\S+)", (ROOT / "charts/priority-expander/Chart.yaml").read_text())[1]
    assert output(IMAGE, "--version").split()[-1] == re.sub(r"-rc\.", "rc", version)


def test_make_image_builds_each_platform_once_under_one_name(tmp_path):
    """Of a Dockerfile that runs nothing, so that no emulator is needed."""
    (tmp_path / "Dockerfile").write_text("FROM scratch\nCOPY Dockerfile /\n")
    (tmp_path / "charts").symlink_to(ROOT / "charts")
    image = f"localhost/priority-expander-platforms:{secrets.token_hex(4)}"
    make = ["make", f"--file={ROOT}/Makefile", "image", f"ENGINE={ENGINE}", f"IMAGE={image}", "BASE="]
    for platforms in ("", "linux/s390x", "linux/amd64,linux/arm64"):
        # With no base image to tell platforms apart, podman would take one's layers for another's.
        env = os.environ | {"BUILDAH_LAYERS": "false"}
        subprocess.run([*make, f"PLATFORMS={platforms}"], cwd=tmp_path, env=env, check=True)
    if "docker" in ENGINE:
        built = [
            each
            for each in ("amd64", "arm64", "s390x")
            if not engine("image", "inspect", f"--platform=linux/{each}", image, check=False).returncode
        ]
    else:
        listed = json.loads(engine("manifest", "inspect", image).stdout)["manifests"]
        built = sorted(each["platform"]["architecture"] for each in listed)
    assert built == ["amd64", "arm64"]


def test_its_own_user_is_numeric_and_not_root():
    user = engine("image", "inspect", "--format={{.Config.User}}", IMAGE).stdout
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*\n", user)


def test_the_plugin_image_of_the_docs_breaks_a_tie(start, cluster, tmp_path):
    recipe = re.search(r"```dockerfile\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
    context = tmp_path / "context"
    shutil.copytree(ROOT / "examples/plugin", context / "examples/plugin")
    (context / "Dockerfile").write_text(recipe)
    image = "priority-expander-with-plugin:test"
    engine("build", f"--build-arg=IMAGE={IMAGE}", f"--tag={image}", context)

    racks = {group: {"example.com/rack": group} for group in ("full", "empty")}
    cluster.api("POST", "/api/v1/nodes", {"metadata": {"name": "racked", "labels": racks["full"]}})
    policy = {"version": 1, "tieBreakers": ["emptiest-rack"]}
    server, _ = start(VALUES | {"policy": policy, "watchNodes": True}, image)
    request = messages.request(racks, nodes={group: messages.node(labels=racks[group]) for group in racks})
    wait_for_value(lambda: server.best_options(request), ["empty"])


def test_a_placeholder_waits_and_ends_by_itself_or_on_sigterm(name):
    def run_for(seconds, *flags):
        placeholder = Placeholder("move-back", "order", 1, "spot", pods=1, made=0, until=seconds, why="")
        job = job_of(Wanted(placeholder, NodeSelector({}, (), ())), JobSettings("state", IMAGE, "class"))
        spec = job["spec"]["template"]["spec"]
        program, *args = spec["containers"][0]["command"]
        engine("run", *flags, "--network=none", *confinement(spec), f"--entrypoint={program}", IMAGE, *args)

    run_for(0, "--rm")

    run_for(3600, "--detach", f"--name={name}")
    children = ("exec", name, "sh", "-c", "cat /proc/[0-9]*/comm")
    wait_until(lambda: "sleep" in engine(*children, check=False).stdout, "it to wait", interval=0.5)
    engine("stop", "-t", "30", name)
    assert engine("inspect", "--format={{.State.ExitCode}}", name).stdout == "0\n"
