"""What capturing a frame costs the whole guest, in the x86 lab. The rig does not capture.

Usage, in the guest: capture_cost.py CHIP
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import peer
import traffic
from bed import BUILD, LabBed, wait_until
from tables import CHIPS, heading, row

# In the guest's seconds, of a thousand million instructions each.
WARM_UP, WINDOW = 0.2, 3


def instructions_so_far() -> int:
    # Idle time is kept to the nanosecond here; /proc/stat's busy columns are only sampled.
    timers = Path("/proc/timer_list").read_text()
    now = int(re.findall(r"now at (\d+)", timers)[0])
    return now - sum(map(int, re.findall(r"_sleeptime *: (\d+)", timers)))


def measure_capture(bed: LabBed) -> list[float]:
    """Instructions per frame written, by tcpdump and by usbeth."""
    record = 16 + 60
    costs = []
    for command in (
        ["tcpdump", "-i", "eth0", "-n", "-Z", "root", "-w", "/run/capture.pcap"],
        [str(BUILD / "usbeth"), "capture", "--quiet", "-w", "/run/capture.pcap"],
    ):
        output = Path(command[-1])
        output.write_bytes(b"")
        with bed.near.background(*command), traffic.far_service(bed, peer.serve_bursts):
            costs.append(record * cost_of_file(output))
    return costs


def cost_of_file(output: Path) -> float:
    """Instructions per byte by which it grows."""
    wait_until("frames", lambda: output.stat().st_size > 10_000)
    time.sleep(WARM_UP)
    instructions, size = instructions_so_far(), output.stat().st_size
    time.sleep(WINDOW)
    return (instructions_so_far() - instructions) / (output.stat().st_size - size)


def table() -> None:
    heading("Instructions per frame", "tcpdump on the kernel's driver", "usbeth capture", "Ratio")
    for chip, name in CHIPS.items():
        lab = [str(BUILD / "usbeth-lab"), "run", "--chip", chip, "--count-instructions"]
        command = [*lab, "--wire-rate=0", "--", sys.executable, "-B", __file__, chip]
        theirs, ours = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))
        row(name, f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    print(json.dumps(measure_capture(LabBed(sys.argv[1]))))
