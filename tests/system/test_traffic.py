"""TCP and UDP cross the adapter unharmed, with the driver's default offloads."""

import random
import socket
import struct

import peer
import traffic
from bed import FAR_IPV4, FAR_IPV6, NEAR_IPV4, BedTest, Machine


def checksum_errors(machine: Machine) -> int:
    lines = machine.run("cat", "/proc/net/snmp", "/proc/net/snmp6").splitlines()
    rows = [line.split() for line in lines]
    tables = [row for row in rows if row[0].endswith(":")]
    counters = [(row[0], row[1]) for row in rows if row not in tables]
    for names, values in zip(tables[::2], tables[1::2], strict=True):
        counters += zip(names, values, strict=True)
    return sum(int(value) for name, value in counters if name.endswith("InCsumErrors"))


def internet_checksum(data: bytes) -> bytes:
    return struct.pack("!H", 0xFFFF - int.from_bytes(data) % 0xFFFF)


def udp_frame(to: bytes, payload: bytes) -> bytes:
    """From the far end to the near one; the payload's length must be even."""
    addresses = socket.inet_aton(FAR_IPV4) + socket.inet_aton(NEAR_IPV4)
    length = 8 + len(payload)
    udp = struct.pack("!HHH", peer.PORT, peer.PORT, length)
    udp += internet_checksum(addresses + struct.pack("!HH", 17, length) + udp + payload) + payload
    ip = struct.pack("!BBHIBB", 0x45, 0, 20 + length, 0, 64, 17)
    ip += internet_checksum(ip + addresses) + addresses
    return to + peer.mac_bytes("02:00:00:00:00:99") + b"\x08\x00" + ip + udp


class ChecksumsHold(BedTest):
    """TCP would hide a rare bad checksum by sending the segment again."""

    def setUp(self) -> None:
        super().setUp()
        self.errors = checksum_errors(self.bed.far)

    def tearDown(self) -> None:
        self.assertEqual(checksum_errors(self.bed.far), self.errors)


class Traffic(ChecksumsHold):
    def test_tcp_crosses_over_ipv4_and_ipv6(self) -> None:
        for address in FAR_IPV4, FAR_IPV6:
            traffic.exchange_streams(self.bed, address, self.bed.link_speed * 3000 + 100_001)

    def test_udp_crosses_over_ipv4_and_ipv6_whole_or_in_fragments(self) -> None:
        sizes = [*range(24), 471, 982, 1451, 1452, 1453, 1471, 1472, 1473, 4000, 20000]
        for address in FAR_IPV4, FAR_IPV6:
            datagrams = [random.Random(size).randbytes(size) for size in sizes]
            traffic.exchange_datagrams(self.bed, address, datagrams)

    def test_a_bad_checksum_is_not_marked_good(self) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
            receiver.settimeout(peer.TIMEOUT)
            receiver.bind((NEAR_IPV4, peer.PORT))
            good = udp_frame(peer.mac_bytes(self.bed.link()["address"]), b"good" * 25)
            bad = good[:-4] + b"evil"
            traffic.call_far(self.bed, peer.send_frames, [bad.hex(), good.hex()])
            self.assertEqual(receiver.recv(2048), b"good" * 25)


class Bulk(ChecksumsHold):
    def test_100_mb_each_way_keep_their_sha256(self) -> None:
        traffic.exchange_streams(self.bed, FAR_IPV4, 100_000_000)


class Megabytes(ChecksumsHold):
    """The same in short, for the board."""

    def test_5_mb_each_way_keep_their_sha256(self) -> None:
        traffic.exchange_streams(self.bed, FAR_IPV4, 5_000_000)
