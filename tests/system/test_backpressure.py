"""Senders are slowed, not dropped. Needs a slow wire."""

import contextlib
import json
import socket

from bed import FAR_IPV4, BedTest, wait_until

DATAGRAMS = 12_000  # of 1400 bytes: more than the send queue holds


class Shaper(BedTest):
    def qdiscs(self) -> list[str]:
        shown = self.bed.near.run("tc", "-json", "qdisc", "show", "dev", self.bed.interface)
        return [f"{qdisc['kind']} {qdisc['handle']}" for qdisc in json.loads(shown)]

    def flood(self, count: int) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for _ in range(count):
                sender.sendto(bytes(1400), (FAR_IPV4, 9))

    def test_a_blocking_sender_waits_and_the_default_qdisc_returns(self) -> None:
        with self.bed.driven_by_usbeth("--verbose") as usbeth:
            default = self.qdiscs()
            # The kernel drops what is sent while it changes the qdisc, however long that takes.
            for _ in range(1000):
                self.flood(100)
                if "a shaper holds the senders back" in usbeth.log():
                    break
            self.flood(DATAGRAMS)
            wait_until("an empty queue", lambda: usbeth.stats()["tx"]["queued"] == 0)
            sent = usbeth.stats()["tx"]
            self.assertEqual(sent["drops"]["queue_full"], 0)
            self.assertGreater(sent["frames"], 0.9 * DATAGRAMS)
            wait_until("the default qdisc", lambda: self.qdiscs() == default)

    def test_it_is_not_carried_back_as_a_users_qdisc_would_be(self) -> None:
        before = self.qdiscs()
        with contextlib.ExitStack() as flood, self.bed.driven_by_usbeth():
            command = "iperf3", "--client", FAR_IPV4, "--udp", "--bitrate=0", "--time=60"
            flood.enter_context(self.bed.near.background(*command))
            wait_until("the shaper", lambda: "tbf 7be0:" in self.qdiscs())
        self.assertEqual(self.qdiscs(), before)

    def test_a_users_qdisc_is_left_alone(self) -> None:
        with self.bed.driven_by_usbeth("--no-carry-back"):
            qdisc = f"qdisc add dev {self.bed.interface} root handle 5: pfifo"
            self.bed.near.run("tc", *qdisc.split())
            self.flood(DATAGRAMS // 4)
            self.assertEqual(self.qdiscs(), ["pfifo 5:"])
