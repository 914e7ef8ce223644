"""One upload whose acknowledgements come late or in clumps, as over Wi-Fi, LTE or a long path.

It runs in the x86 lab, on a link of 100 Mbit/s, which the guest's processor can fill.
Usage: late_acks.py measure (in the guest), or late_acks.py hold DELAY PERIOD (at the far end)
"""

import collections
import contextlib
import fcntl
import json
import math
import os
import select
import socket
import statistics
import struct
import subprocess
import sys
import time
from pathlib import Path

from bed import BUILD, FAR_IPV4, NEAR_IPV4, LabBed, Machine
from board import require
from routing import new_host
from tables import heading, row

REPEATS = 5
# The delay, and the time between clumps, in seconds.
PATHS = {
    "Clumps of 10 ms": (0, 0.01),
    "Clumps of 20 ms": (0, 0.02),
    "Clumps of 40 ms": (0, 0.04),
    "50 ms of delay": (0.05, 0),
}
SCRIPT = sys.executable, "-B", __file__
TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001


def hold_replies(delay: float, period: float) -> None:
    """At the far end, whose kernel may have no netem: routes its replies through this process."""
    tun = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"late", IFF_TUN_NO_PI))
    Machine().ip("link set late up txqueuelen 10000", f"route add {NEAR_IPV4}/32 dev late")
    wire = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"wire")
    held: collections.deque[tuple[float, bytes]] = collections.deque()
    print("ready", flush=True)
    end = time.monotonic() + 120
    while (now := time.monotonic()) < end:
        while held and held[0][0] <= now:
            wire.sendto(held.popleft()[1], (NEAR_IPV4, 0))
        select.select([tun], [], [], max(held[0][0] - time.monotonic(), 0) if held else 1)
        with contextlib.suppress(BlockingIOError):
            while packet := os.read(tun, 2000):
                due = time.monotonic() + delay
                if packet[0] >> 4 == 4:
                    held.append((math.ceil(due / period) * period if period else due, packet))


def host_behind_this_one() -> Machine:
    host = new_host("lan")
    Machine().ip(
        "link add lan0 up type veth peer name eth0 netns lan", "address add 10.0.0.1/24 dev lan0"
    )
    host.ip(
        "link set eth0 up", "address add 10.0.0.2/24 dev eth0", "route add default via 10.0.0.1"
    )
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    chain = "type nat hook postrouting priority srcnat; ip saddr 10.0.0.2 masquerade;"
    Machine().run("nft", f"table ip nat {{ chain out {{ {chain} }}; }}")
    return host


def upload(bed: LabBed, sender: Machine, path: tuple[float, float]) -> float:
    """Mbit/s over four seconds, after three that are left out."""
    with bed.far.background(*SCRIPT, "hold", *map(str, path)) as holder:
        assert holder.stdout and holder.stdout.readline() == "ready\n"
        options = f"--client {FAR_IPV4} --omit 3 --time 4 --congestion cubic --json"
        report = json.loads(sender.run("iperf3", *options.split()))
    return float(report["end"]["sum_received"]["bits_per_second"]) / 1e6


def measure() -> dict[str, list[float]]:
    """For each path and sender, the kernel's median and usbeth's. The drivers take turns."""
    bed = LabBed("r8153")
    senders = {"local": bed.near, "forwarded": host_behind_this_one()}
    runs: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
    for driver in ["kernel", "usbeth"] * REPEATS:
        with bed.driven_by_usbeth() if driver == "usbeth" else contextlib.nullcontext():
            for title, path in PATHS.items():
                for place, sender in senders.items():
                    rate = upload(bed, sender, path)
                    print(f"{driver}, {title}, {place}: {rate:.1f}", file=sys.stderr)
                    runs[f"{title}, {place}"].setdefault(driver, []).append(rate)
    return {name: [statistics.median(x) for x in each.values()] for name, each in runs.items()}


def table() -> None:
    lab = str(BUILD / "usbeth-lab"), "run", "--chip=r8153", "--link-speed=100", "--timeout=3600"
    output = subprocess.check_output([*lab, "--", *SCRIPT, "measure"], stdin=subprocess.DEVNULL)
    medians = json.loads(output)
    heading("One upload, Mbit/s", "Kernel", "usbeth", "Ratio")
    for name, (kernel, usbeth) in medians.items():
        row(name, f"{kernel:.1f}", f"{usbeth:.1f}", f"{usbeth / kernel:.2f}")
    require({f"{name} is within 15%": ours >= 0.85 * its for name, (its, ours) in medians.items()})


if __name__ == "__main__":
    if sys.argv[1] == "hold":
        hold_replies(*map(float, sys.argv[2:]))
    else:
        print(json.dumps(measure()))
