"""What cannot survive a takeover is named, and the machine is left untouched."""

import os
import socket
import struct
import subprocess
from pathlib import Path

import attachments
from bed import FAR_IPV4, NEAR_IPV4
from benching import bench, running_bench
from far_services import GROUP, LLDP
from routing import ADAPTER, UNPACKED, PortTest
from test_programs import SOL_PACKET, lldp_listener, member
from test_takeover import NOBODY_READING, USBETH

# The inode shows that the interface was not made again with its old index. Carrier may be
# on its way back from the set-up.
MACHINE = """stat -Lc %i /sys/class/net/eth0; ip -4 route | sed 's/linkdown //'
ip -d link | sed -E 's/state [A-Z]*|NO-CARRIER,|,LOWER_UP//g'; ip rule; tc qdisc
nft list ruleset; cat /proc/net/pppoe || true; find /run/usbeth -type f || true"""


class RefusalTest(PortTest):
    def refused(self, *options: str, prefix: tuple[str, ...] = ()) -> str:
        before = self.look(MACHINE)
        done = self.bed.near.attempt("timeout", "30", *prefix, USBETH, *options, *ADAPTER)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1), done.stderr)
        self.assertEqual(self.look(MACHINE), before)
        return done.stderr

    def check_loss(self, what: str) -> None:
        self.assertIn(f"taking eth0 would lose {what}", self.refused("--uplink"))

    def check_every_command(self, loss: str) -> None:
        self.check_loss(loss)
        self.assertIn(loss, self.refused("selftest", "--server", FAR_IPV4, "--uplink"))
        self.assertIn(loss, self.refused("capture", "-w", "/dev/null", "--uplink"))
        options = "--adapter eth0 --driver usbeth --workload rtt-idle --uplink"
        (run,) = bench(options, status=1)["runs"]
        self.assertEqual(run["status"], "skipped")
        self.assertIn(loss, run["reason"])

    def check_rule(self, rule: str, prefix: tuple[str, ...] = ()) -> None:
        line = self.refused("--tap", "tap0", "--uplink", prefix=prefix)
        self.assertIn("these rules name eth0, and would not apply to tap0: ", line)
        self.assertIn(rule, line)
        self.assertIn("leave out --tap", line)


class Losses(RefusalTest):
    def test_a_pppoe_session_in_every_command_and_with_force_a_warning(self) -> None:
        loss = "the PPPoE session on eth0"
        self.enterContext(attachments.pppoe_session("eth0"))
        self.check_every_command(loss)
        with self.taken(*ADAPTER, "--force", tap=None) as usbeth:
            self.assertIn(f"warning: {loss} will be lost", usbeth.log())

    def test_with_force_bench_and_selftest_warn_of_a_loss(self) -> None:
        warning = "warning: macvtap vtap0 will be lost"
        self.bed.near.ip("link add vtap0 link eth0 type macvtap")
        options = "--adapter eth0 --driver usbeth --workload rtt-idle --force"
        with running_bench(options, seconds=0.1) as rig:
            rig.finish()
        self.assertEqual(rig.log.count(warning), 1, rig.log)
        self.bed.near.ip("link add vtap0 link eth0 type macvtap")
        with subprocess.Popen(
            [USBETH, "selftest", *ADAPTER, "--force"], stderr=subprocess.PIPE, text=True
        ) as selftest:
            assert selftest.stderr
            self.assertIn(warning, selftest.stderr.readline())
            selftest.terminate()

    def test_a_pppoe_session_on_a_vlan(self) -> None:
        self.change("link add v7 link eth0 up type vlan id 7", "link del v7")
        self.enterContext(attachments.pppoe_session("v7"))
        self.check_loss("the PPPoE session on v7")

    def test_an_xdp_program(self) -> None:
        self.addCleanup(os.close, attachments.attach_program("eth0", attachments.XDP))
        self.check_loss("the XDP program on eth0")

    def test_a_filter_that_cannot_be_added_again(self) -> None:
        self.set_up(
            "tc qdisc add dev eth0 clsact\n"
            "tc filter add dev eth0 egress matchall action simple sdata x",
            "tc qdisc del dev eth0 clsact",
        )
        self.assertRegex(self.refused("--uplink"), "would lose .*simple.*eth0")

    def test_a_hook_without_nft_or_with_no_adopt(self) -> None:
        self.load_rules(
            "table netdev t { chain c { type filter hook ingress device eth0 priority 0; }; }"
        )
        self.assertIn("chain netdev t c (--no-adopt", self.refused("--no-adopt"))
        script = 'mount --bind /bin/false /usr/sbin/nft && exec "$@"'
        without_nft = ("unshare", "--mount", "sh", "-c", script, "-")
        self.assertIn("would lose the nftables chain", self.refused(prefix=without_nft))

    def test_an_index_that_the_firewall_uses_and_that_could_not_be_given_back(self) -> None:
        self.load_rules("table inet t { chain c { iif eth0 drop; }; }")
        line = self.refused(prefix=("setpriv", "--bounding-set=-sys_admin"))
        self.assertIn("the firewall's match on the index of eth0", line)

    def test_a_user_cannot_stand_in(self) -> None:
        node = Path(
            f"/dev/bus/usb/002/{int(Path('/sys/bus/usb/devices/2-1/devnum').read_text()):03}"
        )
        node.chmod(0o666)
        self.assertIn("only root can put a TAP in the place", self.refused(prefix=NOBODY_READING))


class Programs(RefusalTest):
    """This process is the program."""

    NAME = f"python3 (process {os.getpid()})"
    # Without the right to trace, usbeth cannot even see whose socket it is.
    UNTRACING = "setpriv", "--bounding-set=-sys_ptrace"

    def test_sockets_that_it_has_no_right_to_mend(self) -> None:
        with lldp_listener() as listener:
            line = self.refused(prefix=self.UNTRACING)
            inode = os.fstat(listener.fileno()).st_ino
            self.assertRegex(line, f"the packet socket on eth0 of .*({inode}|python3).* to trace")
        with member(GROUP):
            self.assertIn(f"membership in {GROUP} on eth0", self.refused(prefix=self.UNTRACING))

    def test_a_socket_that_the_kernel_cannot_move_in_every_command(self) -> None:
        packet_fanout = 18
        listener = self.enterContext(lldp_listener())
        listener.setsockopt(SOL_PACKET, packet_fanout, 7)
        self.check_every_command(f"the packet socket on eth0 of {self.NAME}")
        self.assertEqual(listener.getsockname()[:2], ("eth0", LLDP))

    def test_multicast_routing(self) -> None:
        mrt_init, mrt_add_vif, by_index = 200, 202, 8
        router = self.enterContext(socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_IGMP))
        router.setsockopt(socket.IPPROTO_IP, mrt_init, 1)
        interface = struct.pack("HBBIii", 0, by_index, 1, 0, socket.if_nametoindex("eth0"), 0)
        router.setsockopt(socket.IPPROTO_IP, mrt_add_vif, interface)
        self.check_loss("the multicast routing on eth0")

    def test_a_dhcp_client_that_ignores_a_tap(self) -> None:
        self.set_up("cp /bin/sleep /run/connmand", "rm /run/connmand")
        with self.bed.near.background("/run/connmand", "60") as client:
            self.assertIn(f"connmand (process {client.pid}) may renew the lease", self.refused())

    def test_masqueraded_connections_that_the_kernel_cannot_list(self) -> None:
        self.without_module("nf_conntrack_netlink")
        self.load_rules(
            """table ip t { chain c { type nat hook postrouting priority 100;
            oifname "eth0" masquerade; }; }"""
        )
        self.bed.wait_for_ping(FAR_IPV4)
        with self.standing_in():  # this machine's own connections are no reason
            pass
        sender = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        sender.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
        sender.bind(("10.0.0.2", 0))
        sender.sendto(b"", (FAR_IPV4, 9))
        self.check_loss("its masqueraded connections")

    def test_without_inet_diag_ssh_is_still_found_and_tcp_measured(self) -> None:
        self.without_module("udp_diag", "tcp_diag", "inet_diag")
        server = self.enterContext(
            socket.create_server(("::", 22), family=socket.AF_INET6, dualstack_ipv6=True)
        )
        server.settimeout(30)
        with (
            self.bed.far.background("bash", "-c", f"exec cat </dev/tcp/{NEAR_IPV4}/22"),
            server.accept()[0],
        ):
            self.assertIn(f"an SSH connection with {FAR_IPV4}", self.refused())
        (run,) = bench("--adapter eth0 --driver kernel --workload tcp-rx --no-trace")["runs"]
        self.assertEqual(run["status"], "ok", run)
        self.assertFalse(Path("/sys/module/inet_diag").exists())

    def without_module(self, *modules: str) -> None:
        rules = Path("/etc/modprobe.d/test.conf")
        rules.write_text("".join(f"install {module} /bin/false\n" for module in modules))
        self.addCleanup(rules.unlink)
        self.bed.near.attempt("rmmod", *modules)


class Settings(RefusalTest):
    """On an RTL8153, with an AX88179 as eth1."""

    def test_a_link_mode_that_usbeth_cannot_offer(self) -> None:
        self.set_up("ethtool -s eth1 advertise 0x010", "ethtool -s eth1 advertise 0x02f")
        self.assertIn("a link mode that usbeth cannot offer", self.refusal("--port", "2-2"))

    def test_pause_in_one_direction(self) -> None:
        self.set_up("ethtool -A eth0 rx off tx on", "ethtool -A eth0 rx on tx off")
        self.bed.wait_for_ping(FAR_IPV4)
        self.assertIn("sends PAUSE frames but does not obey them", self.refused())

    def test_a_journal_that_cannot_be_written(self) -> None:
        script = 'mkdir -p /run/usbeth; mount -r -t tmpfs none /run/usbeth && exec "$@"'
        line = self.refused(prefix=("unshare", "--mount", "sh", "-c", script, "-"))
        self.assertIn("cannot keep a journal", line)


class Rtl8156(RefusalTest):
    def test_an_mtu_beyond_usbeth_or_beyond_its_options(self) -> None:
        self.change("link set eth0 mtu 13000", "link set eth0 mtu 1500")
        self.bed.wait_for_ping(FAR_IPV4)
        self.assertIn("eth0 has MTU 13000, and usbeth can do 12266", self.refused("--force"))
        self.bed.near.ip("link set eth0 mtu 12000")
        done = self.bed.near.attempt(USBETH, *ADAPTER, "--tx-urb-size", "10240")
        self.assertIn("eth0 has MTU 12000, and usbeth can do 9216", done.stderr)
        self.assertEqual((done.returncode, self.bed.link("eth0")["mtu"]), (1, 12000))


class Tcx(RefusalTest):
    """From Linux 6.6."""

    def test_a_tcx_program(self) -> None:
        self.addCleanup(os.close, attachments.attach_program("eth0", attachments.TCX_INGRESS))
        self.check_loss("the tcx program on eth0")


class AnotherName(RefusalTest):
    def test_nftables_rules_by_name_index_wildcard_and_set(self) -> None:
        rules = ['iifname "eth0" drop', 'oif "eth0" accept', 'iifname "eth*" counter']
        self.load_rules(
            f"""table inet t {{ set wan {{ type ifname; elements = {{ eth0 }}; }}
            chain c {{ {"; ".join(rules)}; }}; }}"""
        )
        for rule in *rules, 'elements = { "eth0" }':
            self.check_rule(rule)

    def test_iptables_rules_of_both_kinds(self) -> None:
        for program, shown in ("iptables-nft", '"eth0"'), ("iptables-legacy", "-A INPUT -i eth0"):
            self.bed.near.run(*UNPACKED, program, "-A", "INPUT", "-i", "eth0", "-j", "ACCEPT")
            self.check_rule(shown, UNPACKED)
            self.bed.near.run(*UNPACKED, program, "-F")
        self.bed.near.shell("nft flush ruleset; rmmod iptable_filter")

    def test_a_policy_rule(self) -> None:
        self.change("rule add iif eth0 priority 70 table 7", "rule del priority 70")
        self.check_rule("ip rule 70: iif eth0")

    def test_rules_for_other_interfaces_or_for_both_are_no_reason(self) -> None:
        self.load_rules(
            """table inet eth0 { chain c { iifname "eth01" drop comment "eth0";
            iifname { "eth0", "tap0" } accept; }; }"""
        )
        index = self.bed.link("eth0")["ifindex"]
        with self.taken(*ADAPTER):
            self.bed.wait_for_ping(FAR_IPV4)
        self.assertEqual(self.bed.link("eth0")["ifindex"], index)
