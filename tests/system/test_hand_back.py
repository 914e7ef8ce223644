"""What may happen around a hand-back loses nothing, and lets nothing in."""

import json
import sys
import threading
from pathlib import Path

from bed import FAR_IPV4, NEAR_IPV4, wait_until
from routing import ADAPTER, PortTest
from test_takeover import USBETH

FIREWALL = """
table netdev edge {
  chain in { type filter hook ingress device eth0 priority 0; udp dport 7001 drop; }
}
table inet host {
  counter by_index {}; counter got_in {}
  chain in {
    type filter hook input priority 0
    iif eth0 udp dport 7002 counter name by_index drop
    udp dport 7001-7002 counter name got_in
  }
}"""
PROBER = f"""
import contextlib, socket, time
probe = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(6000):
    for port in 7001, 7002:
        with contextlib.suppress(OSError):
            probe.sendto(b"let me in", ("{NEAR_IPV4}", port))
    time.sleep(0.02)
"""
SLOW_NFT = """#!/bin/sh
case $* in *--json*) sleep 3 ;; esac
exec /usr/sbin/nft "$@"
"""


class HandBack(PortTest):
    def count(self, name: str) -> int:
        listing = self.bed.near.run("nft", "--json", "list", "counter", "inet", "host", name)
        return int(json.loads(listing)["nftables"][1]["counter"]["packets"])

    def test_no_frame_gets_in_when_a_manager_brings_the_interface_up_at_once(self) -> None:
        self.load_rules(FIREWALL)
        pinned = f"{NEAR_IPV4} dev wire lladdr {self.bed.link('eth0')['address']}"
        self.bed.far.ip(f"neighbour replace {pinned}")
        self.addCleanup(self.bed.far.ip, f"neighbour del {pinned}")
        self.enterContext(self.bed.far.background(sys.executable, "-c", PROBER))
        # So that the link is sure to come before the chain's rules.
        nft = Path("/run/slow/nft")
        nft.parent.mkdir(exist_ok=True)
        nft.write_text(SLOW_NFT)
        nft.chmod(0o755)
        done = threading.Event()

        def manage() -> None:
            while not done.wait(0.05):
                if Path("/sys/class/net/eth0/device").exists():
                    lines = f"address replace {NEAR_IPV4}/24 dev eth0\nlink set eth0 up\n"
                    self.bed.near.attempt("ip", "-batch", "-", stdin=lines)

        manager = threading.Thread(target=manage)
        prefix = "env", f"PATH={nft.parent}:/usr/sbin:/usr/bin"
        with self.taken(*ADAPTER, tap=None, prefix=prefix):
            manager.start()
            self.addCleanup(manager.join)
            self.addCleanup(done.set)
        blocked = self.count("by_index")
        wait_until("the prober", lambda: self.count("by_index") > blocked)
        self.assertEqual(self.count("got_in"), 0)
        self.assertEqual(self.look("nft list tables"), "table netdev edge\ntable inet host\n")

    def test_a_replug_in_its_midst_loses_nothing(self) -> None:
        route = f"10.1.0.0/16 via {FAR_IPV4}"
        self.change(f"route add {route}", f"route del {route}")
        before = self.settings("eth0"), self.bed.link("eth0")["ifindex"]
        kernels = Path("/sys/class/net/eth0/device")
        for moment in lambda: True, kernels.exists:
            with self.taken(*ADAPTER, tap=None) as usbeth:
                # It waits for the link, and so cannot finish before the replug.
                usbeth.wait_for("link up")
                self.bed.near.ip(f"nexthop replace id 1 via {FAR_IPV4} dev eth0")
                usbeth.process.terminate()
                wait_until("the moment", moment)
                self.lab.inject("unplug")
                self.assertEqual(usbeth.process.wait(90), 0, usbeth.log())
                self.assertNotIn("no longer in port", usbeth.log())
            self.assertEqual((self.settings("eth0"), self.bed.link("eth0")["ifindex"]), before)
            self.bed.near.ip("nexthop del id 1")

    def test_a_tuning_that_is_restored_meanwhile_does_not_come_back(self) -> None:
        script = "cat /sys/class/net/eth0/threaded; tc qdisc show dev eth0"
        before = self.look(script)
        for tap in None, "tap0":
            self.bed.near.attempt(USBETH, "tune", "eth0", "--qdisc", "sfq")
            self.assertRegex(self.look(script), "^1\nqdisc sfq")
            with self.taken(*ADAPTER, tap=tap):
                self.assertIn("from the hand-back on", self.bed.near.run(USBETH, "restore"))
            self.assertEqual(self.look(script), before)
            self.assertEqual(list(Path("/run/usbeth/journal").iterdir()), [])
