"""Gets the programs that the tests run, or stops and names the command that will.

Run it with `make tools`. All but Chromium go into .tools/, so that deleting that folder undoes it.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler
from rattler import exceptions

from tests.support.tools import CONDA_PACKAGES, CONDA_PREFIX, TOOLS_BIN, find_tool

SYSTEM_PACKAGES = {"promtool": "prometheus", "chromium": "chromium"}
HEADLESS_SHELL = "chromium-headless-shell"  # Debian has it, and Ubuntu does not


def is_root() -> bool:
    return os.geteuid() == 0


async def install_from_conda_forge() -> None:
    # Installing prunes the prefix to what was solved, so ask again for what is there already.
    specs = [
        spec
        for name, spec in CONDA_PACKAGES.items()
        if find_tool(name) in (None, CONDA_PREFIX / "bin" / name)
    ]
    print(f"Installing from conda-forge: {', '.join(specs)}", flush=True)
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=CONDA_PREFIX, show_progress=False)


def apt_get(*args: str, cwd: Path | None = None) -> None:
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["apt-get", "-qq", *args], cwd=cwd, env=env, check=True)


def unpack_promtool() -> None:
    """Installing the package would also start a Prometheus server."""
    print("Unpacking promtool from the prometheus package", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apt_get("-o", "APT::Sandbox::User=root", "download", "prometheus", cwd=folder)
        subprocess.run(["dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files"], check=True)
        if (promtool := folder / "files/usr/bin/promtool").exists():
            TOOLS_BIN.mkdir(parents=True, exist_ok=True)
            shutil.copy2(promtool, TOOLS_BIN)


def install_with_apt() -> None:
    if is_root():
        apt_get("update")
    if not find_tool("promtool"):
        unpack_promtool()
    if is_root() and (missing := missing_system_packages()):
        if subprocess.run(["apt-cache", "show", HEADLESS_SHELL], capture_output=True).returncode == 0:
            missing = [HEADLESS_SHELL if package == "chromium" else package for package in missing]
        print(f"Installing with apt-get: {', '.join(missing)}", flush=True)
        apt_get("install", "--yes", "--no-install-recommends", *missing)


def missing_system_packages() -> list[str]:
    return [package for name, package in SYSTEM_PACKAGES.items() if not find_tool(name)]


def install_command(packages: list[str]) -> str:
    if sys.platform == "darwin":
        installer = "brew install"
    elif shutil.which("dnf"):
        installer = "sudo dnf install"
    elif shutil.which("pacman"):
        installer = "sudo pacman -S"
    else:
        installer = "sudo apt-get update && sudo apt-get install"
    return f"{installer} {' '.join(packages)}"


def main() -> None:
    if missing := [name for name in CONDA_PACKAGES if not find_tool(name)]:
        try:
            asyncio.run(install_from_conda_forge())
        except (exceptions.SolverError, exceptions.GatewayError, exceptions.InstallerError) as error:
            sys.exit(
                f"conda-forge did not supply {', '.join(missing)}: {error}\n"
                "Put them in one folder and run: KUBEBUILDER_ASSETS=FOLDER make test"
            )
    if missing_system_packages() and shutil.which("apt-get"):
        try:
            install_with_apt()
        except subprocess.CalledProcessError as error:
            print(error, file=sys.stderr)
    if packages := missing_system_packages():
        sys.exit(
            f"The tests need promtool and Chromium. Get what is missing with:\n  {install_command(packages)}"
        )


if __name__ == "__main__":
    main()
