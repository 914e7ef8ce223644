"""What the lab promises a command in the guest. test_promises.py runs this there, with an
AX88179 as eth0 and an RTL8153 as eth1."""

import contextlib
import errno
import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterator
from pathlib import Path

from bed import Machine, wait_until

near, far, far1 = Machine(), Machine("far"), Machine("far1")


def sysfs(interface: str, name: str) -> Path:
    return Path("/sys/class/net", interface, name)


@contextlib.contextmanager
def controller_interrupt_masked() -> Iterator[None]:
    msi_x, function_mask = 0x11, 0x40
    with open("/sys/bus/usb/devices/usb1/../config", "r+b", 0) as file:
        config = file.read()
        at = config[0x34]
        while config[at] != msi_x:
            at = config[at + 1]
        os.pwrite(file.fileno(), bytes([config[at + 3] | function_mask]), at + 3)
        try:
            yield
        finally:
            os.pwrite(file.fileno(), bytes([config[at + 3]]), at + 3)


class InGuest(unittest.TestCase):
    def test_each_adapter_is_up_on_its_driver_with_a_far_end_of_its_own(self) -> None:
        for interface, driver, machine, addresses in (
            ("eth0", "ax88179_178a", far, ["198.18.0.2", "2001:db8::2"]),
            ("eth1", "r8152", far1, ["198.19.0.2", "2001:db8:1::2"]),
        ):
            self.assertEqual(sysfs(interface, "device/driver").resolve().name, driver)
            self.assertEqual(sysfs(interface, "carrier").read_text(), "1\n")
            wire = machine.ip_json("address", "show", "wire")[0]
            self.assertEqual([entry["local"] for entry in wire["addr_info"]][:2], addresses)
            for address, port in zip(addresses, ["5201", "5202"], strict=True):
                report = near.run("iperf3", "-c", address, "-p", port, "-n", "100K", "--json")
                self.assertNotIn("error", json.loads(report))

    def test_a_guest_that_is_late_for_its_interrupt_loses_no_usb_completion(self) -> None:
        def sent() -> int:
            return int(sysfs("eth0", "statistics/tx_packets").read_text())

        so_sndbufforce = 32
        wanted = sent() + 300  # more than the event ring holds
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw, controller_interrupt_masked():
            raw.setsockopt(socket.SOL_SOCKET, so_sndbufforce, 1 << 22)
            raw.bind(("eth0", 0))
            for _ in range(300):
                raw.send(b"\x02" * 60)
            time.sleep(0.5)
        wait_until("their completions", lambda: sent() >= wanted, 4)

    def test_only_tmp_and_run_are_writable(self) -> None:
        for folder in "/tmp", "/run":
            tempfile.TemporaryFile(dir=folder).close()
        with self.assertRaises(OSError) as caught:
            Path("/etc/usbeth-lab-test").touch()
        self.assertEqual(caught.exception.errno, errno.EROFS)

    def test_the_processor_lacks_what_qemu_emulates_wrongly_or_slowly(self) -> None:
        words = set(Path("/proc/cpuinfo").read_text().split())
        self.assertEqual(words & {"avx2", "cx16", "erms", "fsrm"}, {"avx2"})

    def test_modules_load_on_demand(self) -> None:
        near.run("modprobe", "--all", "usbmon", "pktgen")
        near.run("tc", "qdisc", "add", "dev", "lo", "root", "sfq")
        self.assertTrue(Path("/dev/usbmon0").exists())
        self.assertTrue(Path("/dev/bus/usb/002/002").exists())

    def test_far_passes_streams_and_status_and_runs_concurrently(self) -> None:
        data = random.Random(1).randbytes(500_000)
        command = ["far", "sh", "-c", 'cat; printf %s "$0" >&2; exit 9', "a 'b'"]
        with far.background("sleep", "60"):
            done = subprocess.run(command, input=data, capture_output=True, timeout=60)
        self.assertEqual((done.returncode, done.stderr), (9, b"a 'b'"))
        self.assertTrue(done.stdout == data)
        self.assertEqual(far.attempt("no-such-program").returncode, 127)

    def test_killing_far_ends_its_program(self) -> None:
        script = "trap '' TERM; echo $$; sleep 60"
        with far.background("sh", "-c", script) as process:
            assert process.stdout
            pid = process.stdout.readline().strip()
            far.run("sh", "-c", 'kill -0 "$0"', pid)
            os.kill(process.pid, signal.SIGKILL)
        wait_until("its end", lambda: far.attempt("sh", "-c", 'kill -0 "$0"', pid).returncode)

    def test_a_cable_is_pulled_on_its_own_adapter_and_far_still_answers(self) -> None:
        near.run("lab-cable", "eth1", "down")
        speeds = [a["link_speed"] for a in json.loads(near.run("lab-emulator")).values()]
        self.assertEqual(speeds, [1000, 0])
        far1.run("true")
        near.run("lab-cable", "eth1", "up")
        wait_until("eth1's return", lambda: near.pings("198.19.0.2"))
        self.assertEqual(near.attempt("lab-cable", "sideways").returncode, 2)

    def test_the_emulators_report_counters_and_register_writes(self) -> None:
        report = json.loads(near.run("lab-emulator"))
        for interface in "eth0", "eth1":
            state = report[interface]
            self.assertEqual(state["mac"], sysfs(interface, "address").read_text().strip())
            self.assertGreater(state["counters"]["control.urbs"], 10)
            self.assertEqual(state["violations"], [])
            self.assertIn("phy", [write["space"] for write in state["register_writes"]])


if __name__ == "__main__":
    unittest.main()
