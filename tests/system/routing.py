"""What the tests of a router's port share. The adapter under test is eth0, of either chip."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator

from bed import BUILD, FAR_IPV4, BedTest, LabBed, Machine, Usbeth
from test_takeover import USBETH, TakeoverTest

ADAPTER = ("--port", "2-1", "--firmware", "none")
# Runs a program of the packages that are only unpacked.
UNPACKED = (
    "env",
    f"PATH={BUILD}/guest/usr/sbin:/usr/sbin:/usr/bin",
    f"LD_LIBRARY_PATH={BUILD}/guest/usr/lib/x86_64-linux-gnu",
    f"XTABLES_LIBDIR={BUILD}/guest/usr/lib/x86_64-linux-gnu/xtables",
)


def new_host(name: str) -> Machine:
    """A network namespace, which ends with the guest."""
    Machine().ip(f"netns add {name}")
    return Machine("nsenter", f"--net=/run/netns/{name}")


@functools.cache
def host_on_the_wire() -> Machine:
    """One with eth1, on eth0's switch. Unlike a far end, it has the guest's VLANs and PPP."""
    assert isinstance(BedTest.bed, LabBed)
    BedTest.bed.join_cables()
    host = new_host("wire")
    Machine().ip("link set eth1 netns wire")
    host.ip("link set eth1 up")
    return host


class PortTest(TakeoverTest):
    def set_up(self, do: str, undo: str) -> None:
        """Runs a script now, and another when the test ends."""
        self.addCleanup(self.bed.near.run, "sh", "-c", f"{undo}\ntrue")
        self.bed.near.shell(do)

    def load_rules(self, rules: str) -> None:
        self.addCleanup(self.bed.near.run, "nft", "flush", "ruleset")
        self.bed.near.run("nft", "-f", "-", stdin=rules)

    def kind(self, interface: str = "eth0") -> str:
        """It is "tun" under usbeth, and empty on the kernel's driver."""
        (link,) = self.bed.near.ip_json("-details", "link", "show", interface)
        return str(link.get("linkinfo", {}).get("info_kind", ""))

    @contextlib.contextmanager
    def standing_in(self, *options: str) -> Iterator[Usbeth]:
        """For the block, eth0 is usbeth's TAP. It must have nothing to warn of."""
        index = self.bed.link("eth0")["ifindex"]
        with self.taken(*ADAPTER, *options, tap=None) as usbeth:
            usbeth.wait_for("link up")
            self.assertEqual((self.kind(), self.bed.link("eth0")["ifindex"]), ("tun", index))
            yield usbeth
            self.assertEqual(usbeth.stop(), 0, usbeth.log())
            self.assertNotIn("warning", usbeth.log())
        self.assertEqual((self.kind(), self.bed.link("eth0")["ifindex"]), ("", index))

    def look(self, script: str) -> str:
        """Its output, less the counts of users."""
        return re.sub(
            r" +(refcnt|ref|bind|direct_packets_stat) \d+", "", self.bed.near.shell(script)
        )

    def findings(self) -> dict[str, str]:
        """What `usbeth doctor` says of eth0's adapter but "ok", by topic."""
        report = json.loads(self.bed.near.attempt(USBETH, "doctor", "--json").stdout)
        return {
            each["topic"]: json.dumps(each) for each in report["findings"] if each["level"] != "ok"
        }

    def tearDown(self) -> None:
        self.doCleanups()
        self.bed.wait_for_ping(FAR_IPV4)
