"""usbeth as it is installed, among systemd, udev, NetworkManager and a DHCP server."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import installing
import traffic
from bed import BUILD, FAR_IPV4, FAR_IPV6, NEAR_IPV4, NEAR_IPV6, TAP, BedTest, wait_until
from benching import running_bench
from installing import EXAMPLES, unit_log, write

LEASED, LEASE_SECONDS, DNS = "198.18.0.77", 20, "198.18.0.53"
DHCP_SETTINGS = f"""interface wire
start {LEASED}
end {LEASED}
lease_file /dev/null
min_lease 1
option lease {LEASE_SECONDS}
option subnet 255.255.255.0
option router {FAR_IPV4}
option dns {DNS}
"""
UNIT = f"usbeth@{TAP}"
NET_ADMIN = 1 << 12


class InstalledTest(BedTest):
    def setUp(self) -> None:
        super().setUp()
        self.system = installing.boot()
        write("/run/units.log", "")
        self.addCleanup(lambda: print(unit_log(), end="", file=sys.stderr))
        options = (EXAMPLES / "tap0.conf").read_text().rstrip()
        write("/etc/usbeth/tap0.conf", f"{options} --firmware none\n")

    def start(self, *units: str) -> None:
        self.addCleanup(self.system.run, "systemctl", "stop", *units)
        self.system.run("systemctl", "start", *units)

    def show(self, name: str) -> str:
        return self.system.run("systemctl", "show", "--value", "-p", name, UNIT).strip()

    def start_udev(self) -> None:
        """As at boot."""
        self.start("udevd")
        self.system.run("udevadm", "trigger", "--action=add", "--subsystem-match=net")
        self.system.run("udevadm", "settle")

    def start_network_manager(self) -> None:
        write(
            "/etc/NetworkManager/NetworkManager.conf",
            "[main]\nrc-manager=unmanaged\nauth-polkit=root-only\nsystemd-resolved=false\n",
        )
        self.start("dbus", "NetworkManager")

    def interface(self) -> str:
        """The kernel's, which udev may have renamed; empty if there is none."""
        return next((p.name for p in Path("/sys/bus/usb/devices").glob("2-1:*/net/*")), "")

    def serve_dhcp(self) -> None:
        serve = 'printf %s "$1" | exec busybox udhcpd -f -a 1 /dev/stdin 2>/dev/null'
        self.enterContext(self.bed.far.background("sh", "-c", serve, "sh", DHCP_SETTINGS))

    def lease_left(self, interface: str) -> int:
        addresses = self.bed.link(interface).get("addr_info", []) if interface else []
        return max((a["valid_life_time"] for a in addresses if a["local"] == LEASED), default=0)

    def check_lease_is_renewed(self, interface: str) -> None:
        wait_until(f"a lease on {interface}", lambda: self.lease_left(interface))
        left = lowest = self.lease_left(interface)
        while left <= lowest:
            lowest = left
            time.sleep(0.5)
            left = self.lease_left(interface)
            self.assertGreater(left, 0, "the lease has lapsed")
        self.assertLessEqual(left, LEASE_SECONDS)
        self.check_online(interface)

    def check_stand_in(self, name: str, check: Callable[[str], None]) -> None:
        """With the example's options. `check` must pass during the takeover and after it."""
        options = (EXAMPLES / "eth1.conf").read_text().rstrip()
        write(f"/etc/usbeth/{name}.conf", f"{options} --firmware none\n")
        index = self.bed.link(name)["ifindex"]
        self.start(f"usbeth@{name}")
        wait_until("the takeover", lambda: "the uplink works both ways" in unit_log())
        self.assertEqual(self.interface(), "")
        check(name)
        self.system.run("systemctl", "stop", f"usbeth@{name}")
        self.assertEqual((self.interface(), self.bed.link(name)["ifindex"]), (name, index))
        check(name)
        self.assertNotIn("warning: ", unit_log())

    def check_online(self, interface: str) -> None:
        self.bed.wait_for_ping(FAR_IPV4)
        routes = self.bed.near.ip_json("route", "show", "default")
        self.assertEqual({route["dev"] for route in routes}, {interface})


class Service(InstalledTest):
    def test_systemd_accepts_the_unit(self) -> None:
        done = self.system.attempt("systemd-analyze", "verify", "--man=no", f"{UNIT}.service")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))

    def test_it_drives_confined_feeds_the_watchdog_and_is_cleared_up_after_a_crash(self) -> None:
        brief = installing.UNITS / f"{UNIT}.service.d/brief.conf"
        write(brief, "[Service]\nWatchdogSec=6\nRestart=no\n")
        self.addCleanup(self.system.run, "systemctl", "daemon-reload")
        self.addCleanup(brief.unlink)
        self.system.run("systemctl", "daemon-reload")
        self.start(UNIT)
        self.assertEqual(self.interface(), "", "it was ready before it had the adapter")
        fed = self.show("WatchdogTimestampMonotonic")
        self.bed.wait_for_ping(FAR_IPV4)
        traffic.exchange_streams(self.bed, FAR_IPV4, 1_000_000)
        stats = json.loads(self.bed.near.run("/usr/local/bin/usbeth", "stats", "--json"))
        self.assertGreater(min(stats["rx"]["frames"], stats["tx"]["frames"]), 100)
        status = self.system.run("cat", f"/proc/{self.show('MainPID')}/status")
        self.assertIn(f"CapEff:\t{NET_ADMIN:016x}\n", status)
        self.assertIn("Seccomp:\t2\n", status)
        wait_until("the watchdog's food", lambda: self.show("WatchdogTimestampMonotonic") != fed)
        self.assertNotIn("warning", unit_log())

        self.system.run("systemctl", "kill", "--signal=STOP", UNIT)
        wait_until("the watchdog", lambda: self.show("Result") == "watchdog")
        self.system.attempt("systemctl", "kill", "--kill-whom=main", "--signal=KILL", UNIT)
        wait_until("the unit's end", lambda: self.show("ActiveState") == "failed")
        self.bed.wait_online()


class Networkd(InstalledTest):
    def test_the_example_keeps_the_lease_on_the_tap(self) -> None:
        self.serve_dhcp()
        write(
            "/etc/systemd/network/tap0.network", (EXAMPLES / "50-usbeth-tap0.network").read_text()
        )
        self.start_udev()
        self.start("dbus", "networkd", UNIT)
        self.check_lease_is_renewed(TAP)

    def test_in_the_interfaces_place_its_own_file_keeps_the_lease(self) -> None:
        self.serve_dhcp()
        self.start_udev()
        name = self.interface()
        write(
            f"/etc/systemd/network/{name}.network", f"[Match]\nName={name}\n[Network]\nDHCP=ipv4\n"
        )
        self.start("dbus", "networkd")
        wait_until("a lease", lambda: self.lease_left(name))
        self.check_stand_in(name, self.check_lease_is_renewed)


class PersistentTuning(InstalledTest):
    def test_it_returns_at_boot_and_on_replug_until_restore(self) -> None:
        def is_tuned() -> bool:
            threaded = f"/sys/class/net/{self.interface()}/threaded"
            return self.bed.near.attempt("cat", threaded).stdout == "1\n"

        self.system.run("/usr/local/bin/usbeth", "tune", "--persist")
        Path("/sys/class/net/eth0/threaded").write_text("0")
        self.start_udev()
        wait_until("tuning at boot", is_tuned)
        sizes = []
        for _ in range(2):
            self.bed.near.run("lab-replug", "eth0", "rtl8153a")
            wait_until("the unplug", lambda: not is_tuned())
            wait_until("tuning after a replug", is_tuned)
            self.system.run("udevadm", "settle")
            sizes.append([path.stat().st_size for path in Path("/run/usbeth/journal").iterdir()])
        self.assertEqual(sizes, [sizes[0][:1]] * 2, "one journal, which does not grow")
        self.system.run("/usr/local/bin/usbeth", "restore")
        self.assertFalse(is_tuned())
        self.assertEqual(list(Path("/etc/udev/rules.d").iterdir()), [])


class NetworkManager(InstalledTest):
    def nmcli(self, words: str) -> str:
        return self.system.run("nmcli", "--terse", *words.split())

    def check_managed(self, interface: str) -> None:
        def is_connected() -> bool:
            return f"{interface}:connected\n" in self.nmcli("-f DEVICE,STATE device")

        wait_until(f"NetworkManager to connect {interface}", is_connected)
        self.assertIn(f"nameserver {DNS}", Path("/run/NetworkManager/resolv.conf").read_text())
        self.check_online(interface)

    def start_manager(self) -> None:
        self.bed.near.ip(f"address flush dev {self.interface()}")
        self.start_udev()
        self.start_network_manager()

    def get_first_lease(self) -> str:
        """Returns the interface that has it."""
        self.serve_dhcp()
        self.start_manager()
        interface = self.interface()
        wait_until("a lease", lambda: self.lease_left(interface), 60)
        return interface

    def is_asking(self) -> bool:
        return "getting IP" in self.system.attempt("nmcli", "device").stdout

    def check_bench(self) -> None:
        # NetworkManager obeys only the processes that it can see.
        options = "--uplink --workload tcp-rx --no-trace"
        with running_bench(options, seconds=0.5, prefix=self.system.prefix) as rig:
            self.assertEqual([run["status"] for run in rig.finish()["runs"]], ["ok"] * 3)

    def test_an_address_given_by_hand_lasts_through_a_bench_run(self) -> None:
        """As on a cable straight to a PC, where NetworkManager asks for a lease in vain."""
        self.start_manager()
        wait_until("it to ask for a lease", self.is_asking)
        self.bed.near.ip(f"address add {NEAR_IPV4}/24 dev {self.interface()}")
        self.check_bench()
        self.assertEqual(list(Path("/run/NetworkManager/conf.d").iterdir()), [])
        self.bed.wait_for_ping(FAR_IPV4)
        self.assertNotIn(f"{self.interface()}:unmanaged", self.nmcli("-f DEVICE,STATE device"))

    def test_a_takeover_before_the_first_lease_still_gets_one(self) -> None:
        self.start_manager()
        wait_until("it to ask for a lease", self.is_asking)
        self.start(UNIT)
        self.serve_dhcp()
        self.check_managed(TAP)

    def test_in_the_interfaces_place_the_lease_and_dns_last(self) -> None:
        def check(name: str) -> None:
            self.check_managed(name)
            self.check_lease_is_renewed(name)

        self.check_stand_in(self.get_first_lease(), check)

    def test_ipv6_returns_though_it_is_switched_off_during_the_hand_back(self) -> None:
        interface = self.get_first_lease()
        self.check_managed(interface)
        self.bed.near.ip(f"address add {NEAR_IPV6}/64 dev {interface} nodad")
        preload = f"LD_PRELOAD={BUILD}/tests/system/libipv6_off.so"
        self.system.run("systemctl", "set-environment", preload)
        self.addCleanup(self.system.run, "systemctl", "unset-environment", preload)
        self.start(UNIT)
        wait_until("the hand-over", lambda: "keeps the lease and DNS" in unit_log())
        self.system.run("systemctl", "stop", UNIT)
        self.assertNotIn("warning: ", unit_log())
        self.check_managed(interface)
        self.bed.wait_for_ping(FAR_IPV6)

    def test_the_lease_and_dns_last_through_a_takeover_and_a_bench_run(self) -> None:
        interface = self.get_first_lease()
        self.check_managed(interface)
        profiles = self.nmcli("-f NAME,DEVICE connection")

        self.start(UNIT)
        wait_until("the hand-over", lambda: "keeps the lease and DNS" in unit_log())
        self.check_managed(TAP)
        self.check_lease_is_renewed(TAP)
        self.system.run("systemctl", "stop", UNIT)
        self.check_managed(interface)
        self.assertEqual(self.nmcli("-f NAME,DEVICE connection"), profiles)
        self.assertNotIn("warning: ", unit_log())

        self.check_bench()
        self.check_managed(interface)

        example = Path("/etc/NetworkManager/system-connections/usbeth-tap0.nmconnection")
        write(example, (EXAMPLES / example.name).read_text())
        example.chmod(0o600)
        self.nmcli("connection reload")
        self.start(UNIT)
        wait_until("the hand-over", lambda: unit_log().count("keeps the lease and DNS") == 2)
        self.assertIn("usbeth-tap0:tap0", self.nmcli("-f NAME,DEVICE connection"))
        self.check_managed(TAP)
