"""Each kind of state is the same before a takeover, during it and after it."""

import contextlib
import signal
from pathlib import Path

from bed import FAR_IPV4, FAR_IPV6, NEAR_IPV4, NEAR_IPV6, wait_until
from routing import ADAPTER, PortTest
from test_takeover import USBETH

TREE = """tc filter show dev eth0 parent ffff: | sed 's/^filter ingress/filter/'
tc filter show dev eth0 parent 1:
tc -d qdisc show dev eth0 | sort; tc -d class show dev eth0 | grep -v cake | sort"""


class CarriedTest(PortTest):
    def wait_to_see(self, script: str, expected: str) -> None:
        """Some things come only with carrier."""
        with contextlib.suppress(AssertionError):
            wait_until("the same state", lambda: self.look(script) == expected, 10)
        self.assertEqual(self.look(script), expected)

    def check(self, script: str, *parts: str, options: tuple[str, ...] = ()) -> None:
        """The script's output, which has those parts, is the same at all three moments."""
        self.maxDiff = None
        self.bed.wait_for_ping(FAR_IPV4)
        before = self.look(script)
        for part in parts:
            self.assertIn(part, before)
        with self.standing_in(*options):
            self.bed.wait_for_ping(FAR_IPV4)
            self.wait_to_see(script, before)
        self.bed.wait_for_ping(FAR_IPV4)
        self.wait_to_see(script, before)


class Kinds(CarriedTest):
    def test_the_traffic_control_tree_with_ingress_and_ifb(self) -> None:
        self.set_up(
            """ip link add ifb7 up type ifb
            tc -batch - <<END
            qdisc add dev eth0 root handle 1: stab overhead 40 linklayer atm htb default 12
            class add dev eth0 parent 1: classid 1:1 htb rate 20mbit
            class add dev eth0 parent 1:1 classid 1:11 htb rate 5mbit ceil 20mbit prio 1
            class add dev eth0 parent 1:1 classid 1:12 htb rate 15mbit ceil 20mbit prio 2
            qdisc add dev eth0 parent 1:11 handle 110: fq_codel limit 1001 target 7ms
            qdisc add dev eth0 parent 1:12 handle 120: cake diffserv4 nat
            filter add dev eth0 parent 1: protocol ip prio 1 u32 match ip tos 16 0xff flowid 1:11
            filter add dev eth0 parent 1: protocol ip prio 2 handle 7 fw classid 1:11
            filter add dev eth0 parent 1: protocol ip prio 3 flower ip_proto udp dst_port 53 \
              classid 1:11
            qdisc add dev eth0 ingress
            filter add dev eth0 ingress prio 1 protocol ip u32 match ip dport 9 0xffff \
              action police rate 1mbit burst 10k drop
            filter add dev eth0 ingress prio 2 matchall action mirred egress redirect dev ifb7
            qdisc add dev ifb7 root cake bandwidth 50mbit ingress
            qdisc add dev eth1 clsact
            filter add dev eth1 ingress protocol lldp matchall action mirred egress mirror dev eth0
END""",
            "tc qdisc del dev eth0 root; tc qdisc del dev eth0 ingress; ip link del ifb7\n"
            "tc qdisc del dev eth1 clsact",
        )
        script = f"{TREE}; tc qdisc show dev ifb7; tc filter show dev eth1 ingress"
        self.check(script, "overhead 40", "police", "device ifb7", "Mirror to device eth0")

    def test_each_kind_of_qdisc_on_a_vlan_of_its_own(self) -> None:
        kinds = [
            "sfq perturb 9",
            "sfq limit 50",
            "fq maxrate 9mbit",
            "codel",
            "pfifo limit 9",
            "bfifo",
            "pie",
            "fq_pie",
            "hhf",
            "sfb",
            "prio bands 4",
            "hfsc default 3",
            "drr",
            "qfq",
            "ets bands 3 strict 1",
            "pfifo_fast",
            "netem delay 3ms 1ms loss 1%",
            "tbf rate 9mbit burst 9k latency 9ms peakrate 20mbit mtu 2k",
        ]
        self.addCleanup(self.bed.near.ip, "link del group 5")
        numbers = range(1, len(kinds) + 1)
        self.bed.near.ip(*(f"link add v{n} link eth0 group 5 type vlan id {n}" for n in numbers))
        lines = (f"qdisc add dev v{n} root {kinds[n - 1]}\n" for n in numbers)
        self.bed.near.run("tc", "-batch", "-", stdin="".join(lines))
        self.check("tc -d qdisc | grep 'dev v' | sort", "flows 128", "netem", "peakrate")

    def join(self, master: str, more: str = "") -> None:
        self.set_up(
            f"""ip link add m0 type {master}; ip link set eth0 down; ip address flush dev eth0
            ip link set eth0 master m0; ip link set eth0 up; ip link set m0 up; {more}""",
            f"ip link del m0; ip link set eth0 up; ip address add {NEAR_IPV4}/24 dev eth0",
        )

    def test_each_vlans_own_sysctls_and_an_mtu_for_ipv6_alone(self) -> None:
        self.addCleanup(self.bed.near.ip, "link del group 5")
        self.bed.near.ip(
            *(f"link add v{n} link eth0 group 5 type vlan id {n}" for n in range(1, 5))
        )
        self.bed.near.shell(
            """ip link set v3 mtu 1400; cd /proc/sys/net; echo 1300 >ipv6/conf/v4/mtu
            echo 1492 >ipv6/conf/eth0/mtu
            echo 2 >ipv4/conf/v1/rp_filter; echo 1 >ipv4/conf/v3/proxy_arp"""
        )
        self.addCleanup(Path("/proc/sys/net/ipv6/conf/eth0/mtu").write_text, "1500")
        script = "cd /proc/sys/net; grep -s . ipv?/*/v?/* ipv6/conf/eth0/mtu || true"
        self.check(script, "v3/proxy_arp:1", "v4/mtu:1300", "eth0/mtu:1492")

    def test_a_place_in_a_bond(self) -> None:
        self.join(
            "bond mode active-backup miimon 100 primary eth0",
            f"ip link set eth0 type bond_slave prio 7; ip address add {NEAR_IPV4}/24 dev m0",
        )
        self.check(
            """grep -v -e Speed -e Duplex -e 'Failure Count' /proc/net/bonding/m0
            cat /sys/class/net/m0/address /sys/class/net/eth0/address; ip -4 -o address show m0
            ip -d link show eth0 | grep -o 'prio [0-9]*'""",
            "Currently Active Slave: eth0",
        )

    def test_a_place_in_a_vrf(self) -> None:
        self.join(
            "vrf table 9",
            f"""ip address add {NEAR_IPV4}/24 dev eth0; ip route add 198.18.0.0/24 dev m0
            ip route add 10.9.0.0/16 via {FAR_IPV4} vrf m0""",
        )
        script = "ip -o link show master m0 | cut -d: -f1,2; ip route show table 9"
        self.check(script, "eth0", "10.9.0.0/16")

    def test_a_filtering_bridges_vlans_and_static_entries(self) -> None:
        self.join(
            "bridge vlan_filtering 1",
            f"""bridge vlan del dev eth0 vid 1; bridge vlan add dev eth0 vid 5 pvid untagged
            bridge vlan add dev eth0 vid 20-23; bridge vlan add dev m0 vid 5 self pvid untagged
            bridge fdb add 02:00:00:00:00:42 dev eth0 vlan 21 master static sticky
            bridge mdb add dev m0 port eth0 grp 239.1.1.1 permanent vid 20
            bridge link set dev eth0 cost 77 hairpin on; ip address add {NEAR_IPV4}/24 dev m0""",
        )
        self.check(
            """bridge vlan show dev eth0; bridge vlan show dev m0; bridge fdb show | grep static
            bridge mdb show | grep permanent; bridge -d link show dev eth0 | cut -d'>' -f2""",
            "5 PVID Egress Untagged",
            "00:42 dev eth0 vlan 21 sticky",
            "239.1.1.1",
            "cost 77",
        )

    def test_nexthop_objects_and_groups_without_compat_mode(self) -> None:
        self.set_up(
            f"""sysctl -q net.ipv4.nexthop_compat_mode=0; ip -batch - <<END
            nexthop add id 1 via {FAR_IPV4} dev eth0
            nexthop add id 2 via 198.19.0.2 dev eth1
            nexthop add id 3 group 1,3/2
            address replace {NEAR_IPV6}/64 dev eth0 nodad
            nexthop add id 6 via {FAR_IPV6} dev eth0
            route add default nhid 1
            route add 10.3.0.0/16 nhid 3
            route add 2001:db8:6::/48 nhid 6
END""",
            "ip nexthop flush; sysctl -q net.ipv4.nexthop_compat_mode=1",
        )
        self.assertIn("carries the default route", self.refusal(*ADAPTER))
        script = "ip nexthop; ip route | grep nhid; ip -6 route | grep nhid"
        self.check(script, "default nhid 1", "group 1,3/2", options=("--uplink",))

    def test_a_nexthop_and_neighbours_on_the_bridge_above(self) -> None:
        self.join("bridge", f"ip address add {NEAR_IPV4}/24 dev m0")
        self.bed.wait_for_ping(FAR_IPV4)
        self.set_up(
            f"""ip nexthop add id 1 via {FAR_IPV4} dev m0; ip route add default nhid 1
            ip neighbour replace {FAR_IPV4} dev m0 managed
            ip neighbour add 198.18.0.98 lladdr 02:00:00:00:00:98 dev m0""",
            "",
        )
        script = "ip nexthop; ip route show default; ip neighbour | grep -cE 'managed|PERM' || true"
        self.check(script, "default nhid 1", "\n2\n", options=("--uplink",))

    def test_netdev_hooks_and_flowtables(self) -> None:
        self.load_rules(
            """table netdev early {
              set banned { type ipv4_addr; elements = { 192.0.2.7 }; }
              chain alone { type filter hook ingress device eth0 priority -500;
                            ip saddr @banned drop; }
              chain shared { type filter hook ingress devices = { eth0, eth1 } priority 0;
                             udp dport 9 drop; }
              chain out { type filter hook egress device eth0 priority 0; policy drop;
                          comment "a note"; udp dport 7 drop comment "eth0"; accept; }
            }
            table inet filter {
              flowtable fast { hook ingress priority 0; devices = { eth0, eth1 }; }
              chain forward { type filter hook forward priority 0; iif eth0 flow add @fast; }
            }"""
        )
        # Neither the order of chains nor that of their devices means anything.
        script = """for each in 'chain netdev early alone' 'chain netdev early shared' \\
          'chain netdev early out' 'table inet filter'; do nft list $each; done |
          sed 's/eth1, eth0/eth0, eth1/'"""
        self.check(script, "@banned drop", "devices = { eth0, eth1 }", 'iif "eth0" flow add')

    def test_names_group_token_and_neighbour_settings(self) -> None:
        self.set_up(
            """ip link property add dev eth0 altname uplink; ip link set eth0 group 7 alias modem
            ip token set ::77 dev eth0; ip neighbour add proxy 198.18.0.99 dev eth0
            ip neighbour add 198.18.0.98 lladdr 02:00:00:00:00:98 dev eth0
            ip maddress add 01:80:c2:00:00:03 dev eth0
            sysctl -q net.ipv4.neigh.eth0.gc_stale_time=77 net.ipv6.neigh.eth0.ucast_solicit=7""",
            """ip link property del dev eth0 altname uplink; ip link set eth0 group 0 alias ''
            ip token del dev eth0; ip neighbour del proxy 198.18.0.99 dev eth0
            ip neighbour del 198.18.0.98 dev eth0; ip maddress del 01:80:c2:00:00:03 dev eth0""",
        )
        self.check(
            """ip link show uplink | grep -oE '^[0-9]+: eth0|group [0-9]+|(altname|alias) .*'
            ip token get dev eth0; ip neighbour show proxy; ip neighbour show nud permanent
            grep . /proc/sys/net/ipv?/neigh/eth0/*; ip maddress show eth0 | grep static""",
            "group 7",
            "altname uplink",
            "token ::77",
            "gc_stale_time:77",
            "198.18.0.99",
        )

    def test_ethtool_settings_come_back_and_the_speed_holds_meanwhile(self) -> None:
        realtek = self.bed.chip == "r8153"
        self.set_up(
            "ethtool -K eth0 gro off rx off; ethtool -s eth0 advertise 0x00c msglvl 3 wol g\n"
            "echo 77 >/sys/class/net/eth0/gro_flush_timeout\n"
            + "ethtool -C eth0 rx-usecs 40; ethtool -G eth0 rx 200"
            * realtek,
            "ethtool -K eth0 gro on rx on; ethtool -s eth0 advertise 0x02f",
        )
        speed = "ethtool eth0 | grep Speed"
        script = """ethtool -k eth0; ethtool eth0; cat /sys/class/net/eth0/gro_flush_timeout
            ethtool -c eth0 || true; ethtool -g eth0 || true; ethtool -a eth0 || true"""
        self.wait_to_see(speed, "\tSpeed: 100Mb/s\n")
        self.bed.wait_for_ping(FAR_IPV4)
        before = self.look(script)
        self.assertIn("generic-receive-offload: off", before)
        with self.standing_in():
            self.wait_to_see(speed, "\tSpeed: 100Mb/s\n")
            self.assertIn("ethtool -s eth0 autoneg on", self.findings()["link"])
        self.maxDiff = None
        self.wait_to_see(script, before)


class Later(CarriedTest):
    """What is set on the TAP, in the interface's place."""

    SCRIPT = f"{TREE}; ip -4 -o address show v8 || true; nft list ruleset; ip route"

    def set_more(self) -> str:
        self.set_up(
            """tc qdisc add dev eth0 root handle 1: tbf rate 9mbit burst 9k latency 50ms
            ip link add v8 link eth0 up type vlan id 8; ip address add 10.8.0.1/24 dev v8""",
            "ip link del v8; tc qdisc del dev eth0 root",
        )
        self.load_rules(
            "table netdev t { chain c { type filter hook ingress device eth0 priority 0; }; }"
        )
        return self.look(self.SCRIPT)

    def test_it_goes_to_the_kernels_interface(self) -> None:
        with self.standing_in():
            during = self.set_more()
        self.wait_to_see(self.SCRIPT, during)

    def test_it_does_so_after_a_kill_too(self) -> None:
        journal = Path("/run/usbeth/journal/port-2-1.undo")
        with self.taken(*ADAPTER, tap=None, status=-signal.SIGKILL, stop=signal.SIGKILL) as usbeth:
            usbeth.wait_for("link up")
            during = self.set_more()
            wait_until("the journal to have it", lambda: b'"is_chain":true' in journal.read_bytes())
        self.bed.near.run(USBETH, "restore")
        self.wait_to_see(self.SCRIPT, during)

    def test_no_carry_back_gives_the_original(self) -> None:
        before = self.look(TREE)
        with self.standing_in("--no-carry-back"):
            self.bed.near.run("tc", "qdisc", "add", "dev", "eth0", "root", "sfq")
        self.assertEqual(self.look(TREE), before)

    def test_a_difference_after_the_hand_back_is_reported(self) -> None:
        self.set_up("ip link add br7 type bridge; ip link set eth0 master br7", "")
        with self.taken(*ADAPTER, "--no-carry-back", tap=None, status=1) as usbeth:
            self.bed.near.ip("link del br7")
            usbeth.stop()
            self.assertIn("after the hand-back, the place in br7 of eth0 is missing", usbeth.log())
