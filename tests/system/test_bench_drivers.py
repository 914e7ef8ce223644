"""`usbeth bench` moves an adapter between the kernel's drivers, and loses nothing on the way."""

import json
import signal
from pathlib import Path
from typing import Any

import test_leases
import test_programs
from bed import FAR_IPV4, NEAR_IPV4, NEAR_IPV6, wait_until
from benching import bench, running_bench
from test_installed import InstalledTest
from test_kills import NET, USBETH, KillTest

PINGS = "--adapter eth0 --workload rtt-idle --no-trace"
CONFIGURATION = Path("/sys/bus/usb/devices/2-1/bConfigurationValue")


def bound_driver() -> str:
    return (NET / "device/driver").resolve().name


def ncm_settings() -> list[str]:
    names = "rx_max", "tx_max", "tx_timer_usecs", "min_tx_pkt"
    return [(NET / "cdc_ncm" / name).read_text().strip() for name in names]


def outcomes(result: Any) -> dict[str, str]:
    return {run["driver"]: run.get("reason") or run["status"] for run in result["runs"]}


class DriverTest(KillTest):
    def set_up_interface(self) -> None:
        """For a new one."""
        wait_until("an interface", lambda: self.bed.link("eth0"))
        self.bed.near.ip(
            "link set eth0 up",
            f"address add {NEAR_IPV4}/24 dev eth0",
            f"address add {NEAR_IPV6}/64 dev eth0 nodad",
        )
        self.bed.wait_online()

    def select(self, configuration: str) -> None:
        """As a user would."""
        CONFIGURATION.write_text(configuration)
        self.set_up_interface()

    def compare(self, drivers: dict[str, str], options: str = "") -> Any:
        """Each name must bring that driver, with the same addresses, routes and qdisc."""

        def network() -> str:
            return self.bed.near.shell(
                "ip -4 -o address | cut -d' ' -f2- | sort; ip route; cat /sys/class/net/*/mtu\n"
                "cat /sys/class/net/eth0/ifindex; tc qdisc | grep sfq\n"
                "ethtool -k eth0 | grep ^generic-r"
            )

        before, expected = self.state(), network()
        options += f" --workload tcp-tx --no-trace --driver {','.join(drivers)}"
        with running_bench(options, seconds=0.3) as rig:
            for name, driver in drivers.items():
                with rig.stopped_in_window():
                    self.assertEqual(bound_driver() if (NET / "device").exists() else "", driver)
                    self.assertEqual(network(), expected, name)
                rig.read_until(f"{name} tcp-tx: ")
            result = rig.finish()
        warnings = [line for line in rig.log.splitlines() if line.startswith("warning")]
        self.assertEqual([line for line in warnings if "firmware" not in line], [])
        self.assertEqual(outcomes(result), dict.fromkeys(drivers, "ok"))
        self.assertEqual(self.state(), before)
        return {each["driver"]: each["details"] for each in result["drivers"]}

    def configure_a_router(self) -> None:
        super().configure_a_router()
        self.change("ethtool -K eth0 gro off", "ethtool -K eth0 gro on")


class Rtl8156(DriverTest):
    def test_one_run_compares_r8152_cdc_ncm_and_usbeth(self) -> None:
        self.configure_a_router()
        drivers = {"r8152": "r8152", "cdc_ncm-tuned": "cdc_ncm", "usbeth": ""}
        details = self.compare(drivers, "--uplink")
        self.assertEqual(
            [each.get("usb_configuration") for each in details.values()], ["1", "2", None]
        )
        tuned = details["cdc_ncm-tuned"]
        self.assertEqual((tuned["ncm_rx_max"], tuned["ncm_tx_timer_usecs"]), ("32768", "50"))

    def test_what_does_not_fit_is_skipped_before_anything_changes(self) -> None:
        interface = NET.stat().st_ino
        self.change(f"ip route add default via {FAR_IPV4}", "ip route del default")
        found = outcomes(bench(f"{PINGS} --driver r8152,ax88179_178a,cdc_ncm", seconds=0.1))
        self.assertEqual(found["r8152"], "ok")
        self.assertIn("not a driver for the RTL8156", found["ax88179_178a"])
        self.assertIn("add --uplink", found["cdc_ncm"])
        self.change("ip link set eth0 mtu 9000", "ip link set eth0 mtu 1500")
        found = outcomes(bench(f"{PINGS} --driver cdc_ncm --force", status=1))
        self.assertIn("MTU 9000, and cdc_ncm can do 1504", found["cdc_ncm"])
        self.assertEqual(NET.stat().st_ino, interface)

    def test_a_kill_under_cdc_ncm_is_undone(self) -> None:
        before = self.state()
        with running_bench(f"{PINGS} --driver cdc_ncm-tuned") as rig:
            rig.read_until("the window is open")
            rig.process.kill()
        self.assertEqual(bound_driver(), "cdc_ncm")
        self.restore()
        self.assertEqual(self.state(), before)


class OtherStarts(DriverTest):
    """The lab starts with an RTL8156."""

    def replug(self, variant: str) -> None:
        def plug(name: str) -> None:
            old = NET.stat().st_ino
            self.bed.near.run("lab-replug", name)
            wait_until("the next adapter", lambda: NET.exists() and NET.stat().st_ino != old)
            self.set_up_interface()

        self.addCleanup(plug, "rtl8156")
        plug(variant)

    def start_on_cdc_ncm(self) -> None:
        self.addCleanup(self.select, "1")
        self.select("2")

    def test_an_rtl8156_on_cdc_ncm(self) -> None:
        self.start_on_cdc_ncm()
        self.configure_a_router()
        drivers = {"r8152": "r8152", "cdc_ether": "cdc_ether", "usbeth": "", "kernel": "cdc_ncm"}
        self.compare(drivers, "--uplink")

    def test_an_ax88179a(self) -> None:
        self.replug("ax88179a")
        self.configure_a_router()
        drivers = {name: name for name in ("ax88179_178a", "cdc_ether", "cdc_ncm")}
        self.compare(drivers | {"usbeth": "", "kernel-tuned": "cdc_ncm"}, "--uplink")

    def test_the_recorded_configuration_brings_each_driver_by_hand(self) -> None:
        for variant, vendors in ("rtl8156", "r8152"), ("ax88179a", "ax88179_178a"):
            self.replug(variant)
            result = bench(f"{PINGS} --driver cdc_ether,{vendors},cdc_ncm", seconds=0.1)
            self.assertEqual(len(result["drivers"]), 3)
            for setup in result["drivers"]:
                self.select(setup["details"]["usb_configuration"])
                self.assertEqual(bound_driver(), setup["driver"])

    def test_a_driver_that_does_not_bind_is_tried_once(self) -> None:
        self.replug("rtl8153b")
        before = self.state()
        options = f"{PINGS} --driver cdc_ncm,cdc_ether,cdc_ether-tuned,kernel"
        with running_bench(options, seconds=0.1) as rig:
            found = outcomes(rig.finish())
        self.assertIn("no USB configuration for cdc_ncm", found["cdc_ncm"])
        self.assertIn("cdc_ether does not bind", found["cdc_ether-tuned"])
        self.assertEqual(found["kernel"], "ok")
        self.assertEqual(rig.log.count("cdc_ether did not take"), 1, rig.log)
        self.assertEqual(self.state(), before)

    def test_tunes_ncm_settings_last_through_other_drivers_until_restore(self) -> None:
        self.start_on_cdc_ncm()
        (NET / "cdc_ncm/min_tx_pkt").write_text("9000")
        self.configure_a_router()
        before, state = ncm_settings(), self.state()

        def tune() -> list[str]:
            steps = json.loads(self.bed.near.attempt(USBETH, "tune", "--json").stdout)["steps"]
            return [step["status"] for step in steps if step["step"] == "ncm"]

        drops = (NET / "carrier_down_count").read_text()
        self.assertEqual(tune(), ["refused", "changed", "changed"], "it is the uplink")
        self.assertEqual((NET / "carrier_down_count").read_text(), drops)
        self.bed.near.shell("ip route save default >/tmp/routes; ip route flush default")
        self.assertEqual(tune(), ["changed", "already", "already"])
        self.bed.near.shell("ip route restore </tmp/routes")
        (NET / "cdc_ncm/min_tx_pkt").write_text("9001")
        bench(f"{PINGS} --uplink --driver usbeth,r8152", seconds=0.1)
        self.assertEqual(ncm_settings(), ["32768", "32768", "50", "9001"])
        self.restore()
        self.assertEqual((ncm_settings(), self.state()), (before, state))

    def test_a_bench_after_a_killed_one_finds_the_adapters_own_driver(self) -> None:
        self.addCleanup(self.restore)
        with running_bench(f"{PINGS} --driver cdc_ncm") as rig:
            rig.read_until("the window is open")
            rig.process.kill()
        result = bench(f"{PINGS} --driver kernel", seconds=0.1)
        self.assertEqual(result["adapters"][0]["kernel_driver"], "r8152")


class Programs(test_programs.DaemonTest):
    def test_they_last_through_a_switch_and_its_end_by_ctrl_c_or_a_kill(self) -> None:
        self.start_daemons()
        for ending in signal.SIGINT, signal.SIGKILL:
            with running_bench(f"{PINGS} --driver cdc_ncm", seconds=5) as rig:
                with rig.stopped_in_window():
                    self.assertEqual(bound_driver(), "cdc_ncm")
                    self.check("under cdc_ncm")
                    self.listeners.pop("LLDP").close()
                    self.listeners["LLDP"] = test_programs.lldp_listener()
                    rig.process.send_signal(ending)
                rig.process.wait()
            if ending == signal.SIGKILL:
                self.bed.near.run(USBETH, "restore")
            self.assertEqual(bound_driver(), "r8152")
            self.check(f"after {ending.name}")


class Leases(test_leases.LeaseTest):
    """This and the next come last in a plan, as udev renames the interface for good."""

    def check_switch(self) -> None:
        options = f"--adapter {self.name} --uplink --driver cdc_ncm --workload rtt-idle --no-trace"
        # Long enough for a lease to lapse.
        with running_bench(options, seconds=22, prefix=self.system.prefix) as rig:
            rig.read_until("the window is open")
            self.assertEqual(CONFIGURATION.read_text(), "2\n")
            self.check_lease_is_renewed(self.name)
            self.assertEqual(outcomes(rig.finish()), {"cdc_ncm": "ok"}, rig.log)
        self.assertEqual(CONFIGURATION.read_text(), "1\n")
        self.assertTrue(self.lease_left(self.name))
        self.check_lease_is_renewed(self.name)

    def test_dhclient(self) -> None:
        self.start_client(f"dhclient -d -4 -lf /run/dhclient.leases --no-pid {self.name}")
        self.check_switch()

    def test_network_manager(self) -> None:
        self.start_network_manager()
        self.system.run("nm-online", "--wait-for-startup")
        self.system.run("nmcli", "device", "connect", self.name)
        self.check_switch()


class LoweredUnderAManager(test_leases.LeaseTest):
    """A new size of cdc_ncm's transfers takes the interface down, and so does undoing it."""

    def setUp(self) -> None:
        CONFIGURATION.write_text("2")
        self.addCleanup(CONFIGURATION.write_text, "1")
        wait_until("an interface", self.interface)
        super().setUp()

    def check_tuning(self) -> None:
        wait_until("a lease", lambda: self.lease_left(self.name), 60)
        self.bed.near.ip(
            f"address add 192.0.2.1/24 dev {self.name}", "route add 203.0.113.0/24 via 192.0.2.2"
        )
        options = f"--adapter {self.name} --uplink --driver kernel-tuned --workload rtt-idle"
        with running_bench(f"{options} --no-trace", seconds=1, prefix=self.system.prefix) as rig:
            (setup,) = rig.finish()["drivers"]
        self.assertEqual(setup["details"]["ncm_rx_max"], "32768", rig.log)
        self.check_lease_is_renewed(self.name)
        self.assertIn("203.0.113.0/24 via 192.0.2.2", self.bed.near.run("ip", "route"))

    def test_dhcpcd(self) -> None:
        self.start_client(f"{test_leases.DHCPCD} {self.name}")
        self.check_tuning()

    def test_networkd(self) -> None:
        self.start_networkd(f"Name={self.name}")
        self.check_tuning()

    def test_network_manager(self) -> None:
        self.start_network_manager()
        self.system.run("nm-online", "--wait-for-startup")
        self.system.run("nmcli", "device", "connect", self.name)
        self.check_tuning()


class PersistentTuning(InstalledTest):
    def test_a_new_cdc_ncm_interface_is_tuned_until_restore(self) -> None:
        def receive_size() -> str:
            return self.bed.near.attempt(
                "cat", f"/sys/class/net/{self.interface()}/cdc_ncm/rx_max"
            ).stdout

        self.system.run("/usr/local/bin/usbeth", "tune", "--persist")
        self.start_udev()
        self.addCleanup(CONFIGURATION.write_text, "1")
        CONFIGURATION.write_text("2")
        wait_until("larger transfers", lambda: receive_size() == "32768\n")
        self.system.run("udevadm", "settle")
        self.system.run("/usr/local/bin/usbeth", "restore")
        self.assertEqual(receive_size(), "16384\n")
