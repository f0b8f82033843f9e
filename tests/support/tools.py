"""Finds the programs that the tests run. `make tools` installs them."""

import os
import shutil
from pathlib import Path

from tests.support import ROOT

CONDA_PREFIX = ROOT / ".tools/conda"
TOOLS_BIN = ROOT / ".tools/bin"
CONDA_PACKAGES = {
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server 1.34.*",
    "kube-controller-manager": "kubernetes-server 1.34.*",
    "kube-scheduler": "kubernetes-server 1.34.*",
    "kubectl": "kubernetes-client 1.34.*",
    "helm": "kubernetes-helm",
    "grpcurl": "grpcurl",
    "actionlint": "actionlint",
}
# The headless shell comes first, since it opens a page with a fraction of the CPU.
NAMES = {
    "chromium": [
        "chromium-headless-shell",
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
    ]
}


def find_tool(name: str) -> Path | None:
    if name in CONDA_PACKAGES:
        # Not PATH: a kubectl or an etcd found there could be of any version.
        folders = [os.environ.get("KUBEBUILDER_ASSETS"), CONDA_PREFIX / "bin"]
    else:
        folders = [os.environ.get("PATH"), TOOLS_BIN]
    search_path = os.pathsep.join(str(folder) for folder in folders if folder)
    for candidate in NAMES.get(name, [name]):
        if found := shutil.which(candidate, path=search_path):
            return Path(found).absolute()
    return None


def tool(name: str) -> Path:
    """The program's path. A missing one fails the test, since a skip would go unnoticed."""
    if path := find_tool(name):
        return path
    raise FileNotFoundError(f"{name} is not installed: run `make tools`")
