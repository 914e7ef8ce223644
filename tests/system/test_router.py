"""A router does the same before, during and after everything that usbeth does to its WAN port.

eth0 is the WAN, and also the trunk of an office's VLAN. A second LAN hangs on a veth pair. The far
end is the gateway, and all the while it tries to get in.
"""

import json
import signal
import sys

from bed import FAR_IPV4, NEAR_IPV4, Machine, Usbeth, wait_until
from benching import running_bench
from routing import ADAPTER, UNPACKED, PortTest, host_on_the_wire, new_host
from test_takeover import USBETH

LAN_HOST, LEASED = "10.20.0.2", "10.10.0.77"
# Each of the first three ports is open but for one rule, which matches eth0 in its own way.
BLOCKERS = {1: "by_name", 2: "by_index", 3: "by_hook", 4: "by_default"}
FIREWALL = """
table inet filter {
  counter by_name {}; counter by_index {}; counter by_default {}; counter got_in {}
  chain wan {
    ct state established,related accept
    iifname "eth0" udp dport 1 counter name by_name drop
    iif "eth0" udp dport 2 counter name by_index drop
    udp dport 1-3 counter name got_in accept
  }
  chain input {
    type filter hook input priority 0; policy drop
    jump wan
    iifname { "lo", "office" } accept
    meta l4proto ipv6-icmp accept
  }
  chain forward {
    type filter hook forward priority 0; policy drop
    jump wan
    iif "office" oifname "eth0" accept
    iifname "lan0" oif "eth0" accept
    udp dport 4 counter name by_default
  }
  chain nat { type nat hook postrouting priority 100; oifname "eth0" masquerade; }
}
table netdev early {
  counter by_hook {}
  chain wan {
    type filter hook ingress device eth0 priority -500
    udp dport 3 counter name by_hook drop
  }
}"""
NETWORK = f"""ip -batch - <<END
link add office link eth0 up type vlan id 10
address add 10.10.0.1/24 dev office
link add lan0 up type veth peer name lan netns lan
address add 10.20.0.1/24 dev lan0
link add ifb0 up type ifb
route add default via {FAR_IPV4}
END
sysctl -q net.ipv4.ip_forward=1
tc -batch - <<END
qdisc add dev eth0 root handle 1: htb default 1
class add dev eth0 parent 1: classid 1:1 htb rate 1mbit
qdisc add dev eth0 parent 1:1 handle 2: fq_codel target 1s interval 2s
qdisc add dev eth0 ingress
# What passes through an ifb skips netdev chains.
filter add dev eth0 ingress prio 1 protocol ip u32 match ip dport 3 0xffff action pass
filter add dev eth0 ingress prio 2 matchall action mirred egress redirect dev ifb0
qdisc add dev ifb0 root cake bandwidth 500kbit rtt 2s
END"""
PROBER = f"""
import socket, time
probe = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(15000):
    for host in "{LAN_HOST}", "{NEAR_IPV4}":
        for port in 1, 2, 3, 4:
            probe.sendto(b"let me in", (host, port))
    time.sleep(0.04)
"""


class Router(PortTest):
    """It leaves the lab a router, so it must be the last of a plan."""

    def setUp(self) -> None:
        super().setUp()
        near, far = self.bed.near, self.bed.far
        self.office, self.lan = new_host("office"), new_host("lan")
        host_on_the_wire().ip("link add v10 link eth1 netns office type vlan id 10")
        near.shell(NETWORK)
        self.load_rules(FIREWALL)
        self.office.ip(
            "link set v10 up", f"address add {LEASED}/24 dev v10", "route add default via 10.10.0.1"
        )
        self.lan.ip(
            "link set lan up",
            f"address add {LAN_HOST}/24 dev lan",
            "route add default via 10.20.0.1",
        )
        self.lan.run(
            "nft",
            "table ip t { counter got_in {}; chain c { type filter hook input priority 0; "
            "udp dport 1-4 counter name got_in drop; }; }",
        )
        dhcp = f"""dnsmasq --keep-in-foreground --log-facility=/dev/null --pid-file --user=root
            --conf-file=/dev/null --port=0
            --interface=office --bind-interfaces --leasefile-ro --no-ping
            --dhcp-range={LEASED},{LEASED}"""
        self.enterContext(near.background(*UNPACKED, *dhcp.split()))
        # With the router's address pinned, it probes through every gap.
        far.ip(
            f"route add 10.20.0.0/24 via {NEAR_IPV4}",
            f"neighbour replace {NEAR_IPV4} lladdr {self.bed.link('eth0')['address']} dev switch",
        )
        self.prober = self.enterContext(far.background(sys.executable, "-c", PROBER))

    def counters(self, machine: Machine) -> dict[str, int]:
        listing = json.loads(machine.run("nft", "--json", "list", "counters"))["nftables"]
        return {x["counter"]["name"]: x["counter"]["packets"] for x in listing if "counter" in x}

    def let_in(self) -> list[int]:
        return [self.counters(machine)["got_in"] for machine in (self.bed.near, self.lan)]

    def delays(self) -> list[int]:
        """How often each direction's shaper has held a packet back."""
        qdiscs = json.loads(self.bed.near.run("tc", "-json", "-stats", "qdisc"))
        roots = {each["dev"]: each for each in qdiscs if each.get("root")}
        self.assertEqual([roots["eth0"]["kind"], roots["ifb0"]["kind"]], ["htb", "cake"])
        return [roots[name]["overlimits"] for name in ("eth0", "ifb0")]

    def check_router(self, moment: str, kind: str) -> None:
        print(moment, file=sys.stderr)
        self.assertEqual(self.kind(), kind, moment)
        blocked, delays = self.counters(self.bed.near), self.delays()
        # The gateway has no route to the office, so only NAT brings its answer back.
        wait_until(f"forwarding {moment}", lambda: self.office.pings(FAR_IPV4))

        def shapes() -> bool:
            self.lan.attempt("ping", "-qc12", "-l12", "-s1400", "-W3", FAR_IPV4)
            return all(now > then for now, then in zip(self.delays(), delays, strict=True))

        def leases() -> bool:
            done = self.office.attempt("busybox", "udhcpc", "-nqfiv10", "-t2", "-T1", "-s/bin/true")
            return f"lease of {LEASED} obtained" in done.stderr

        def blocks() -> bool:
            now = self.counters(self.bed.near)
            return all(now[name] > blocked[name] for name in BLOCKERS.values())

        for check in shapes, leases, blocks:
            wait_until(f"proof that it {check.__name__} {moment}", check)
        self.assertEqual((self.let_in(), self.prober.poll()), ([0, 0], None), moment)

    def start(self) -> Usbeth:
        usbeth = self.enterContext(Usbeth(*ADAPTER, "--uplink", tap=None))
        self.addCleanup(lambda: print(usbeth.log(), end="", file=sys.stderr))
        usbeth.wait_for("the uplink works both ways")
        return usbeth

    def test_it_forwards_shapes_blocks_and_leases_alike_throughout(self) -> None:
        shaping = "tc class show dev eth0 | grep htb; tc qdisc | sort"
        before = self.look(shaping)
        self.check_router("before", "")
        self.assertIn('iifname "eth0" udp dport 1', self.refusal(*ADAPTER, "--uplink"))

        usbeth = self.start()
        self.assertNotIn("warning", usbeth.log())
        self.check_router("during a takeover", "tun")
        self.assertEqual(self.look(shaping), before)
        self.assertNotIn("firewall", self.findings())

        self.bed.near.run("lab-fault", "eth0", "unplug")
        usbeth.wait_for("link up", 2)
        self.check_router("after a replug", "tun")
        self.assertEqual(usbeth.stop(), 0)
        self.assertNotIn("warning: after", usbeth.log())
        self.check_router("after the hand-back", "")

        options = "--adapter eth0 --uplink --driver usbeth,kernel --workload rtt-idle --no-trace"
        with running_bench(options, seconds=0.5) as rig:
            with rig.stopped_in_window():
                self.check_router("during a bench run", "tun")
            runs = rig.finish()["runs"]
        self.assertEqual([run["status"] for run in runs], ["ok", "ok"], rig.log)
        self.assertNotIn("set-up", json.dumps(runs))
        self.check_router("after a bench run", "")

        self.start().stop(signal.SIGKILL)
        self.assertEqual(self.bed.near.attempt(USBETH, "restore").stderr, "")
        self.check_router("after a kill and a restore", "")
        self.assertEqual(self.look(shaping), before)

        # The proof that the prober can get in.
        with self.taken(*ADAPTER, "--force") as forced:
            self.assertIn("warning: these rules name eth0", forced.log())
            wait_until("the prober to get in", lambda: all(self.let_in()))
            self.assertIn("without --tap", self.findings()["firewall"])
