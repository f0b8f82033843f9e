"""A cloud's SDK runs only in a network namespace that has nothing but loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.server import isolated_env


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["aws", "azure"])
def test_the_command_against(cloud):
    unshare = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name(f"with_{cloud}.py"),
    ]
    env = {key: value for key, value in isolated_env().items() if not key.startswith(("AWS_", "PYTEST_"))}
    done = subprocess.run([*unshare, *tests], cwd=ROOT, env=env, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
