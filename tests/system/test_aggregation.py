"""usbeth moves many frames in each URB.

How full a flood's URBs get depends on the host's speed, so the engine's unit tests check that, in
simulated time.
"""

import contextlib
import socket
from collections.abc import Iterator

import peer
import traffic
from bed import FAR_IPV4, NEAR_IPV4, BedTest, LabBed, wait_until

LEAST_PER_URB = 8
DISCARD_PORT = 9


class AggregationTest(BedTest):
    @contextlib.contextmanager
    def sharing_urbs(self, direction: str, unit: str, least: int) -> Iterator[None]:
        """Waits for `least` frames or records after the block, and checks how many a URB held."""
        usbeth = self.bed.usbeth
        assert usbeth
        before = usbeth.stats()[direction]
        yield
        wait_until(
            f"{least} {unit}", lambda: usbeth.stats()[direction][unit] >= before[unit] + least
        )
        after = usbeth.stats()[direction]
        count, urbs = after[unit] - before[unit], after["urbs"] - before["urbs"]
        print(f"{count} {unit} in {urbs} URBs ", end="", flush=True)
        self.assertGreaterEqual(count / urbs, LEAST_PER_URB)


class Backlog(AggregationTest):
    def test_datagrams_that_wait_in_the_tap_share_urbs(self) -> None:
        count = 160
        with (
            self.sharing_urbs("tx", "records", count),
            socket.socket(type=socket.SOCK_DGRAM) as sender,
            self.bed.held(),
        ):
            for _ in range(count):
                sender.sendto(bytes(1400), (FAR_IPV4, DISCARD_PORT))

    def test_datagrams_that_wait_on_the_wire_share_urbs(self) -> None:
        count = 800
        self.bed.far.run("ping", "-nq", "-c1", NEAR_IPV4)  # a held usbeth answers no ARP
        with self.sharing_urbs("rx", "frames", count), self.bed.held():
            traffic.call_far(self.bed, peer.send_datagrams, NEAR_IPV4, count)


class Segments(AggregationTest):
    """Needs --no-tso, or one record would hold many segments."""

    def test_tcp_fills_urbs(self) -> None:
        with self.sharing_urbs("tx", "records", 200):
            traffic.iperf3(self.bed, "--time=2", "--parallel=4")


class Counters(BedTest):
    def test_usbeth_counts_what_the_emulator_saw(self) -> None:
        assert isinstance(self.bed, LabBed)

        def counters() -> list[tuple[int, int]]:
            assert self.bed.usbeth
            ours, theirs = self.bed.usbeth.stats(), self.lab.emulator()["counters"]
            return [
                (ours["rx"]["frames"], theirs["rx_frames"]),
                (ours["rx"]["urbs"], theirs["bulk_in.urbs"]),
                (ours["tx"]["frames"], theirs["tx_frames"]),
                (ours["tx"]["records"], theirs["tx_records"]),
                (ours["tx"]["urbs"], theirs["bulk_out.urbs"]),
            ]

        before = counters()
        traffic.iperf3(self.bed, "--bytes=5M", "--bidir")
        for (ours0, theirs0), (ours, theirs) in zip(before, counters(), strict=True):
            # The two are not read at one instant, and the stack sends a few frames of its own.
            self.assertAlmostEqual(ours - ours0, theirs - theirs0, delta=10)
            self.assertGreater(ours - ours0, 50)
