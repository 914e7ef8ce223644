"""Where usbeth runs, and what can be switched while it does."""

import json
import os
import re
from pathlib import Path
from typing import Any

import traffic
from bed import BUILD, BedTest


class Probes(BedTest):
    def switch(self, action: str) -> Any:
        output = self.bed.near.run(str(BUILD / "usbeth"), "stats", "--json", "--probes", action)
        return json.loads(output)["probes"]

    def test_they_are_switched_and_reset_while_traffic_flows(self) -> None:
        self.assertEqual(self.switch("on")["on"], True)
        traffic.iperf3(self.bed, "--bytes=2M")
        probes = self.switch("off")
        self.assertFalse(probes["on"])
        for name in "rx_split", "tap_write", "tap_read", "tx_pack", "tx_submit":
            phase = probes["phases"][name]
            self.assertEqual(sum(phase["log2_ns"]), phase["count"])
            self.assertTrue(0 < phase["max_ns"] <= phase["sum_ns"])
            last = max(n for n, count in enumerate(phase["log2_ns"]) if count)
            self.assertEqual(last, min(phase["max_ns"].bit_length() - 1, 31))
        self.assertIn("tx_pack", self.bed.near.run(str(BUILD / "usbeth"), "stats"))
        self.assertEqual(self.switch("reset"), {"on": False, "phases": {}})


class Refusals(BedTest):
    def test_an_option_that_the_chip_cannot_follow_is_named_by_its_flag(self) -> None:
        for option in (
            "--rx-urb-size=1025",
            "--tx-urb-size=1024",
            "--legacy-mode",
            "--firmware=/dev/null --variant=rtl8153a-1",
        ):
            words = f"--chip r8153 --tap tap1 --emulate wire1 {option}".split()
            done = self.bed.near.attempt(str(BUILD / "usbeth"), *words)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(f"error: {option.split('=')[0]}: ", done.stderr)

    def test_a_list_of_cores_is_refused_if_one_is_missing(self) -> None:
        words = f"--chip r8153 --tap tap1 --emulate wire1 --cpu {min(os.sched_getaffinity(0))},1000"
        done = self.bed.near.attempt(str(BUILD / "usbeth"), *words.split())
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("--cpu 1000: there is no such core", done.stderr)


def threads_of(pid: int) -> dict[str, set[int]]:
    """The cores of each, by name."""
    return {
        (thread / "comm").read_text().strip(): os.sched_getaffinity(int(thread.name))
        for thread in Path(f"/proc/{pid}/task").iterdir()
    }


class AwayFromTheInterrupt(BedTest):
    """Needs two cores."""

    def test_usbeth_runs_on_the_other_core(self) -> None:
        assert self.bed.usbeth
        lines = re.findall(r"(\d+): +(\d+) +(\d+).*xhci_hcd", Path("/proc/interrupts").read_text())
        busiest = max(lines, key=lambda line: int(line[1]) + int(line[2]))
        cpu = int(Path(f"/proc/irq/{busiest[0]}/effective_affinity_list").read_text())
        self.assertEqual(os.sched_getaffinity(self.bed.usbeth.process.pid), {1 - cpu})
        self.assertEqual(self.bed.usbeth.stats()["settings"]["cpu"], 1 - cpu)
        # Under load there is no other core for these two.
        self.assertEqual(threads_of(self.bed.usbeth.process.pid)["usbeth-receive"], {cpu})
        napi = int(self.bed.near.run("pgrep", f"^napi/{self.bed.interface}-"))
        self.assertEqual(os.sched_getaffinity(napi), {cpu})
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, napi), -15)


class Chosen(BedTest):
    """Needs --cpu 0 --rt-priority 7."""

    def test_the_core_and_the_priority_are_the_users(self) -> None:
        assert self.bed.usbeth
        pid = self.bed.usbeth.process.pid
        self.assertEqual(
            threads_of(pid), {"usbeth": {0}, "usbeth-control": {0, 1}, "usbeth-log": {0, 1}}
        )
        self.assertEqual(os.sched_getscheduler(pid), os.SCHED_FIFO)
        self.assertEqual(os.sched_getparam(pid).sched_priority, 7)


class ChosenCores(BedTest):
    """Needs --cpu 0,1."""

    def test_a_second_thread_shares_them(self) -> None:
        assert self.bed.usbeth
        threads = threads_of(self.bed.usbeth.process.pid)
        self.assertEqual((threads["usbeth"], threads["usbeth-receive"]), ({0, 1}, {0, 1}))
