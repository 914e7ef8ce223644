"""However a benchmark ends, the machine is as before, and the result says what happened.

The lab has an RTL8153 as eth0 and an AX88179 as eth1.
"""

import os
import re
import signal
from pathlib import Path
from typing import Any

from bed import FAR_IPV4, BedTest
from benching import bench, running_bench


def outcomes(result: Any) -> list[tuple[str, str, str]]:
    return [(run["driver"], run["workload"]["name"], run["status"]) for run in result["runs"]]


class Restoring(BedTest):
    def state(self) -> dict[str, object]:
        near = self.bed.near
        files = ["/sys/class/net/eth0/threaded", "/sys/class/net/eth0/queues/rx-0/rps_cpus"]
        files += [
            f"/proc/sys/net/ipv4/conf/{owner}/{name}"
            for owner in ("all", "eth0", "eth1")
            for name in ("arp_ignore", "arp_announce", "rp_filter", "forwarding")
        ]
        return {
            "links": sorted(
                (link["ifname"], link["qdisc"], {"UP", "PROMISC"} & set(link["flags"]))
                for link in near.ip_json("link")
            ),
            "addresses": sorted(re.findall(r"inet \S+", near.run("ip", "-4", "address"))),
            "routes": sorted(near.run("ip", "route").replace(" linkdown", "").splitlines()),
            "offloads": near.run("ethtool", "-k", "eth0"),
            "files": {name: Path(name).read_text() for name in files},
            "journals": list(Path("/run/usbeth/journal").glob("*")),
        }

    def setUp(self) -> None:
        super().setUp()
        # The user's own tuning, which the kernel's driver forgets when usbeth takes the adapter.
        self.bed.near.run("ethtool", "-K", "eth0", "gro", "off")
        self.addCleanup(self.bed.near.run, "ethtool", "-K", "eth0", "gro", "on")
        self.before = self.state()

    def tearDown(self) -> None:
        self.assertEqual(self.state(), self.before)
        self.bed.wait_online()

    def test_after_a_normal_end(self) -> None:
        drivers = ["usbeth", "kernel-tuned", "kernel-no-tso"]
        options = f"--adapter eth0 --address 10.1.2.3/24 --driver {','.join(drivers)} --no-trace"
        result = bench(f"{options} --workload rtt-idle", seconds=0.1)
        self.assertEqual(outcomes(result), [(driver, "rtt-idle", "ok") for driver in drivers])
        self.assertTrue(result["complete"])
        _, tuned, no_tso = result["drivers"]
        self.assertEqual(tuned["details"]["threaded_napi"], "1")
        self.assertEqual((tuned["offloads"]["tso"], no_tso["offloads"]["tso"]), (True, False))

    def test_after_ctrl_c_under_usbeth(self) -> None:
        options = "--adapter eth0 --address 10.1.2.3/24 --driver usbeth --no-trace"
        with running_bench(
            f"{options} --workload tcp-tx --sweep rx-urbs=4,8,12,16", seconds=0.3
        ) as rig:
            rig.read_until("rx-urbs=4: TX")
            rig.read_until("the window is open")
            rig.process.send_signal(signal.SIGINT)
            rig.read_until("Stopped")
            rig.process.send_signal(signal.SIGINT)
            result = rig.finish(1)
        self.assertFalse(result["complete"])
        first = result["runs"][0]
        self.assertEqual((first["status"], first["sweep"]["value"]), ("ok", "4"))
        self.assertGreater(first["tx"]["bytes"], 0)
        self.assertEqual(result["drivers"][0]["details"]["rx_urbs"], "4")

    def test_after_a_hang_up_while_routing(self) -> None:
        options = "--adapter eth0 --driver kernel-tuned --far far --route-to 198.19.0.2 --no-trace"
        with running_bench(f"{options} --workload route-down-sfq", seconds=60) as rig:
            rig.read_until("the window is open")
            self.assertEqual(self.bed.link("eth1")["qdisc"], "sfq")
            assert rig.process.stdout
            # As when SSH goes, nothing reads its output any more.
            with open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), rig.process.stdout.fileno())
            rig.process.send_signal(signal.SIGHUP)
            result = rig.finish(1)
        self.assertEqual(outcomes(result), [("kernel-tuned", "route-down-sfq", "interrupted")])


class Trouble(BedTest):
    def test_a_server_that_dies_makes_a_failed_run_and_no_figure(self) -> None:
        options = "--adapter eth0 --driver kernel --workload tcp-rx --server-port 5301 --no-trace"
        with self.bed.far.background("iperf3", "-s", "-p", "5301", "--forceflush") as server:
            assert server.stdout
            server.stdout.readline()
            with running_bench(options, seconds=60) as rig:
                rig.read_until("the window is open")
                server.terminate()
                result = rig.finish(1)
        self.assertEqual(outcomes(result), [("kernel", "tcp-rx", "failed")])
        self.assertIn("iperf3: ", result["runs"][0]["reason"])
        self.assertRegex(rig.log, r"RTL8153A +r8152 +failed")

    def test_preflight_skips_what_cannot_run_and_says_why(self) -> None:
        self.bed.near.ip(f"route add default via {FAR_IPV4}")
        self.addCleanup(self.bed.near.ip, "route delete default")
        ignore_pings = "echo {} >/proc/sys/net/ipv4/icmp_echo_ignore_all"
        self.bed.far.run("sh", "-c", ignore_pings.format(1))
        self.addCleanup(self.bed.far.run, "sh", "-c", ignore_pings.format(0))
        reasons = {
            "tcp-duplex": "run `iperf3 -s -p 5203` there",
            "tcp6-tx": "--server6",
            "rtt-idle": "does not answer ping",
            "route-down": "--route-to",
        }
        workloads = ",".join(["tcp-tx", *reasons])
        options = "--adapter eth0 --driver kernel,usbeth --server-port 5202 --no-trace"
        result = bench(f"{options} --workload {workloads}", seconds=0.3)
        self.assertEqual(len(result["runs"]), 10)
        for run in result["runs"]:
            name = run["workload"]["name"]
            reason = "--uplink" if run["driver"] == "usbeth" else reasons.get(name, "")
            self.assertEqual(run["status"], "skipped" if reason else "ok", run)
            self.assertIn(reason, run.get("reason", ""))

    def test_with_one_cable_it_asks_for_the_swap(self) -> None:
        near = self.bed.near
        # In this order, so that the driver still believes in its carrier.
        near.ip("link set eth1 down", "address delete 198.19.0.1/24 dev eth1")
        near.run("lab-cable", "eth1", "down")
        self.addCleanup(near.ip, "link set eth1 up", "address add 198.19.0.1/24 dev eth1")
        self.addCleanup(near.run, "lab-cable", "eth1", "up")
        options = "--adapter eth1 --address 198.19.0.7/24 --driver kernel --workload rtt-idle"
        with running_bench(options, "198.19.0.2", seconds=0.1) as rig:
            rig.read_until("Move the cable to eth1")
            near.run("lab-cable", "eth1", "up")
            self.assertEqual(outcomes(rig.finish()), [("kernel", "rtt-idle", "ok")])
        link = self.bed.link("eth1")
        self.assertEqual(("UP" in link["flags"], link["addr_info"]), (False, []))
