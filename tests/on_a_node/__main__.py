"""`make test-cluster`: builds the last release beside today's image, gets both onto a node, and runs the tests."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.on_a_node.one_node import SANDBOX_IMAGE
from tests.support import ROOT

RELEASE = "408564e"
REPOSITORY = "localhost/priority-expander-test"


def main() -> int:
    engine, image, base = (os.environ.get(name, "") for name in ("ENGINE", "IMAGE", "BASE"))
    with tempfile.TemporaryDirectory(prefix="test-cluster-") as name:
        folder = Path(name)
        (released := folder / "released").mkdir()
        archive = subprocess.run(
            ["git", "archive", _commit_to_upgrade_from()], cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        subprocess.run(["tar", "--extract"], input=archive.stdout, cwd=released, check=True)
        (sandbox := folder / "sandbox").mkdir()
        (sandbox / "Dockerfile").write_text(f'FROM {image}\nENTRYPOINT ["sleep", "infinity"]\n')

        def run(*args: object) -> None:
            subprocess.run([engine, *map(str, args)], check=True, stdout=subprocess.DEVNULL)

        images = [f"{REPOSITORY}:today", f"{REPOSITORY}:{RELEASE}", SANDBOX_IMAGE]
        run("tag", image, images[0])
        run("build", *(["--build-arg", f"BASE={base}"] if base else []), "--tag", images[1], released)
        run("build", "--tag", images[2], sandbox)
        archives = [str(folder / f"{number}.tar") for number in range(len(images))]
        for each, path in zip(images, archives, strict=True):
            run("save", "--output", path, each)

        tests = [sys.executable, "-m", "pytest", "tests/on_a_node/test_running_pods.py", *sys.argv[1:]]
        env = os.environ | {"RELEASED": str(released)}
        if not env.get("CLUSTER"):
            tests = [sys.executable, "-m", "tests.on_a_node.one_node", *archives, "--", *tests]
        elif load := shlex.split(env.get("LOAD", "")):
            for path in archives[:2]:
                subprocess.run([*load, path], check=True)
        return subprocess.run(tests, env=env, cwd=ROOT).returncode


def _commit_to_upgrade_from() -> str:
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, stderr=subprocess.DEVNULL).returncode:
        print(f"This clone lacks release {RELEASE}, so the upgrade starts from HEAD.", flush=True)
        return "HEAD"
    return RELEASE


if __name__ == "__main__":
    sys.exit(main())
