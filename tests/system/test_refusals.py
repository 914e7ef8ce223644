"""What cannot survive a takeover is named, and the machine is left untouched."""

import os
import subprocess
from pathlib import Path

import attachments
from bed import FAR_IPV4
from benching import bench, running_bench
from routing import ADAPTER, UNPACKED, PortTest
from test_takeover import NOBODY_READING, USBETH

# The inode shows that the interface was not made again with its old index.
MACHINE = """stat -Lc %i /sys/class/net/eth0; ip -d link | sed 's/state [A-Z]*//'; ip -4 route
ip rule; tc qdisc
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

    def check_rule(self, rule: str, prefix: tuple[str, ...] = ()) -> None:
        line = self.refused("--tap", "tap0", "--uplink", prefix=prefix)
        self.assertIn("these rules name eth0, and would not apply to tap0: ", line)
        self.assertIn(rule, line)
        self.assertIn("leave out --tap", line)


class Losses(RefusalTest):
    def test_a_pppoe_session_in_every_command_and_with_force_a_warning(self) -> None:
        loss = "the PPPoE session on eth0"
        self.enterContext(attachments.pppoe_session("eth0"))
        self.check_loss(loss)
        self.assertIn(loss, self.refused("selftest", "--server", FAR_IPV4, "--uplink"))
        self.assertIn(loss, self.refused("capture", "-w", "/dev/null", "--uplink"))
        options = "--adapter eth0 --driver usbeth --workload rtt-idle --uplink"
        (run,) = bench(options, status=1)["runs"]
        self.assertEqual(run["status"], "skipped")
        self.assertIn(loss, run["reason"])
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
