"""Follows the Dockerfile without a container engine: each stage is a folder, and the base is this Python."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template

from tests.support import ROOT
from tests.support.waiting import wait_for_value


def instructions() -> Iterator[list[str]]:
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        if line and not line.startswith("#"):
            yield line.split(maxsplit=1)


def copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy(source, target)


def build_context(folder: Path) -> Path:
    first, *rules = (ROOT / ".dockerignore").read_text().split()
    assert first == "*", "only a list of exceptions is understood here"
    folder.mkdir()
    for rule in rules:
        if rule.startswith("!"):
            copy(ROOT / rule[1:], folder / rule[1:])
        else:
            for ignored in list(folder.glob(rule)):
                shutil.rmtree(ignored)
    return folder


class Image:
    """Every stage is built at `root`, because a virtual environment works only at the path it was made at."""

    def __init__(self, folder: Path) -> None:
        self.root = folder / "root"
        self.settings: dict[str, str] = {}
        context = build_context(folder / "context")
        base = folder / "base"
        base.mkdir()
        (base / "python").symlink_to(Path(sys.executable).resolve())
        stage = None
        for keyword, text in instructions():
            if keyword == "FROM":
                if stage:
                    self.root.rename(folder / stage)
                stage = text.partition(" AS ")[2]
                self.root.mkdir()
                self.cwd, self.env, self.settings = self.root, {"PATH": f"{base}:{os.defpath}"}, {}
            elif keyword == "WORKDIR":
                self.cwd = self.root / text.lstrip("/")
                self.cwd.mkdir(parents=True)
            elif keyword == "ENV":
                pairs = shlex.split(Template(self._rooted(text)).substitute(self.env))
                self.env |= dict(pair.split("=", 1) for pair in pairs)
            elif keyword == "COPY":
                *sources, target = text.split()
                origin = folder / sources.pop(0).removeprefix("--from=") if "--from=" in text else context
                for source in sources:
                    copy(origin / source.lstrip("/"), self.cwd / self._rooted(target))
            elif keyword == "RUN":
                # The outer environment says where pip finds packages.
                env = {**os.environ, "PYTHONPATH": "", "PIP_QUIET": "1", **self.env}
                subprocess.run(self._rooted(text), shell=True, cwd=self.cwd, env=env, check=True, timeout=900)
            else:
                assert keyword in ("ARG", "LABEL", "USER", "EXPOSE", "ENTRYPOINT", "CMD")
                self.settings[keyword] = text
        shutil.rmtree(context)

    def _rooted(self, text: str) -> str:
        return re.sub(r"(?<![\w./])/(?=opt|src)", f"{self.root}/", text)

    def command(self, *words: str) -> list[str]:
        """Runs with nothing of the developer's environment. Home and temporary files land in the root."""
        env = {**self.env, "HOME": self.root, "TMPDIR": self.root}
        return ["env", "-i", *(f"{key}={value}" for key, value in env.items()), *words]

    def files(self) -> dict[Path, int]:
        return {path: path.lstat().st_mtime_ns for path in [self.root, *self.root.rglob("*")]}


def test_image_holds_the_pinned_packages_and_serves_without_writing(tmp_path, cluster, serve):
    # One test, because parallel workers would each repeat the build.
    image = Image(tmp_path)

    frozen = subprocess.check_output(
        image.command("pip", "freeze", "--no-cache-dir", "--exclude=priority-expander"), text=True
    )
    pinned = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1] != "#"]
    assert sorted(frozen.split()) == sorted(pinned)

    namespace = cluster.namespace()
    cluster.kubectl(
        *("create", "configmap", "cluster-autoscaler-priority-expander", "--namespace", namespace),
        "--from-literal=priorities=10: [spot]",
    )
    untouched = image.files()
    server = serve(
        *("--kubeconfig", cluster.kubeconfig, "--namespace", namespace),
        command=image.command(*json.loads(image.settings["ENTRYPOINT"])),
        cwd=image.cwd,
    )
    wait_for_value(lambda: server.best_options(["on-demand", "spot"]), ["spot"])
    assert server.get("/").status == 200
    assert server.stop() == 0
    assert image.files() == untouched


def test_user_is_numeric_and_not_root():
    user = dict(instructions())["USER"]
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", user)
