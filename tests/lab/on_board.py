"""What the lab promises a command on the board. test_board.py runs this on a pi4 at 1000 MHz, with
an AX88179 as eth0, an RTL8153B as eth1, and a shared folder as the argument.

The times here are the board's, which the host's load does not change."""

import array
import cmath
import fcntl
import json
import os
import re
import struct
import sys
import time
import unittest
from pathlib import Path
from typing import Any

from bed import FAR_IPV4, Machine, wait_until

near, far = Machine(), Machine("far")
SHARED = Path(sys.argv.pop())


def emulator(interface: str) -> Any:
    return json.loads(near.run("lab-emulator"))[interface]


def controller_interrupt() -> list[str]:
    """Its number, and its count on each core."""
    lines = Path("/proc/interrupts").read_text().splitlines()
    (line,) = (line for line in lines if "xhci_hcd" in line)
    return line.replace(":", " ").split()[:5]


def far_segments() -> tuple[int, int]:
    lines = far.run("cat", "/proc/net/snmp").splitlines()
    tcp = dict(zip(*(line.split() for line in lines if line.startswith("Tcp:")), strict=True))
    return int(tcp["InSegs"]), int(tcp["OutSegs"])


def keep_busy() -> Any:
    return near.background("sh", "-c", "while :; do :; done")


class OnBoard(unittest.TestCase):
    def stay_on(self, cpu: int) -> None:
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cpu})

    def test_it_is_an_arm64_machine_whose_dma_is_not_coherent(self) -> None:
        self.assertEqual((os.uname().machine, os.cpu_count()), ("aarch64", 4))
        tree = Path("/sys/firmware/devicetree/base")
        self.assertIn("model of a Raspberry Pi 4", (tree / "model").read_text())
        self.assertEqual(list(tree.rglob("dma-coherent")), [])

    def test_a_core_runs_a_quarter_of_its_clock_but_for_set_up(self) -> None:
        def count() -> tuple[int, float]:
            state = json.loads(near.run("lab-board"))
            return state["instructions"][3], state["seconds"]

        self.stay_on(3)
        # Without a busy loop, the core would idle while lab-board waits for the host's files.
        with keep_busy():
            count()  # gives the busy loop time to start
            before, start = count()
            time.sleep(0.5)
            after, end = count()
        self.assertAlmostEqual((after - before) / (end - start) / 250e6, 1, delta=0.02)

        near.run("lab-board", "full")
        self.addCleanup(near.run, "lab-board", "fixed")
        self.assertEqual(count()[0], count()[0])

    def test_the_far_end_has_the_boards_clock(self) -> None:
        # The host takes several times as long over a busy board.
        script = "date +%s.%N; timeout 0.3 sleep 9; sleep 0.2; date +%s.%N"
        with keep_busy():
            start = time.monotonic()
            first, last = map(float, far.run("sh", "-c", script).split())
            here = time.monotonic() - start
            ping = far.run("ping", "-n", "-c", "3", "-i", "0.01", "198.18.0.1")
        self.assertTrue(0.5 <= last - first <= here < 2, (last - first, here))
        self.assertLess(min(map(float, re.findall(r"time=([\d.]+)", ping))), 1)

    def test_the_interrupt_refuses_to_move(self) -> None:
        number, *counts = controller_interrupt()
        self.assertEqual(counts[1:], ["0"] * 3)
        with self.assertRaises(OSError):
            Path(f"/proc/irq/{number}/smp_affinity_list").write_text("1")

    def test_the_far_end_is_held_back_not_dropped(self) -> None:
        near.run("iperf3", "-c", "198.19.0.2", "-P", "10", "-R", "-n", "10M")
        counters = emulator("eth1")["counters"]
        self.assertGreater(counters["pause_frames"], 0)
        self.assertEqual(counters["drops.rx_wire_queue"], 0)

    def test_completions_come_only_every_40_microseconds(self) -> None:
        self.stay_on(0)
        usbdevfs_control, get_status = 0xC0185500, (0x80, 0, 0, 0, 2, 1000)
        status = array.array("H", [0])
        request = struct.pack("BBHHHIP", *get_status, status.buffer_info()[0])
        phases = []
        with open("/dev/bus/usb/002/002", "r+b", 0) as device:
            for length in range(200):
                sum(range(length))  # so that the requests start at all phases
                fcntl.ioctl(device, usbdevfs_control, request)
                phases.append(cmath.rect(1, time.monotonic_ns() % 40_000 / 40_000 * cmath.tau))
        self.assertGreater(abs(sum(phases)) / len(phases), 0.5)

    def test_the_far_end_acknowledges_every_second_segment(self) -> None:
        # Linux also acknowledges the last segment of an odd burst, if iperf3 reads it at once.
        near.run("ip", "link", "set", "eth0", "gso_max_segs", "10")
        with near.background("iperf3", "-c", FAR_IPV4, "-p", "5202", "-Z"):
            time.sleep(0.2)
            before = far_segments()
            time.sleep(0.1)
            received, sent = (now - then for now, then in zip(far_segments(), before, strict=True))
        self.assertAlmostEqual(received / sent, 2, delta=0.1)

    def test_variants_faults_and_shares_work(self) -> None:
        self.assertEqual(emulator("eth1")["variant"], "rtl8153b")
        near.run("lab-fault", "eth1", "link-flap")
        self.assertEqual(emulator("eth1")["link_speed"], 0)
        wait_until("eth1's return", lambda: near.pings("198.19.0.2"))
        (SHARED / "out").write_text("from the board")


if __name__ == "__main__":
    unittest.main(verbosity=2)
