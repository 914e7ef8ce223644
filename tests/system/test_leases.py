"""Whoever renewed a lease still does, through a takeover, the hand-back and a bench run."""

import shutil
import signal
from pathlib import Path

import installing
from bed import FAR_IPV4, NEAR_IPV4, TAP, Usbeth, wait_until
from benching import running_bench
from installing import unit_log, write
from routing import ADAPTER
from test_installed import InstalledTest
from test_takeover import USBETH

UDHCPC_SCRIPT = """#!/bin/sh
case $1 in bound | renew)
  ip address replace $ip/24 dev $interface valid_lft $lease preferred_lft $lease
  ip route replace default via $router dev $interface
esac
"""
DHCPCD = "dhcpcd --nobackground --ipv4only --noarp --config /dev/null"


class LeaseTest(InstalledTest):
    def setUp(self) -> None:
        super().setUp()
        self.serve_dhcp()
        self.start_udev()
        self.name = self.interface()
        self.flush = f"address flush dev {self.name} scope global"
        self.bed.near.ip(self.flush, f"link set {self.name} up")
        own = f"link set {self.name} up", f"address add {NEAR_IPV4}/24 dev {self.name}"
        self.addCleanup(self.bed.near.ip, self.flush, *own)

    def start_daemon(self, command: str) -> str:
        """Returns its unit. Nothing starts it again."""
        unit = command.split()[0]
        write(installing.UNITS / f"{unit}.service", f"[Service]\nExecStart={command}\n")
        self.system.run("systemctl", "daemon-reload")
        self.start(unit)
        return unit

    def start_client(self, command: str) -> str:
        unit = self.start_daemon(command)
        wait_until("a lease", lambda: self.lease_left(self.name), 60)
        self.check_online(self.name)
        return unit

    def start_networkd(self, match: str) -> None:
        network = Path("/etc/systemd/network/10-port.network")
        for earlier in network.parent.glob("*.network"):
            earlier.unlink()
        write(network, f"[Match]\n{match}\n")
        write(f"{network}.d/dhcp.conf", "[Network]\nDHCP=ipv4\n")
        self.addCleanup(network.unlink)
        self.start("dbus", "networkd")
        wait_until("a lease", lambda: self.lease_left(self.name), 60)
        self.check_online(self.name)

    def check_takeover(self) -> None:
        self.check_stand_in(self.name, self.check_lease_is_renewed)

    def check_bench(self) -> None:
        options = f"--adapter {self.name} --uplink --driver usbeth --workload rtt-idle --no-trace"
        # Long enough for a lease to lapse.
        with running_bench(options, seconds=22, prefix=self.system.prefix) as rig:
            rig.read_until("the window is open")
            self.assertEqual(self.interface(), "")
            self.check_lease_is_renewed(self.name)
            self.assertEqual([run["status"] for run in rig.finish()["runs"]], ["ok"], rig.log)
        self.check_lease_is_renewed(self.name)

    def check_another_name(self) -> None:
        self.start(f"usbeth@{TAP}")
        self.check_lease_is_renewed(TAP)
        self.system.run("systemctl", "stop", f"usbeth@{TAP}")
        self.check_lease_is_renewed(self.name)
        self.assertNotIn("warning: ", unit_log())

    def refused(self, *options: str) -> str:
        folder = Path("/sys/class/net", self.name)
        before = folder.stat().st_ino
        done = self.system.attempt("timeout", "30", USBETH, *ADAPTER, "--uplink", *options)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (1, 1), done.stderr)
        self.assertEqual(folder.stat().st_ino, before)
        self.assertEqual(list(Path("/run/usbeth/journal").glob("*")), [])
        return done.stderr


class Dhclient(LeaseTest):
    def start_dhclient(self) -> str:
        return self.start_client(f"dhclient -d -4 -lf /run/dhclient.leases --no-pid {self.name}")

    def test_beside_avahi_it_needs_no_force(self) -> None:
        self.start_dhclient()
        write("/run/avahi.conf", "[server]\nenable-dbus=no\n")
        self.start_daemon("avahi-daemon --no-chroot --no-rlimits --file /run/avahi.conf")

        def check(name: str) -> None:
            self.check_lease_is_renewed(name)
            wait_until("avahi's group", lambda: "224.0.0.251\n" in self.look_at_groups(name))

        wait_until("avahi's group", lambda: "224.0.0.251" in self.look_at_groups(self.name))
        self.check_stand_in(self.name, check)

    def look_at_groups(self, name: str) -> str:
        return self.bed.near.run("ip", "maddress", "show", "dev", name)

    def test_through_a_bench_run_and_under_another_name(self) -> None:
        self.start_dhclient()
        self.check_bench()
        self.check_another_name()

    def test_the_adapter_is_given_back_if_the_client_ends_with_the_interface(self) -> None:
        unit = self.start_dhclient()
        self.bed.near.run("lab-cable", "down")
        self.addCleanup(self.bed.near.run, "lab-cable", "up")
        with Usbeth(*ADAPTER, "--uplink", tap=None, prefix=self.system.prefix) as usbeth:
            usbeth.wait_for("driving")
            self.system.run("systemctl", "stop", unit)
            self.bed.near.run("lab-cable", "up")
            self.assertEqual(usbeth.process.wait(90), 1)
            self.assertRegex(usbeth.log(), "error: dhclient .* ended.*the takeover is undone")
        self.assertEqual(self.interface(), self.name)

    def test_and_if_it_does_not_renew(self) -> None:
        unit = self.start_dhclient()
        self.bed.near.ip(f"address add 192.0.2.1/24 dev {self.name}")
        self.system.run("systemctl", "kill", "--signal=STOP", unit)
        self.addCleanup(self.system.run, "systemctl", "kill", "--signal=CONT", unit)
        done = self.system.attempt(USBETH, *ADAPTER, "--uplink")
        self.assertEqual((done.returncode, self.interface()), (1, self.name))
        self.assertIn("has ended, and was not renewed, so the takeover is undone", done.stderr)
        self.assertNotIn("warning", done.stderr)


class Ifupdown(LeaseTest):
    """As on a Debian server. Each new interface of the name brings an ifdown and an ifup."""

    def configure(self, method: str) -> None:
        interfaces = Path("/etc/network/interfaces")
        write(interfaces, f"allow-hotplug {self.name}\niface {self.name} inet {method}\n")
        self.addCleanup(interfaces.unlink)
        hooks = "/etc/network/if-down.d", "/etc/network/if-post-down.d"
        for folder in "/run/network", "/var/lib/dhcp", *hooks:
            Path(folder).mkdir(exist_ok=True)
        shutil.copy("/lib/systemd/system/ifup@.service", installing.UNITS)
        write(installing.UNITS / "system.slice", "[Unit]\n")
        self.system.run("systemctl", "daemon-reload")
        self.start(f"ifup@{self.name}")
        self.check_online(self.name)
        self.route = f"10.9.0.0/16 via {FAR_IPV4} dev {self.name}"
        self.bed.near.ip(f"route add {self.route}")

    def check_configured(self, name: str) -> None:
        state = "systemctl", "show", "--value", "-p", "SubState", f"ifup@{name}"
        wait_until("ifup", lambda: self.system.run(*state) == "exited\n")
        wait_until("the route", lambda: self.route in self.bed.near.run("ip", "route"))
        self.check_online(name)

    def test_dhcp(self) -> None:
        def check(name: str) -> None:
            self.check_configured(name)
            self.check_lease_is_renewed(name)

        self.configure("dhcp")
        self.assertIn("ifupdown would end the lease", self.refused("--tap", TAP))
        self.check_stand_in(self.name, check)
        self.check_bench()
        self.check_configured(self.name)

    def test_a_fixed_address(self) -> None:
        self.configure(f"static\n address {NEAR_IPV4}/24\n gateway {FAR_IPV4}")
        self.check_stand_in(self.name, self.check_configured)


class Dhcpcd(LeaseTest):
    def test_one_for_the_interface(self) -> None:
        self.start_client(f"{DHCPCD} {self.name}")
        self.check_takeover()
        self.check_bench()
        self.check_another_name()

    def test_one_for_all_interfaces(self) -> None:
        self.start_client(DHCPCD)
        self.check_takeover()
        self.check_bench()
        self.check_another_name()


class Udhcpc(LeaseTest):
    def test_also_through_a_capture_that_outlasts_the_lease(self) -> None:
        write("/run/udhcpc.sh", UDHCPC_SCRIPT)
        Path("/run/udhcpc.sh").chmod(0o755)
        self.start_client(f"busybox udhcpc -f -i {self.name} -s /run/udhcpc.sh")
        self.check_takeover()
        self.check_another_name()
        capture = USBETH, "capture", *ADAPTER, "--uplink", "--seconds", "25", "-w", "/dev/null"
        with self.bed.far.background("ping", "-bqc60", "198.18.0.255"):
            self.system.run(*capture)
        self.check_lease_is_renewed(self.name)


class Networkd(LeaseTest):
    def client_id(self, name: str) -> str:
        lease = Path(f"/run/systemd/netif/leases/{self.bed.link(name)['ifindex']}").read_text()
        return lease.split("CLIENTID=")[1].split()[0]

    def test_a_file_that_matches_the_permanent_address(self) -> None:
        self.start_networkd(f"PermanentMACAddress={self.bed.link(self.name)['address']}")
        route = f"10.9.0.0/16 via {FAR_IPV4} dev {self.name}"
        self.bed.near.ip(f"route add {route}")
        client = self.client_id(self.name)

        def check(name: str) -> None:
            self.check_lease_is_renewed(name)
            self.assertEqual(self.client_id(name), client)
            self.assertIn(route, self.bed.near.run("ip", "route"))

        self.check_stand_in(self.name, check)
        self.assertEqual(list(Path("/run/systemd/network").iterdir()), [])

    def test_a_vlan_that_it_makes_too(self) -> None:
        folder = Path("/etc/systemd/network")
        write(folder / "v7.netdev", "[NetDev]\nName=v7\nKind=vlan\n[VLAN]\nId=7\n")
        self.addCleanup(self.bed.near.ip, "link del v7")
        self.addCleanup((folder / "v7.netdev").unlink)
        self.start_networkd(f"Name={self.name}\n[Network]\nVLAN=v7")
        write(folder / "v7.network", "[Match]\nName=v7\n[Network]\nAddress=10.7.0.1/24\n")
        self.system.run("networkctl", "reload")
        wait_until("its address", lambda: "10.7.0.1" in self.bed.near.run("ip", "address"))
        self.bed.near.ip(
            "address add 10.8.0.1/24 dev v7",
            "route add 10.9.0.0/16 via 10.8.0.2",
            "neighbour add 10.8.0.2 lladdr 02:00:00:00:00:02 dev v7",
        )
        script = (
            "cat /sys/class/net/v7/ifindex; ip route show dev v7 | sort; ip -4 neigh show dev v7"
        )
        before = self.bed.near.shell(script)

        def check(name: str) -> None:
            self.check_lease_is_renewed(name)
            self.assertEqual(self.bed.near.shell(script), before)

        self.check_stand_in(self.name, check)

    def test_one_that_matches_the_kind_through_a_bench_run_another_name_and_a_kill(self) -> None:
        self.start_networkd("Type=ether\nKind=!*")
        self.check_bench()
        self.check_another_name()
        with Usbeth(*ADAPTER, "--uplink", tap=None) as usbeth:
            usbeth.wait_for("systemd-networkd looks after it")
            usbeth.stop(signal.SIGKILL)
        self.bed.near.run(USBETH, "restore")
        self.assertEqual(list(Path("/run/systemd/network").iterdir()), [])
        self.check_lease_is_renewed(self.name)

    def test_the_adapter_is_given_back_if_networkd_cannot_be_told(self) -> None:
        self.start_networkd("Type=ether\nKind=!*")
        script = 'mount --bind /bin/false /usr/bin/networkctl && exec "$@"'
        without = "unshare", "--mount", "sh", "-c", script, "-"
        done = self.system.attempt(*without, USBETH, *ADAPTER, "--uplink")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "systemd-networkd no longer looks after .* is undone")
        self.check_lease_is_renewed(self.name)


class NetworkManager(LeaseTest):
    def test_a_port_without_a_link_and_one_with_802_1x_are_refused(self) -> None:
        self.bed.near.run("lab-cable", "down")
        self.addCleanup(self.bed.near.run, "lab-cable", "up")
        self.start_network_manager()
        state = "nmcli", "--get-values", "GENERAL.STATE", "device", "show", self.name
        wait_until("NetworkManager", lambda: "unavailable" in self.system.attempt(*state).stdout)
        self.assertIn("plug the cable in, or add --wait", self.refused())

        profile = f"""connection add save no type ethernet con-name login ifname {self.name}
            connection.autoconnect-priority 9
            802-1x.eap md5 802-1x.identity me 802-1x.password secret"""
        self.system.run("nmcli", *profile.split())
        self.bed.near.run("lab-cable", "up")
        wait_until("it to log in", lambda: "connecting" in self.system.attempt(*state).stdout)
        self.assertIn("by 802.1X", self.refused())
