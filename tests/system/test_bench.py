"""The rig counts what really happened, on the interface that it names.

In the lab there is an RTL8153 as eth0 and an AX88179 as eth1.
"""

import json
from pathlib import Path
from typing import Any

from bed import FAR_IPV4, NEAR_IPV4, BedTest, Machine
from benching import bench, controller_interrupts, running_bench

SERVERS = {"eth0": FAR_IPV4, "eth1": "198.19.0.2"}
FAR_ENDS = {"eth0": Machine("far"), "eth1": Machine("far1")}


def emulator_counters(interface: str) -> Any:
    return json.loads(Machine().run("lab-emulator"))[interface]["counters"]


def emulator_urbs(interface: str, driver: str) -> int:
    """Of a kernel driver the rig knows only the device's total, control transfers included."""
    counters = emulator_counters(interface)
    endpoints = ["bulk_in", "bulk_out"] + (["control"] if driver == "kernel" else [])
    return sum(counters[f"{endpoint}.urbs"] for endpoint in endpoints)


class Counts(BedTest):
    def check_counts(self, interface: str) -> None:
        """Holds the rig inside its window, and counts the traffic of that time independently.

        A mirror run without a prefix suits this, as it sends nothing itself.
        """
        server, far = SERVERS[interface], FAR_ENDS[interface]
        options = f"--adapter {interface} --workload mirror --set pps=10 --no-trace"
        options += " --driver kernel,usbeth"
        expected = []
        with running_bench(options, server, seconds=2) as rig:
            for driver in "kernel", "usbeth":
                rig.read_until("Type this at the far end")
                near_address = server[:-1] + "1"
                far.run("ping", "-nq", "-c25", "-l25", near_address)
                with rig.stopped_in_window():
                    interrupts, urbs = controller_interrupts(), emulator_urbs(interface, driver)
                    far.run("ping", "-nqf", "-c2000", near_address)
                    urbs = emulator_urbs(interface, driver) - urbs
                    expected.append((controller_interrupts() - interrupts, urbs))
            runs = rig.finish()["runs"]

        self.assertEqual([run["driver"] for run in runs], ["kernel", "usbeth"])
        for run, (interrupts, urbs) in zip(runs, expected, strict=True):
            window = run["window"]
            counted_interrupts = sum(cpu["controller_interrupts"] for cpu in window["cpus"])
            counted_urbs = window.get("urbs") or window["tx"]["urbs"] + window["rx"]["urbs"]
            print(
                f"{interface} {run['driver']}: {counted_interrupts} interrupts for {interrupts},",
                f"{counted_urbs} URBs for {urbs}",
            )
            self.assertGreater(min(interrupts, urbs), 1000)
            self.assertAlmostEqual(counted_interrupts, interrupts, delta=interrupts / 100)
            self.assertAlmostEqual(counted_urbs, urbs, delta=urbs / 100)

    def test_interrupts_and_urbs_of_the_rtl8153(self) -> None:
        self.check_counts("eth0")

    def test_interrupts_and_urbs_of_the_ax88179(self) -> None:
        self.check_counts("eth1")

    def test_without_tso_the_kernels_ax88179_driver_sends_one_frame_per_urb(self) -> None:
        drivers = "kernel,kernel-no-tso,usbeth,usbeth-single"
        options = f"--adapter ax88179 --workload tcp-tx --set streams=1 --driver {drivers}"
        runs = bench(options, SERVERS["eth1"], seconds=0.5)["runs"]
        traces = {run["driver"]: run["trace"]["tx"] for run in runs if "trace" in run}
        # By size, which the trace alone gives: a full frame and its header are 1522 bytes.
        sizes = {driver: tx["bytes"] / tx["urbs"] for driver, tx in traces.items()}
        print("bytes per URB:", sizes)
        self.assertTrue(1400 < sizes["kernel-no-tso"] < 1530, sizes)
        self.assertTrue(1400 < sizes["usbeth-single"] < 1530, sizes)
        self.assertGreater(sizes["usbeth"], 1530)
        print(
            "frames per URB:", {driver: tx["frames"] / tx["urbs"] for driver, tx in traces.items()}
        )
        # With TSO the interface counts a packet of many frames as one, and the rig must not.
        (kernel,) = (
            run["window"]["tx"] for run in runs if "trace" in run and run["driver"] == "kernel"
        )
        self.assertGreater(kernel["frames"], kernel["packets"])


class OfARunningDriver(BedTest):
    def test_its_tap_is_measured_as_usbeths_and_labelled_as_emulated(self) -> None:
        # The bed's /proc, /sys and /run are those of the machine outside.
        mounts = 'mount -t sysfs sys /sys && mount -t tmpfs run /run && exec "$@"'
        prefix = "unshare", "--mount-proc", "sh", "-c", mounts, "sh"
        with running_bench("--adapter tap0 --workload tcp-rx", seconds=0.5, prefix=prefix) as rig:
            result = rig.finish()
        statuses = {run["driver"]: run["status"] for run in result["runs"]}
        self.assertEqual(statuses, {"kernel": "skipped", "kernel-tuned": "skipped", "usbeth": "ok"})
        self.assertIs(result["emulated"], True)


class TwoWaysToOneServer(BedTest):
    def test_traffic_crosses_the_interface_under_test_both_ways(self) -> None:
        near, far = self.bed.near, self.bed.far
        self.lab.join_cables()
        near.ip("address add 198.18.0.3/24 dev eth1", f"route add {FAR_IPV4} dev eth1")
        near.ip("neighbour flush all")
        Path("/proc/sys/net/ipv4/conf/all/rp_filter").write_text("1")
        # Left alone, eth0's own traffic now takes eth1 both ways.
        self.bed.wait_for_ping(FAR_IPV4, "-I", NEAR_IPV4)
        (learnt,) = far.ip_json("neighbour", "show", NEAR_IPV4, "dev", "switch")
        self.assertEqual(learnt["lladdr"], self.bed.link("eth1")["address"])

        before = {name: emulator_counters(name) for name in SERVERS}
        options = "--adapter eth0 --driver kernel,usbeth --workload tcp-duplex --no-trace"
        runs = bench(options)["runs"]
        after = {name: emulator_counters(name) for name in SERVERS}
        self.assertEqual([run["status"] for run in runs], ["ok", "ok"])
        for way, endpoint in ("tx", "bulk_out.bytes"), ("rx", "bulk_in.bytes"):
            crossed = {n: after[n][endpoint] - before[n][endpoint] for n in after}
            delivered = sum(run[way]["bytes"] for run in runs)
            self.assertGreater(crossed["eth0"], delivered)
            self.assertLess(crossed["eth1"], 20000)  # broadcasts
