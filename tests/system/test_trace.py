"""`usbeth trace` on a live adapter, against the emulator's and the kernel's own counts."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from typing import Any
from unittest import mock

import traffic
from bed import BUILD, FAR_IPV4, NEAR_IPV4, PATIENCE, BedTest, Machine
from benching import controller_interrupts

USBETH = str(BUILD / "usbeth")
INSTANCES = Path("/sys/kernel/tracing/instances")
PROBES = Path("/sys/kernel/tracing/dynamic_events")


class Traced(BedTest):
    @contextlib.contextmanager
    def tracing(self, *options: str) -> Iterator[subprocess.Popen[str]]:
        command = [USBETH, "trace", "--json", "--duration=120", *options]
        with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
            try:
                assert process.stderr
                self.assertIn("tracing port", process.stderr.readline())
                yield process
            finally:
                process.kill()

    def ended(self, process: subprocess.Popen[str]) -> Any:
        process.send_signal(signal.SIGINT)
        trace = json.loads(process.communicate()[0])
        self.assertEqual(process.returncode, 0)
        return trace

    def start_container(self) -> None:
        """Its interface has the same name as the adapter's."""
        name = self.bed.interface
        self.bed.near.ip(
            "netns add box",
            f"link add to-box type veth peer name {name} netns box",
            "address add 192.0.2.1/24 dev to-box",
            "link set to-box up",
        )
        self.addCleanup(self.bed.near.ip, "link delete to-box", "netns delete box")
        box = Machine("ip", "netns", "exec", "box")
        box.ip(f"address add 192.0.2.2/24 dev {name}", f"link set {name} up")


class Agreement(Traced):
    def counts(self) -> Counter[str]:
        return Counter(self.lab.emulator()["counters"], interrupts=controller_interrupts())

    def assert_agrees(self, trace: Any, least: Counter[str], most: Counter[str]) -> None:
        seen = trace["interrupts"]
        bulk = {e["direction"]: e for e in trace["endpoints"] if e["type"] == "bulk"}
        traced = {"interrupts": seen["count"]}
        for way in "in", "out":
            traced[f"bulk_{way}.urbs"] = bulk[way]["urbs"]["completed"]
            traced[f"bulk_{way}.bytes"] = bulk[way]["urbs"]["bytes"]
            self.assertGreater(least[f"bulk_{way}.bytes"], 1_000_000)
            self.assertGreater(bulk[way]["completion_us"]["p50"], 0)
        for key, count in traced.items():
            print(f"{trace['source']}: {count} {key} for {least[key]} to {most[key]}")
            self.assertGreater(least[key], 100, key)
            self.assertIn(count, range(least[key], most[key] + 1), key)
        completed = trace["urbs"]["completed"]
        self.assertAlmostEqual(seen["to_completion_ns"]["count"], completed, delta=completed / 100)
        # Packets are matched to URBs by their order, which may miss a few.
        received = range(least["bulk_in.urbs"] * 99 // 100, most["bulk_in.urbs"] + 1)
        self.assertIn(seen["to_stack_ns"]["count"], received)

    def test_both_sources_count_the_emulators_urbs_and_the_kernels_interrupts(self) -> None:
        self.bed.near.run("modprobe", "usbmon")
        self.addCleanup(self.bed.near.run, "modprobe", "-r", "usbmon")
        name = "--tap" if self.bed.usbeth else "--interface", self.bed.interface
        timeline = Path(self.enterContext(tempfile.TemporaryDirectory()), "timeline.json")
        tracepoints = "--source=xhci", f"--timeline={timeline}"
        # The stack sends frames of its own at any time, so the counts are read just inside the
        # trace's ends, and just outside them.
        at_first = self.counts()
        with self.tracing(*name) as usbmon, self.tracing(*name, *tracepoints) as xhci:
            before = self.counts()
            for direction in [], ["--reverse"]:
                traffic.iperf3(self.bed, "--bytes=5M", *direction)
            least = self.counts() - before
            for source, process in ("usbmon", usbmon), ("xhci", xhci):
                trace = self.ended(process)
                self.assertEqual((trace["source"], trace["lost_events"]), (source, 0))
                self.assertEqual(trace["urbs"]["errors"], 0 if source == "usbmon" else None)
                self.assert_agrees(trace, least, self.counts() - at_first)
        seen = trace["interrupts"]
        self.assertEqual(list(INSTANCES.iterdir()), [])
        kinds = [event.get("cat") for event in json.loads(timeline.read_text())["traceEvents"]]
        self.assertEqual(kinds.count("interrupt"), seen["count"])
        self.assertEqual(kinds.count("packet"), sum(cpu["packets"] for cpu in seen["cpus"]))
        self.assertLessEqual({"task", "softirq", "completion"}, set(kinds))


class Containers(Traced):
    def received(self) -> int:
        return int(Path("/sys/class/net", self.bed.interface, "statistics/rx_packets").read_text())

    def test_only_the_adapters_packets_count(self) -> None:
        self.start_container()
        at_first = self.received()
        with self.tracing() as process:
            before = self.received()
            with self.bed.near.background("ping", "-nq", "-f", "-c300", "192.0.2.2") as inside:
                self.bed.near.run("ping", "-nq", "-f", "-c100", FAR_IPV4)
                self.assertEqual(inside.wait(PATIENCE), 0)
            least = self.received() - before
            trace = self.ended(process)
        self.assertGreaterEqual(least, 100)
        for step in "packets", "processed":
            counted = sum(cpu[step] for cpu in trace["interrupts"]["cpus"])
            self.assertIn(counted, range(least, self.received() - at_first + 1))
        self.assertGreater(trace["interrupts"]["to_stack_ns"]["count"], 0)
        self.assertEqual(trace["warnings"], [])
        self.assertEqual(PROBES.read_text(), "")


class ContainerCorners(Traced):
    def test_one_that_starts_during_the_trace_gives_a_warning(self) -> None:
        with self.tracing() as process:
            self.start_container()
            self.bed.near.run("ping", "-nq", "-f", "-c200", "192.0.2.2")
            (warning,) = self.ended(process)["warnings"]
        self.assertIn("Another network namespace", warning)

    def test_restore_removes_the_probes_of_a_killed_trace(self) -> None:
        self.start_container()
        with self.tracing():
            pass
        self.assertIn("usbeth", PROBES.read_text())
        self.bed.near.run(USBETH, "restore")
        self.assertEqual((PROBES.read_text(), list(INSTANCES.iterdir())), ("", []))


class PlantedDelay(Traced):
    def test_it_shows_between_the_completion_and_the_stack_and_nowhere_else(self) -> None:
        planted = {"LD_PRELOAD": str(BUILD / "tests/system/libdelay_writes.so")}
        for environment, delayed in ({}, False), (planted, True):
            with (
                mock.patch.dict(os.environ, environment),
                self.bed.driven_by_usbeth(),
                self.tracing() as process,
            ):
                self.bed.far.run("ping", "-nq", "-c9", "-i0.1", NEAR_IPV4)
                seen = self.ended(process)["interrupts"]
            steps = "duration_ns", "to_completion_ns", "completion_to_stack_ns"
            milliseconds = [seen[step]["p50"] / 1e6 for step in steps]
            print("planted:" if delayed else "as it is:", milliseconds)
            self.assertEqual([ms >= 50 for ms in milliseconds], [False, False, delayed])


class Tidiness(Traced):
    def test_a_killed_trace_stops_and_the_next_removes_its_instance(self) -> None:
        with self.tracing("--source=xhci"):
            (instance,) = INSTANCES.iterdir()
            self.assertEqual((instance / "tracing_on").read_text(), "1\n")
        self.assertEqual((instance / "tracing_on").read_text(), "0\n")
        self.assertIn("(xhci)", self.bed.near.run(USBETH, "trace", "--duration=0.1"))
        self.assertEqual(list(INSTANCES.iterdir()), [])

    def test_without_usbmon_it_says_what_to_run(self) -> None:
        done = self.bed.near.attempt(USBETH, "trace", "--source=usbmon")
        self.assertEqual(done.returncode, 1)
        self.assertIn("modprobe usbmon", done.stderr)
