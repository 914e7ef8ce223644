"""60-byte frames at gigabit line rate, as from a mirror port, on the rockpro64.

The emulator's generator sends them, once for each boot. Usage, in the guest: mirror.py TAKER
"""

import contextlib
import json
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bed import BUILD, LabBed, Machine, wait_until
from board import DRIVERS
from tables import heading, row

FRAMES = 1_488_000
USBETH = str(BUILD / "usbeth")
TAKERS = {**DRIVERS, "capture": "`usbeth capture`"}


def capture() -> float:
    """Frames a second, by the capture's own timestamps."""
    Machine().run("lab-board", "fixed")
    options = f"--count {FRAMES} --seconds 3 --snap-length 16 --quiet -w /tmp/mirror.pcap"
    Machine().run(USBETH, "capture", *options.split())
    Machine().run("lab-board", "full")
    header, record = 24, 32
    content = Path("/tmp/mirror.pcap").read_bytes()
    per_second = 1e9 if content[:4] == bytes.fromhex("4d3cb2a1") else 1e6
    first, last = (struct.unpack_from("<II", content, at) for at in (header, len(content) - record))
    seconds = float(last[0] - first[0] + (last[1] - first[1]) / per_second)
    return (len(content) - header) // record / seconds


def receive(driver: str) -> float:
    """Frames a second that reach the network stack."""
    bed = LabBed("r8153")
    if driver == "kernel-tuned":
        bed.near.run(USBETH, "tune")
    with bed.driven_by_usbeth() if driver == "usbeth" else contextlib.nullcontext():

        def processed() -> tuple[float, int]:
            lines = Path("/proc/net/softnet_stat").read_text().splitlines()
            return time.monotonic(), sum(int(line.split()[0], 16) for line in lines)

        before = processed()[1]
        bed.near.run("lab-board", "fixed")
        bed.near.ip(f"link set {bed.interface} promisc on")
        wait_until("the frames", lambda: processed()[1] > before + 10_000)
        time.sleep(0.2)
        start = processed()
        time.sleep(0.5)
        end = processed()
        bed.near.ip(f"link set {bed.interface} promisc off")
        bed.near.run("lab-board", "full")
    return (end[1] - start[1]) / (end[0] - start[0])


def table() -> None:
    def boot(taker: str) -> float:
        lab = f"run --board=rockpro64 --chip=r8153 --generate={FRAMES} --timeout=1800 --".split()
        command = [str(BUILD / "usbeth-lab"), *lab, sys.executable, "-B", __file__, taker]
        return float(json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL)))

    heading("", *TAKERS.values())
    with ThreadPoolExecutor(2) as pool:
        row("Frames a second", *(f"{round(rate, -3):,.0f}" for rate in pool.map(boot, TAKERS)))


if __name__ == "__main__":
    Machine().run("lab-board", "full")
    print(json.dumps(capture() if sys.argv[1] == "capture" else receive(sys.argv[1])))
