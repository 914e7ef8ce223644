"""A root in the lab's guest that holds nothing but BusyBox, iperf3 and the unpacked archive."""

import contextlib
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bed import BUILD, Machine

ROOT = Path("/run/busybox-root")
# Neither a shell nor the loader may take this name apart.
FOLDER = "/opt/it's: $HOME"
USBETH = f"{FOLDER}/usbeth"


def newest(pattern: str) -> Path:
    found = sorted(BUILD.glob(pattern), key=os.path.getmtime)
    assert found, f"there is no {BUILD / pattern}; run scripts/package"
    return found[-1]


def inside(path: str) -> Path:
    return ROOT / path.lstrip("/")


def libraries_of(program: str | Path) -> list[str]:
    """With the loader."""
    return re.findall(r"(/\S+) \(0x", Machine().run("ldd", str(program)))


def add_busybox() -> None:
    shutil.copy("/run/lab/busybox/busybox", inside("/bin"))
    Machine("chroot", str(ROOT)).run("/bin/busybox", "--install", "-s", "/bin")


def add_iperf3() -> None:
    """Its libraries lie where only it looks."""
    home = inside("/opt/iperf3")
    home.mkdir(parents=True)
    for file in "/usr/bin/iperf3", *libraries_of("/usr/bin/iperf3"):
        shutil.copy(file, home)
    loader = next(home.glob("ld-linux*")).name
    inside("/bin/iperf3").write_text(
        f'#!/bin/sh\nexec /opt/iperf3/{loader} --library-path /opt/iperf3 /opt/iperf3/iperf3 "$@"\n'
    )
    inside("/bin/iperf3").chmod(0o755)


def add_archive() -> None:
    archive = newest(f"usbeth-*-{platform.machine()}.tar.gz")
    Machine().run("/run/lab/busybox/tar", "-xzf", str(archive), "-C", str(inside("/opt")))
    inside(f"/opt/{archive.name.removesuffix('.tar.gz')}").rename(inside(FOLDER))


@contextlib.contextmanager
def busybox_root() -> Iterator[Machine]:
    guest = Machine()
    ROOT.mkdir(exist_ok=True)
    guest.run("mount", "-t", "tmpfs", "-o", "mode=755", "root", str(ROOT))
    try:
        for folder in "bin", "dev", "etc", "proc", "run", "sys", "tmp":
            inside(folder).mkdir()
        inside("tmp").chmod(0o1777)
        for folder in "/dev", "/proc", "/sys":
            guest.run("mount", "--rbind", folder, str(inside(folder)))
        add_busybox()
        add_iperf3()
        add_archive()
        yield Machine("chroot", str(ROOT), "/bin/env", "-i", "PATH=/bin:/sbin:/usr/sbin")
    finally:
        subprocess.run(["umount", "--lazy", ROOT], check=True)
