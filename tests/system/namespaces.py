"""What every system test needs of the machine: namespaces of its own, and TAPs in them."""

import os
import subprocess
import sys
from typing import NoReturn

from bed import BUILD

SKIPPED = 77  # ctest's SKIP_RETURN_CODE


def unshare_command() -> list[str]:
    """A prefix that runs a command as root of new namespaces, which end with it."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *user, "--net", "--pid", "--kill-child"]


def cannot_run(reason: str) -> NoReturn:
    """Exits as skipped, or in CI as failed."""
    print(f"cannot run {reason}", file=sys.stderr)
    sys.exit(1 if os.environ.get("CI") == "true" else SKIPPED)


def require_board() -> None:
    command = [str(BUILD / "usbeth-lab"), "bench", "--board=pi4", "--chip=r8153", "--dry-run"]
    probe = subprocess.run(command, capture_output=True, text=True, cwd=BUILD)
    if probe.returncode != 0:
        cannot_run(f"without the board: {probe.stderr}")


def require_namespaces() -> None:
    probe = subprocess.run(
        [*unshare_command(), "sh", "-c", ": <>/dev/net/tun"], capture_output=True, text=True
    )
    if probe.returncode != 0:
        cannot_run(f"without namespaces and /dev/net/tun: {probe.stderr}")
