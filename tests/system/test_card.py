"""The interface behaves as a network card does."""

import socket
import struct
import tempfile
from pathlib import Path

import peer
import traffic
from bed import FAR_IPV4, FAR_IPV6, NEAR_IPV4, NEAR_IPV6, BedTest, LabBed, Machine, wait_until

STRANGER = "02:12:34:56:78:9a"
# A second subnet, for interfaces that are stacked on the adapter's.
INNER_NEAR, INNER_FAR = "198.18.1.1", "198.18.1.2"
JUMBO_MTU = {"ax88179": 4088, "r8153": 9000, "r8156": 12000}


class CardTest(BedTest):
    def change(self, machine: Machine, do: str, undo: str) -> None:
        machine.ip(do)
        self.addCleanup(machine.ip, undo)

    def add_link(self, machine: Machine, name: str, kind: str, address: str = "") -> None:
        """Adds an interface, up, for the length of the test."""
        added = machine.attempt("ip", "link", "add", "name", name, *kind.split())
        in_guest = isinstance(self.bed, LabBed) and machine is self.bed.near
        if "Unknown device type" in added.stderr and not in_guest:
            self.skipTest(f"this machine's kernel cannot add: {kind}")
        self.assertEqual(added.returncode, 0, added.stderr)
        self.addCleanup(machine.ip, f"link delete dev {name}")
        machine.ip(
            f"link set dev {name} up", f"address add {address}/24 dev {name}" if address else ""
        )

    def check_inner_subnet(self) -> None:
        self.bed.wait_for_ping(INNER_FAR)
        traffic.exchange_streams(self.bed, INNER_FAR, 2_000_000)
        traffic.exchange_datagrams(self.bed, INNER_FAR, [b"", b"short", bytes(range(256)) * 12])


class Card(CardTest):
    def wait_until_heard(self, mac: str, heard: bool) -> None:
        wait_until(
            f"frames for {mac} to be {'heard' if heard else 'filtered'}",
            lambda: traffic.hears(self.bed, mac) == heard,
        )

    def test_the_far_end_finds_the_adapters_mac_address_by_arp_and_by_ipv6(self) -> None:
        mac = self.bed.link()["address"]
        if isinstance(self.bed, LabBed):
            self.assertEqual(mac, self.bed.emulator()["mac"])
        self.bed.far.ip("neighbour flush dev wire")
        for address in NEAR_IPV4, NEAR_IPV6:
            self.bed.far.run("ping", "-n", "-c1", "-w20", address)
            self.assertEqual(self.bed.far.ip_json("neighbour", "show", address)[0]["lladdr"], mac)

    def test_a_new_mac_address_takes_the_place_of_the_old(self) -> None:
        def set_mac(mac: str) -> None:
            link = f"link set {self.bed.interface}"
            if self.bed.usbeth:
                self.bed.near.ip(f"{link} address {mac}")
            else:  # ax88179_178a refuses while it is up
                restore = f"address add {NEAR_IPV6}/64 dev {self.bed.interface} nodad"
                self.bed.near.ip(f"{link} down", f"{link} address {mac}", f"{link} up", restore)
            self.bed.far.ip("neighbour flush dev wire")
            self.bed.wait_online()

        old = self.bed.link()["address"]
        self.addCleanup(set_mac, old)
        set_mac(STRANGER)
        self.wait_until_heard(STRANGER, True)
        self.wait_until_heard(old, False)

    def test_frames_for_others_are_heard_only_while_promiscuous(self) -> None:
        self.wait_until_heard(STRANGER, False)
        for state in "on", "off":
            self.bed.near.ip(f"link set {self.bed.interface} promisc {state}")
            self.wait_until_heard(STRANGER, state == "on")

    def test_multicast_arrives_for_a_group_that_was_joined(self) -> None:
        index = socket.if_nametoindex(self.bed.interface)
        for group, level, option, rest in (
            ("239.1.2.3", socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, struct.pack("4xi", index)),
            ("ff02::1234", socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, struct.pack("i", index)),
        ):
            family = peer.family_of(group)
            with self.subTest(group), socket.socket(family, socket.SOCK_DGRAM) as member:
                member.settimeout(peer.TIMEOUT)
                member.bind(("", peer.PORT))
                member.setsockopt(level, option, socket.inet_pton(family, group) + rest)
                mac = "33:33:00:00:12:34" if ":" in group else "01:00:5e:01:02:03"
                self.wait_until_heard(mac, True)
                traffic.call_far(self.bed, peer.send_to_group, group, "to all")
                self.assertEqual(member.recv(100), b"to all")

    def test_a_vxlan_tunnel_carries_traffic(self) -> None:
        for machine, remote, address in (
            (self.bed.near, FAR_IPV4, INNER_NEAR),
            (self.bed.far, NEAR_IPV4, INNER_FAR),
        ):
            kind = f"mtu 1450 type vxlan id 7 remote {remote} dstport 4789 udpcsum"
            self.add_link(machine, "vxlan7", kind, address)
        self.check_inner_subnet()

    def test_a_host_behind_a_bridge_reaches_the_far_end(self) -> None:
        near = self.bed.near
        self.addCleanup(self.bed.wait_online)
        # Without ARP the bridge does not answer for the host.
        self.add_link(near, "bridge0", "arp off type bridge")
        self.add_link(near, "host", "type veth peer name port", INNER_NEAR)
        near.ip("link set port master bridge0 up", f"link set {self.bed.interface} master bridge0")
        address = f"{INNER_FAR}/24 dev wire"
        self.change(self.bed.far, f"address add {address}", f"address delete {address}")
        self.check_inner_subnet()
        seen = self.bed.far.ip_json("neighbour", "show", INNER_NEAR)[0]["lladdr"]
        self.assertEqual(seen, self.bed.link("host")["address"])

    def test_dhcp_obtains_a_lease(self) -> None:
        settings = "interface wire\nstart 198.18.0.77\nend 198.18.0.77\nlease_file /dev/null\n"
        serve = 'printf %s "$1" | exec busybox udhcpd -f -a 1 /dev/stdin 2>/dev/null'
        with (
            tempfile.TemporaryDirectory() as folder,
            self.bed.far.background("sh", "-c", serve, "sh", settings),
        ):
            script = Path(folder, "script")
            script.write_text('#!/bin/sh\n[ "$1" != bound ] || echo "$ip"\n')
            script.chmod(0o755)
            lease = self.bed.near.run(
                *("busybox", "udhcpc", "-fnq", "-t20", "-T1"),
                *("-i", self.bed.interface, "-s", str(script)),
            )
        self.assertEqual(lease, "198.18.0.77\n")


class Vlan(CardTest):
    def test_a_vlan_carries_traffic(self) -> None:
        self.add_link(
            self.bed.near, "vlan7", f"link {self.bed.interface} type vlan id 7", INNER_NEAR
        )
        with traffic.far_service(self.bed, peer.serve_vlan, "vlan7", 7):
            self.bed.far.ip("link set vlan7 up", f"address add {INNER_FAR}/24 dev vlan7")
            self.check_inner_subnet()


class Jumbo(CardTest):
    def test_jumbo_frames_cross_after_the_mtu_is_raised(self) -> None:
        mtu = JUMBO_MTU[self.bed.chip]
        self.addCleanup(self.bed.wait_online)
        for machine, name in (self.bed.near, self.bed.interface), (self.bed.far, "wire"):
            self.change(machine, f"link set {name} mtu {mtu}", f"link set {name} mtu 1500")
        self.bed.wait_for_ping(FAR_IPV4, "-Mdo", f"-s{mtu - 28}")
        for address in FAR_IPV4, FAR_IPV6:
            traffic.exchange_streams(self.bed, address, 2_000_000)
