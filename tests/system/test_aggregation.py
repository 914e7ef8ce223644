"""Under saturation, usbeth moves many frames in each URB."""

import socket

import traffic
from bed import FAR_IPV4, BedTest, LabBed, wait_until

LEAST_PER_URB = 8
DISCARD_PORT = 9


class AggregationTest(BedTest):
    def check(self, direction: str, unit: str, *iperf3_options: str) -> None:
        assert self.bed.usbeth
        before = self.bed.usbeth.stats()[direction]
        traffic.iperf3(self.bed, "--time=2", *iperf3_options)
        after = self.bed.usbeth.stats()[direction]
        count, urbs = after[unit] - before[unit], after["urbs"] - before["urbs"]
        print(f"{count} {unit} in {urbs} URBs ", end="", flush=True)
        self.assertGreater(urbs, 20)
        # The receive timer is long only while the wire is full, which a slow host cannot keep up.
        # The usual one holds five frames of a burst.
        self.assertGreaterEqual(count / urbs, 3 if direction == "rx" else LEAST_PER_URB)


class Receive(AggregationTest):
    def test_udp_fills_urbs(self) -> None:
        self.check("rx", "frames", "--reverse", "--udp", "--bitrate=1G")

    def test_tcp_fills_urbs(self) -> None:
        self.check("rx", "frames", "--reverse", "--parallel=4")


class Transmit(AggregationTest):
    """Needs --no-tso, or one record would hold many segments."""

    def test_udp_fills_urbs(self) -> None:
        self.check("tx", "records", "--udp", "--bitrate=0")

    def test_tcp_fills_urbs(self) -> None:
        self.check("tx", "records", "--parallel=4")


class Backlog(BedTest):
    """Stands in for a flood in the lab, where the sender is too slow to make one."""

    def test_waiting_datagrams_share_urbs(self) -> None:
        assert self.bed.usbeth
        count, before = 80, self.bed.usbeth.stats()["tx"]
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender, self.bed.held():
            for _ in range(count):
                sender.sendto(bytes(1400), (FAR_IPV4, DISCARD_PORT))

        def sent(unit: str) -> int:
            assert self.bed.usbeth
            return int(self.bed.usbeth.stats()["tx"][unit] - before[unit])

        wait_until("the datagrams to leave", lambda: sent("records") >= count)
        self.assertGreaterEqual(sent("records") / sent("urbs"), LEAST_PER_URB)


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
