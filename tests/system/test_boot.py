"""Started at boot without its adapter, usbeth is the eth0 that the network's set-up finds."""

import os
import shutil
import sys
import time
from pathlib import Path

import installing
from bed import FAR_IPV4, NEAR_IPV4, wait_until
from installing import UNITS, unit_log, write
from routing import ADAPTER, PortTest, host_on_the_wire

LATE = float(os.environ.get("USBETH_ADAPTER_LATE", "2"))  # seconds
DEVICE = Path("/sys/bus/usb/devices/2-1")
UNIT = "usbeth-early@eth0"
PROVIDER = "10.64.0.1"
NETWORKD_FILES = {
    "bond0.netdev": "[NetDev]\nName=bond0\nKind=bond\n[Bond]\nMode=active-backup\n"
    "MIIMonitorSec=0.1",
    "bond0.network": f"[Match]\nName=bond0\n[Network]\nAddress={NEAR_IPV4}/24",
    "eth0.network": "[Match]\nName=eth0\n[Network]\nBond=bond0",
}
PPPD = """[Unit]
After=network-pre.target
[Service]
ExecStartPre=ip link set eth0 up
ExecStart=pppd plugin pppoe.so pppoe-padi-timeout 1 pppoe-padi-attempts 2 nic-eth0 \\
  nodetach noauth noipdefault defaultroute persist maxfail 0 holdoff 1
"""


class Boot(PortTest):
    """It leaves the lab without addresses, so it must be the last of a plan."""

    def setUp(self) -> None:
        super().setUp()
        self.provider = host_on_the_wire()
        self.system = installing.boot()
        write("/run/units.log", "")
        self.addCleanup(lambda: print(unit_log(), end="", file=sys.stderr))
        write("/etc/usbeth/eth0.conf", f"USBETH_OPTIONS={' '.join(ADAPTER)}\n")
        shutil.copy("/usr/local/lib/systemd/system/usbeth-early@.service", UNITS)
        write(UNITS / "network-pre.target", "[Unit]\n")
        write(UNITS / "networkd.service.d/order.conf", "[Unit]\nAfter=network-pre.target\n")
        write(UNITS / "pppd.service", PPPD)
        self.bed.near.run("modprobe", "-a", "tun", "pppoe", "ppp_async")
        self.system.run("systemctl", "daemon-reload")

    def boot_and_plug_in_later(self, *units: str) -> None:
        (DEVICE / "remove").write_text("1")  # until it is plugged in again
        wait_until("the adapter to go", lambda: not DEVICE.exists())
        self.system.run("systemctl", "start", "udevd")
        self.addCleanup(self.system.run, "systemctl", "stop", *units, UNIT, "network-pre.target")
        wanted = " ".join(f"{unit}.service" for unit in (*units, UNIT))
        write(UNITS / f"{units[-1]}-boot.target", f"[Unit]\nWants={wanted}\nAfter={wanted}\n")
        self.system.run("systemctl", "start", f"{units[-1]}-boot.target")
        self.assertEqual(self.kind(), "tun")
        time.sleep(LATE)
        self.assertFalse(DEVICE.exists() or self.bed.has_carrier("eth0"))
        self.bed.near.run("lab-fault", "eth0", "unplug")

    def test_a_bond_comes_up_and_outlasts_usbeth(self) -> None:
        for name, text in NETWORKD_FILES.items():
            write(f"/etc/systemd/network/{name}", text)
        self.boot_and_plug_in_later("dbus", "networkd")
        self.addCleanup(self.bed.near.ip, "link del bond0")
        self.bed.wait_for_ping(FAR_IPV4)
        link = self.bed.link("eth0")
        self.assertEqual((self.kind(), link["master"]), ("tun", "bond0"))
        self.system.run("systemctl", "stop", UNIT)
        self.bed.wait_for_ping(FAR_IPV4)
        now = self.bed.link("eth0")
        self.assertEqual(
            (self.kind(), now["ifindex"], now["master"]), ("", link["ifindex"], "bond0")
        )
        # systemd-networkd now races usbeth to put the TAP into the bond.
        self.system.run("systemctl", "start", UNIT)
        self.bed.wait_for_ping(FAR_IPV4)
        addresses = [self.bed.link(name)["address"] for name in ("eth0", "bond0")]
        self.assertEqual((self.kind(), addresses), ("tun", [link["address"]] * 2))
        self.assertNotIn("warning: ", unit_log())

    def test_a_pppoe_uplink_comes_up(self) -> None:
        write("/etc/ppp/pppoe-server-options", "noauth\n")
        server = "pppoe-server", "-F", "-I", "eth1", "-L", PROVIDER, "-R", "10.64.0.2"
        self.enterContext(self.provider.background(*server))
        self.boot_and_plug_in_later("pppd")
        self.bed.wait_for_ping(PROVIDER)
        self.assertEqual(self.kind(), "tun")
        self.assertRegex(Path("/proc/net/pppoe").read_text(), r" eth0\n")
        self.assertEqual(self.bed.near.ip_json("route", "show", "default")[0]["dev"], "ppp0")

    def tearDown(self) -> None:
        pass
