"""Everyday workloads: that their traffic is of the kind that they claim, and what they leave."""

import re
import signal
import unittest

from bed import BUILD, FAR_IPV4, Machine
from benching import bench, running_bench

NEAR, FAR = Machine(), Machine("far")
ON_KERNEL = "--adapter eth0 --driver kernel --no-trace"


def far_counters() -> dict[str, int]:
    lines = [line.split() for line in FAR.run("cat", "/proc/net/snmp").splitlines()]
    return {
        names[0] + name: int(value)
        for names, values in zip(lines[::2], lines[1::2], strict=True)
        for name, value in zip(names[1:], values[1:], strict=True)
    }


def leftovers() -> str:
    forwarding = NEAR.run("cat", "/proc/sys/net/ipv4/conf/eth0/forwarding")
    return forwarding + NEAR.run("nft", "list", "tables") + NEAR.run("ls", "/sys/class/net")


class Everyday(unittest.TestCase):
    def test_the_far_end_saw_the_connections_and_datagrams_that_are_counted(self) -> None:
        before = far_counters()
        options = f"{ON_KERNEL} --workload connect,quic-tx-gso,many-streams-tx --set mbit=2"
        connect, quic, streams = bench(f"{options} --set streams=130 --set payload=500")["runs"]
        seen = {name: count - before.get(name, 0) for name, count in far_counters().items()}
        self.assertGreater(seen["Tcp:PassiveOpens"], connect["requests"]["answered"] + 130)
        self.assertGreater(seen["Udp:InDatagrams"], 0.9 * quic["tx"]["packets"])
        self.assertEqual(quic["tx"]["target_bits_per_second"], 2e6)
        self.assertLess(quic["tx"]["bytes"] * 8 / quic["tx"]["seconds"], 2.5e6)
        self.assertEqual(len(streams["tx"]["stream_bits_per_second"]), 130)

    def test_what_lacks_its_server_is_skipped_with_a_command_that_works(self) -> None:
        FAR.run("ip", "link", "delete", "usbeth-vxlan")
        options = f"{ON_KERNEL} --workload request,tunnel-tx,echo --server-port 5202"
        request, tunnel, echo = bench(options, seconds=0.3)["runs"]
        self.assertEqual(
            [request["status"], tunnel["status"], echo["status"]], ["skipped", "skipped", "ok"]
        )
        self.assertIn("run `memcached -u nobody -p 5204`", request["reason"])
        FAR.run("sh", "-c", re.findall("`(.*)`", tunnel["reason"])[0])
        (run,) = bench(f"{ON_KERNEL} --workload tunnel-tx", seconds=0.5)["runs"]
        statistics = "/sys/class/net/usbeth-vxlan/statistics/rx_bytes"
        self.assertGreater(int(FAR.run("cat", statistics)), run["tx"]["bytes"])

    def test_a_container_leaves_nothing_even_after_a_kill(self) -> None:
        before = leftovers()
        with running_bench(f"{ON_KERNEL} --workload container-tx", seconds=60) as running:
            running.read_until("the window is open")
            self.assertIn(f"ip daddr {FAR_IPV4} masquerade", NEAR.run("nft", "list", "ruleset"))
            running.process.send_signal(signal.SIGKILL)
            running.process.wait()
        gone = "while [ -e /sys/class/net/usbeth-out ]; do sleep 0.1; done"
        NEAR.run("timeout", "120", "sh", "-c", gone)
        NEAR.run(str(BUILD / "usbeth"), "restore")
        self.assertEqual(leftovers(), before)
