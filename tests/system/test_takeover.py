"""usbeth takes an adapter from the kernel only when it safely can, and gives everything back.

These tests start usbeth themselves. The lab has an RTL8153 as eth0 and an AX88179 as eth1.
"""

import contextlib
import json
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bed import BUILD, FAR_IPV4, FAR_IPV6, NEAR_IPV4, TAP, BedTest, Usbeth, wait_until

USBETH = str(BUILD / "usbeth")
OTHER_FAR_IPV4 = "198.19.0.2"
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# The checkout may lie in a folder that only root can enter.
NOBODY_READING = (*NOBODY, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")


class TakeoverTest(BedTest):
    def adapters(self, *prefix: str) -> dict[str, Any]:
        listing = json.loads(self.bed.near.run(*prefix, USBETH, "list", "--json"))
        return {adapter["chip"]: adapter for adapter in listing["adapters"]}

    def sysfs(self) -> Path:
        return Path("/sys/bus/usb/devices", self.adapters()["r8153"]["port"])

    def settings(self, interface: str) -> dict[str, Any]:
        """All that must survive, with the interface's own name left out."""
        link = self.bed.link(interface)
        routes = self.bed.near.run("ip", "route", "show", "table", "all", "dev", interface)
        return {
            "link": [link["address"], link["mtu"], link.get("master"), "UP" in link["flags"]],
            "addresses": sorted(
                (a["local"], a["prefixlen"]) for a in link["addr_info"] if a["scope"] != "link"
            ),
            # IPv6 makes its link-local and multicast routes in its own time.
            "routes": sorted(
                route.replace(" linkdown", "")
                for route in routes.splitlines()
                if "fe80::" not in route and "ff00::" not in route
            ),
            "forwarding": Path(f"/proc/sys/net/ipv4/conf/{interface}/forwarding").read_text(),
        }

    @contextlib.contextmanager
    def taken(
        self,
        *options: str,
        stop: int = signal.SIGTERM,
        tap: str | None = TAP,
        status: int = 0,
        prefix: tuple[str, ...] = (),
    ) -> Iterator[Usbeth]:
        with Usbeth(*options, tap=tap, prefix=prefix) as usbeth:
            usbeth.wait_for("driving")
            try:
                yield usbeth
                self.assertEqual(usbeth.stop(stop), status)
            finally:
                print(usbeth.log(), end="", file=sys.stderr)

    def refusal(self, *options: str, prefix: tuple[str, ...] = (), status: int = 1) -> str:
        """Returns the one line with which usbeth refuses, having taken nothing."""
        before = self.bed.near.run("ip", "-json", "link")
        done = self.bed.near.attempt(*prefix, USBETH, "--tap", "tap9", *options)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (status, 1), done.stderr)
        indexes = [
            [link["ifindex"] for link in json.loads(links)]
            for links in (before, self.bed.near.run("ip", "-json", "link"))
        ]
        self.assertEqual(indexes[0], indexes[1])
        return done.stderr

    def renew_interface(self) -> None:
        """Has the kernel's driver make eth0 again: down, and with no settings."""
        (self.sysfs() / "bConfigurationValue").write_text("1")

    def change(self, do: str, undo: str) -> None:
        """Runs `ip` now, and again when the test ends."""
        self.bed.near.ip(*do.split("; "))
        self.addCleanup(self.bed.near.ip, *undo.split("; "))

    def tearDown(self) -> None:
        self.doCleanups()
        self.bed.wait_online()


class Settings(TakeoverTest):
    def test_everything_goes_to_the_tap_and_comes_back(self) -> None:
        near, far = self.bed.near, self.bed.far
        self.change(
            "link set eth0 down; link set eth0 name lan0 mtu 1400 address 02:00:00:00:00:09 up",
            "link set lan0 down; link set lan0 name eth0 mtu 1500 up; "
            "address add 2001:db8::1/64 dev eth0",
        )
        self.change(
            "address add 2001:db8::1/64 dev lan0; address add 192.0.2.1/24 dev lan0; "
            f"route add 10.1.0.0/16 via {FAR_IPV4} table 7 metric 5; "
            f"route add 2001:db8:5::/48 via {FAR_IPV6}; "
            "link add lan0.7 link lan0 type vlan id 7 egress-qos-map 1:3; "
            "link add mac0 link lan0.7 type macvlan; "
            "link set lan0.7 up; link set mac0 up; address add 10.7.0.1/24 dev mac0",
            "link del lan0.7; address del 192.0.2.1/24 dev lan0",
        )
        near.run("tc", "qdisc", "add", "dev", "lan0", "root", "sfq", "perturb", "9")
        self.addCleanup(near.run, "tc", "qdisc", "del", "dev", "lan0", "root")
        Path("/proc/sys/net/ipv4/conf/lan0/forwarding").write_text("1")
        far.ip("neighbour flush all")
        before = self.settings("lan0"), self.settings("mac0")
        vlan = near.ip_json("-details", "link", "show", "lan0.7")[0]["linkinfo"]

        def check(interface: str) -> None:
            self.assertEqual((self.settings(interface), self.settings("mac0")), before)
            self.assertIn("perturb 9sec", near.run("tc", "qdisc", "show", "dev", interface))
            self.assertIn(f"lan0.7@{interface}", near.run("ip", "link", "show", "type", "vlan"))
            self.assertEqual(
                near.ip_json("-details", "link", "show", "lan0.7")[0]["linkinfo"], vlan
            )
            for address in FAR_IPV4, FAR_IPV6:
                self.bed.wait_for_ping(address)

        with self.taken("--chip", "r8153") as usbeth:
            check(TAP)
            (warning,) = (line for line in usbeth.log().splitlines() if "warning" in line)
            self.assertIn("rtl_nic/rtl8153a-4.fw is not in /lib/firmware", warning)
        check("lan0")

    def test_a_bridge_keeps_its_port(self) -> None:
        self.change(
            "link add br0 type bridge; link set eth1 master br0; link set br0 up; "
            "address del 198.19.0.1/24 dev eth1; address add 198.19.0.1/24 dev br0",
            "link del br0; address add 198.19.0.1/24 dev eth1",
        )
        with self.taken("--chip", "ax88179", stop=signal.SIGINT):
            self.assertEqual(self.bed.link(TAP)["master"], "br0")
            self.bed.wait_for_ping(OTHER_FAR_IPV4)
        self.assertEqual(self.bed.link("eth1")["master"], "br0")
        self.bed.wait_for_ping(OTHER_FAR_IPV4)

    def test_no_adopt_leaves_the_tap_bare_and_still_restores(self) -> None:
        before = self.settings("eth0")
        with self.taken("--usb-id", "0bda:8153", "--no-adopt", stop=signal.SIGHUP):
            self.assertEqual(self.settings(TAP)["addresses"], [])
        self.assertEqual(self.settings("eth0"), before)


class Usb(TakeoverTest):
    def test_list_names_both_adapters_with_and_without_permission(self) -> None:
        fields = "usb_id", "name", "version", "supported", "usb_speed", "driver", "interface"
        self.assertEqual(
            {chip: [found[key] for key in fields] for chip, found in self.adapters().items()},
            {
                "r8153": ["0bda:8153", "RTL8153A", "0x5c30", True, "super", "r8152", "eth0"],
                "ax88179": [
                    "0b95:1790",
                    "AX88179",
                    "0x0100",
                    True,
                    "super",
                    "ax88179_178a",
                    "eth1",
                ],
            },
        )
        done = self.bed.near.attempt(*NOBODY_READING, USBETH, "list")
        self.assertRegex(done.stdout, r"0bda:8153 +r8153 +\? +\? +super +r8152 +eth0")
        self.assertRegex(done.stdout, r"AX88179 +0x0100 +yes")
        self.assertIn("run as root", done.stderr)

    def test_one_of_two_adapters_is_taken_and_then_in_use(self) -> None:
        self.assertIn("choose one with --port", self.refusal())
        port = self.adapters()["r8153"]["port"]
        with self.taken("--port", port):
            now = self.adapters()
            self.assertEqual([now[chip]["in_use"] for chip in ("r8153", "ax88179")], [True, False])
            self.assertIn("in use by another program", self.refusal("--port", port))

    def test_an_adapter_in_its_cdc_configuration_is_switched_and_put_back(self) -> None:
        configuration = self.sysfs() / "bConfigurationValue"
        configuration.write_text("2")
        self.addCleanup(self.bring_up_again)
        self.addCleanup(configuration.write_text, "1")
        with self.taken("--chip", "r8153"):
            self.assertEqual(configuration.read_text(), "1\n")
            self.bed.near.ip(f"address add {NEAR_IPV4}/24 dev {TAP}")
            self.bed.wait_for_ping(FAR_IPV4)
        self.assertEqual(configuration.read_text(), "2\n")

    def bring_up_again(self) -> None:
        self.bed.near.ip(
            "link set eth0 up",
            f"address add {NEAR_IPV4}/24 dev eth0",
            "address add 2001:db8::1/64 dev eth0 nodad",
        )

    def test_a_user_with_a_node_and_a_tap_takes_only_an_interface_without_settings(self) -> None:
        self.change("tuntap add tap1 mode tap user 65534", "link del tap1")
        self.bed.near.run("chmod", "-R", "a+rw", "/dev/net/tun", "/dev/bus/usb")
        self.addCleanup(self.bed.near.run, "chmod", "-R", "o-rw", "/dev/bus/usb")
        self.addCleanup(self.bring_up_again)
        self.bed.near.ip("link set tap1 up")
        index = self.bed.link("eth0")["ifindex"]
        for change, command in [
            ("link set eth0 up", "capture --seconds 1 -w /dev/null"),
            ("link set eth0 down", "--tap tap1"),
        ]:
            self.bed.near.ip(change)
            words = "timeout", "20", *NOBODY_READING, USBETH, *command.split(), "--chip", "r8153"
            done = self.bed.near.attempt(*words)
            self.assertEqual((done.returncode, self.bed.link("eth0")["ifindex"]), (1, index))
            self.assertIn("without root usbeth cannot give those back", done.stderr)

        self.renew_interface()
        script = 'exec "$0" --chip r8153 --tap tap1 --firmware none 2>&1'
        with self.bed.near.background(*NOBODY_READING, "sh", "-c", script, USBETH) as usbeth:
            wait_until("carrier", lambda: self.bed.has_carrier("tap1"))
            usbeth.terminate()
            log = usbeth.communicate()[0]
        self.assertEqual((usbeth.returncode, log.count("warning")), (0, 2), log)
        for warning in "keep a journal", "link power management":
            self.assertIn(warning, log)
        self.assertEqual(self.adapters()["r8153"]["driver"], "r8152")


class Guards(TakeoverTest):
    def test_mistakes_get_one_line_with_the_remedy(self) -> None:
        self.assertIn("choose from: r8153 on port", self.refusal("--port", "9-9"))
        self.assertIn("not a USB ID", self.refusal("--usb-id", "8153", status=2))
        self.assertIn("run as root", self.refusal("--chip", "ax88179", prefix=NOBODY_READING))
        no_tun = (
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount -t tmpfs none /dev/net && exec "$@"',
            "-",
        )
        self.assertIn("modprobe tun", self.refusal("--chip", "r8153", prefix=no_tun))

    def test_what_cannot_be_carried_needs_force(self) -> None:
        self.change("link add vtap0 link eth0 type macvtap", "link del vtap0")
        with self.bed.near.background("unshare", "--net", "sh", "-c", "echo; exec sleep 60") as box:
            assert box.stdout and box.stdout.readline()
            self.bed.near.ip(f"link add box0 link eth0 netns {box.pid} type macvlan")
            line = self.refusal("--chip", "r8153")
            self.bed.near.run("nsenter", "--net", "-t", str(box.pid), "ip", "link", "del", "box0")
        self.assertIn("macvtap vtap0 and macvlan box0 in another network namespace", line)

    def test_an_ssh_connection_needs_uplink_and_then_survives(self) -> None:
        client = f"exec 3<>/dev/tcp/{NEAR_IPV4}/22; exec cat <&3 >&3"
        with (
            socket.create_server((NEAR_IPV4, 22)) as server,
            self.bed.far.background("bash", "-c", client),
        ):
            server.settimeout(30)
            with server.accept()[0] as session:
                session.settimeout(30)
                self.assertIn(f"an SSH connection with {FAR_IPV4}", self.refusal("--chip", "r8153"))
                with self.taken("--chip", "r8153", "--uplink"):
                    session.sendall(b"a")
                    self.assertEqual(session.recv(1), b"a")
                session.sendall(b"b")
                self.assertEqual(session.recv(1), b"b")

    def test_taking_an_uplink_is_undone_unless_its_gateway_answers(self) -> None:
        for metric, gateway in enumerate((FAR_IPV4, OTHER_FAR_IPV4)):
            route = f"default via {gateway} metric {metric}"
            self.change(f"route add {route}", f"route del {route}")
        self.assertIn(
            "eth0 carries the default route; add --uplink", self.refusal("--chip", "r8153")
        )
        # This gateway is heard all the time, but does not hear.
        self.bed.far.ip("link set wire arp off")
        self.addCleanup(self.bed.far.ip, "link set wire arp on")
        self.enterContext(self.bed.far.background("ping", "-bqc200", "-i0.3", "198.18.0.255"))
        before = self.settings("eth0")

        with self.taken("--chip", "ax88179", "--uplink") as heard:
            heard.wait_for("the uplink works both ways")
            started = time.monotonic()
            with Usbeth("--chip", "r8153", "--uplink", tap="eth0") as deaf:
                deaf.wait_for("link up")
                wait_until("a broadcast", lambda: deaf.stats()["rx"]["frames"])
                self.assertEqual(deaf.process.wait(60), 1)
                self.assertIn(f"{FAR_IPV4} did not answer within 30 s", deaf.log())
            self.assertGreater(time.monotonic() - started, 30)
            self.assertEqual(self.settings("eth0"), before)
            heard.check_running()


class UnknownChip(TakeoverTest):
    def test_it_is_refused_by_name_and_left_untouched(self) -> None:
        before = self.adapters()["r8153"]
        self.assertIs(before["supported"], False)
        writes = self.lab.emulator()["register_writes"]
        line = self.refusal("--force")
        self.assertIn("not supported: unknown Realtek chip, version 0x7cf0", line)
        self.assertEqual(self.adapters()["r8153"], before)
        self.assertEqual(self.lab.emulator()["register_writes"], writes)

    def tearDown(self) -> None:
        pass
