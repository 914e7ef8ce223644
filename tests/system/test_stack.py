"""What the kernel's firewall and TCP make of the frames that usbeth merges and thins."""

import contextlib
import socket
from pathlib import Path

import peer
import traffic
from bed import FAR_IPV4, NEAR_IPV4, PATIENCE, BedTest


class Firewall(BedTest):
    def let_through(self, rule: str) -> list[bytes]:
        """Of 100 short datagrams that arrive at once. Every second one starts with B."""
        chain = f"type filter hook input priority 0; udp dport {peer.PORT} {rule};"
        self.bed.near.run("nft", f"table inet test {{ chain input {{ {chain} }}; }}")
        with contextlib.ExitStack() as stack:
            stack.callback(self.bed.near.run, "nft", "delete table inet test")
            guarded, last = (
                stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)
            )
            guarded.bind((NEAR_IPV4, peer.PORT))
            last.bind((NEAR_IPV4, peer.PORT + 1))
            with self.bed.held():
                traffic.call_far(self.bed, peer.send_datagrams, NEAR_IPV4, 100)
            last.settimeout(PATIENCE)
            last.recv(1)
            received = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    received.append(guarded.recv(1000, socket.MSG_DONTWAIT)[:1])
            return received

    def test_a_rule_on_the_payload_sees_each_datagram(self) -> None:
        self.assertEqual(self.let_through("@th,64,8 0x42 drop"), [b"A"] * 50)

    def test_a_rule_on_the_length_sees_the_true_one(self) -> None:
        self.assertEqual(self.let_through("udp length > 512 drop"), [b"A", b"B"] * 50)

    def test_a_rate_limit_counts_each_datagram(self) -> None:
        self.assertEqual(len(self.let_through("limit rate over 1/hour burst 10 packets drop")), 10)


class LossAndReordering(BedTest):
    """Needs netem, which the lab's guest has."""

    def test_data_arrives_whole_while_acks_are_thinned(self) -> None:
        assert self.bed.usbeth
        qdisc = f"dev {self.bed.interface} root".split()
        netem = ["netem", "loss", "2%", "delay", "2ms", "reorder", "10%"]
        self.bed.near.run("tc", "qdisc", "add", *qdisc, *netem)
        self.addCleanup(self.bed.near.run, "tc", "qdisc", "delete", *qdisc)
        before = self.bed.usbeth.stats()["rx"]["acks_thinned"], retransmissions()
        traffic.exchange_streams(self.bed, FAR_IPV4, 5_000_000)
        self.assertGreater(self.bed.usbeth.stats()["rx"]["acks_thinned"], before[0])
        self.assertGreater(retransmissions(), before[1])


def retransmissions() -> int:
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, values = (line.split() for line in lines if line.startswith("Tcp:"))
    return int(values[names.index("RetransSegs")])
