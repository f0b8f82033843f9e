"""A cluster of one node, with a kubelet, containerd and kube-proxy. It runs as root, in namespaces of its own.

`python -m tests.on_a_node.one_node ARCHIVE... -- COMMAND` loads the images, and runs the command with $CLUSTER set.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.cluster import ApiError, Cluster
from tests.support.tools import CONDA_PREFIX
from tests.support.waiting import wait_until

NODE, ADDRESS, PODS = "the-node", "10.99.0.1", "10.98.0.0/24"
SANDBOX_IMAGE = "localhost/priority-expander-test:sandbox"
CNI = next((each for each in ("/usr/lib/cni", "/opt/cni/bin") if Path(each, "ptp").exists()), None)
NEEDS = """\
This needs root, and these programs. On Debian:
  apt-get install containerd runc containernetworking-plugins iptables iproute2
Or name a cluster that can be spared: make test-cluster CLUSTER=KUBECONFIG LOAD="kind load image-archive"."""
# The kubelet writes these at its start, and they belong to the whole machine. It gets plain files in their place.
KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}
_INSIDE = "PRIORITY_EXPANDER_TEST_IS_UNSHARED"


def main() -> None:
    sys.exit(inside(sys.argv[1:]) if os.environ.pop(_INSIDE, None) and os.getpid() == 1 else outside())


def outside() -> int | str:
    if os.geteuid() or not (CNI and all(map(shutil.which, ("containerd", "ctr", "runc", "iptables", "ip")))):
        return NEEDS
    before = _kernel_settings()
    unshare = ["unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--kill-child", "--mount-proc"]
    command = [*unshare, sys.executable, "-m", __spec__.name, *sys.argv[1:]]
    status = subprocess.run(command, env=os.environ | {_INSIDE: "1"}).returncode
    return (
        status
        if _kernel_settings() == before
        else f"The machine's kernel settings were {before}, and have changed."
    )


def inside(args: list[str]) -> int:
    archives, command = args[: args.index("--")], args[args.index("--") + 1 :]
    folder = Path(tempfile.mkdtemp(prefix="one-node-"))
    print(f"The cluster's logs are in {folder}", flush=True)
    _isolate(folder)
    flags = (f"--advertise-address={ADDRESS}", "--endpoint-reconciler-type=lease")
    cluster = Cluster(
        folder,
        *flags,
        "--bind-address=0.0.0.0",
        "--kubelet-preferred-address-types=InternalIP",
        runs_pods=True,
    )
    cluster.certs.issue("localhost", "127.0.0.1", ADDRESS, "10.0.0.1")
    with cluster, ExitStack() as programs:

        def start(program: object, *flags: object) -> None:
            log = programs.enter_context((folder / f"{Path(str(program)).name}.log").open("wb"))
            process = subprocess.Popen([program, *flags], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            programs.callback(process.kill)

        start("containerd", f"--config={_containerd_config(folder)}")
        wait_until(Path("/run/containerd/containerd.sock").exists, "containerd")
        for archive in archives:
            _run("ctr", "--namespace=k8s.io", "images", "import", archive)
        kube, login = CONDA_PREFIX / "bin", f"--kubeconfig={cluster.kubeconfig}"
        alone = ("--leader-elect=false", "--secure-port=0")
        start(kube / "kube-scheduler", login, *alone)
        start(kube / "kube-controller-manager", login, *alone, f"--root-ca-file={cluster.certs.ca}")
        start(kube / "kubelet", login, f"--config={_kubelet_config(folder)}", f"--node-ip={ADDRESS}")
        wait_until(lambda: _is_ready(cluster), "the node", timeout=180, interval=0.5)
        no_tuning = ("max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait")
        start(
            kube / "kube-proxy",
            login,
            f"--cluster-cidr={PODS}",
            *(f"--conntrack-{each}=0" for each in no_tuning),
        )
        status = subprocess.run(command, env=os.environ | {"CLUSTER": str(cluster.kubeconfig)}).returncode
        cluster.kubectl(
            "delete", "deployments,jobs,pods", "--all", "--all-namespaces", "--timeout=60s", check=False
        )
        return status


def _isolate(folder: Path) -> None:
    for place in ("/run", "/var/lib", "/var/log"):
        _run("mount", "-t", "tmpfs", "tmpfs", place)
    for part in ("kernel", "vm", "fs"):
        _run("mount", "--bind", "-o", "ro", f"/proc/sys/{part}", f"/proc/sys/{part}")
    for name, value in KERNEL_SETTINGS.items():
        (stand_in := folder / name.replace("/", ".")).write_text(f"{value}\n")
        if Path("/proc/sys", name).exists():
            _run("mount", "--bind", stand_in, f"/proc/sys/{name}")
    _run("mount", "--make-rshared", "/")
    _run("hostname", NODE)
    _run("ip", "link", "set", "lo", "up")
    # Both ends are in this namespace, so the default route leads nowhere.
    _run("ip", "link", "add", "node", "type", "veth", "peer", "name", "nowhere")
    _run("ip", "address", "add", f"{ADDRESS}/24", "dev", "node")
    for link in ("node", "nowhere"):
        _run("ip", "link", "set", link, "up")
    _run("ip", "route", "add", "default", "via", "10.99.0.2")


def _containerd_config(folder: Path) -> Path:
    (folder / "cni").mkdir()
    addresses = {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    (folder / "cni/pods.conflist").write_text(json.dumps(network))
    (config := folder / "containerd.toml").write_text(f"""\
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "{CNI}", conf_dir = "{folder}/cni"}}
""")
    return config


def _kubelet_config(folder: Path) -> Path:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "resolvConf": "",
        "volumePluginDir": "/run/volume-plugins",
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    (config := folder / "kubelet.json").write_text(json.dumps(settings))
    return config


def _is_ready(cluster: Cluster) -> bool:
    try:
        node = cluster.api("GET", f"/api/v1/nodes/{NODE}")
    except ApiError:
        return False
    return {"type": "Ready", "status": "True"}.items() <= node["status"]["conditions"][
        -1
    ].items() and not node["spec"].get("taints")


def _kernel_settings() -> dict[str, str]:
    return {name: path.read_text() for name in KERNEL_SETTINGS if (path := Path("/proc/sys", name)).exists()}


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
