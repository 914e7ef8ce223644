"""Turns the lab's guest into an installed machine: usbeth in /usr/local, and a real systemd.

systemd is the first process of a PID namespace, and knows only the units that are named here.
"""

import functools
import shutil
import subprocess
from pathlib import Path

from bed import BUILD, Machine, wait_until

UNITS = Path("/run/test-units")
EXAMPLES = Path("/usr/local/share/doc/usbeth/examples")
DAEMONS = {
    "udevd": "Type=notify\nExecStart=/lib/systemd/systemd-udevd",
    "dbus": "ExecStart=dbus-daemon --config-file /run/bus.conf --nofork",
    "NetworkManager": "ExecStart=NetworkManager --no-daemon\nRuntimeDirectory=NetworkManager",
    "networkd": "Type=notify\nExecStart=/lib/systemd/systemd-networkd",
}
OPEN_BUS = """<busconfig><type>system</type><listen>unix:path=/run/dbus/system_bus_socket</listen>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/>
<allow receive_sender="*"/></policy></busconfig>"""


def write(path: str | Path, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def install_files() -> None:
    guest = Machine()
    guest.run("mount", "-o", "remount,bind,rw,nosuid", "/")  # into memory; the host's files stay
    guest.run("cp", "-r", str(BUILD / "guest/usr"), "/")
    guest.run("cmake", "--install", str(BUILD), "--prefix", "/usr/local", "--component", "usbeth")
    # The host's own settings must not count.
    for folder in "NetworkManager", "systemd", "udev", "usbeth":
        Path("/etc", folder).mkdir(exist_ok=True)
        guest.run("mount", "-t", "tmpfs", "etc", f"/etc/{folder}")
    Path("/etc/udev/rules.d").mkdir()
    Path("/etc/machine-id").unlink(missing_ok=True)
    write("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
    with open("/etc/passwd", "a") as users:
        for number, user in enumerate(("systemd-network", "dhcpcd", "avahi"), 60003):
            users.write(f"{user}:x:{number}:60001::/run:/bin/false\n")
    with open("/etc/group", "a") as groups:
        groups.write("avahi:x:60001:\nnetdev:x:60002:\n")
    write("/run/bus.conf", OPEN_BUS)
    Path("/run/dbus").mkdir()


@functools.cache
def boot() -> Machine:
    """Returns the machine on which to run systemctl."""
    install_files()
    for name, service in DAEMONS.items():
        write(UNITS / f"{name}.service", f"[Service]\n{service}\n")
    for name in "default", "sysinit", "basic", "network-online":
        write(UNITS / f"{name}.target", "[Unit]\n")
    write(
        "/etc/systemd/system.conf",
        "[Manager]\nDefaultStandardOutput=append:/run/units.log\nDefaultStandardError=inherit\n",
    )
    shutil.copy("/usr/local/lib/systemd/system/usbeth@.service", UNITS)
    write(UNITS / "service.d/log.conf", "[Service]\nStandardOutput=append:/run/units.log\n")
    Machine().run("mount", "-t", "cgroup2", "cgroup", "/sys/fs/cgroup")
    environment = {
        "container": "other",
        "SYSTEMD_UNIT_PATH": str(UNITS),
        "SYSTEMD_GENERATOR_PATH": "/none",
        "SYSTEMD_LOG_TARGET": "kmsg",
    }
    quiet = subprocess.DEVNULL
    # It ends with the guest.
    outer = subprocess.Popen(
        ["/usr/bin/unshare", "--pid", "--fork", "--mount-proc", "/lib/systemd/systemd"],
        env=environment,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
    )
    wait_until("systemd", Path("/run/systemd/private").exists)
    first = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
    return Machine("nsenter", "--pid", "--mount", "--target", first)


def unit_log() -> str:
    return Path("/run/units.log").read_text()
