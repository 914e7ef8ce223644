"""Each fault strikes a TCP transfer that runs both ways, and usbeth comes back by itself."""

import contextlib
import time
import unittest
from collections.abc import Iterator
from typing import Any

from bed import FAR_IPV4, NEAR_IPV4, BedTest, LabBed, Usbeth, wait_until
from traffic import echoed_stream

NOTICED_WITHIN, ANSWERS_WITHIN = 8, 5  # seconds
SLOW_WIRE = ("--wire-rate", "2")


class Faults(unittest.TestCase):
    """In the lab, one usbeth lives through them all, and then gives the adapter back."""

    @classmethod
    def setUpClass(cls) -> None:
        if isinstance(BedTest.bed, LabBed):
            cls.enterClassContext(BedTest.bed.driven_by_usbeth())

    def setUp(self) -> None:
        self.bed = BedTest.bed

    @contextlib.contextmanager
    def driver(self) -> Iterator[Usbeth]:
        with contextlib.ExitStack() as stack:
            if not isinstance(self.bed, LabBed):
                stack.enter_context(self.bed.driven_by_usbeth(*SLOW_WIRE))
            assert self.bed.usbeth
            yield self.bed.usbeth
            self.assertEqual(self.bed.violations(), 0)

    def survive(self, fault: str, shown_by: str = "recoveries") -> Any:
        """Returns the last recovery, if there was one."""
        with self.driver() as usbeth, echoed_stream(self.bed):

            def count() -> int:
                value = usbeth.stats()
                for key in shown_by.split("."):
                    value = value[key]
                return int(value)

            def recovered() -> bool:
                latest = usbeth.stats()["recent_recoveries"][-1:]
                return all(each["took_s"] is not None for each in latest) and self.bed.has_carrier()

            before, link = count(), self.bed.link()
            self.bed.inject(fault)
            injected_at = usbeth.stats()["uptime_s"]
            wait_until(f"{shown_by} to rise", lambda: count() > before)
            wait_until("carrier", recovered)
            wait_until("an answer", lambda: self.bed.near.pings(FAR_IPV4), ANSWERS_WITHIN)
            for key in "ifindex", "address":
                self.assertEqual(self.bed.link()[key], link[key])
            if shown_by != "recoveries":
                return None
            latest = usbeth.stats()["recent_recoveries"][-1]
            self.assertLessEqual(latest["at_s"] - injected_at, NOTICED_WITHIN)
            self.assertIn(latest["cause"], usbeth.log())
            return latest

    def test_unplug(self) -> None:
        self.assertIn("return", self.survive("unplug")["remedy"])

    def test_link_flap(self) -> None:
        self.survive("link-flap", shown_by="link.changes")

    def test_tx_hang(self) -> None:
        self.assertIn("taken no frame", self.survive("tx-hang")["cause"])

    def test_rx_hang(self) -> None:
        self.assertIn("holds received frames", self.survive("rx-hang")["cause"])

    def test_stall(self) -> None:
        self.assertIn("stalled", self.survive("stall")["cause"])

    def test_protocol_error(self) -> None:
        self.assertIn("protocol error", self.survive("protocol-error")["cause"])

    def test_babble(self) -> None:
        self.assertIn("more than was asked", self.survive("babble")["cause"])

    def test_control_timeout(self) -> None:
        self.assertIn("resetting", self.survive("control-timeout")["remedy"])

    def test_report_overflow(self) -> None:
        self.survive("report-overflow", shown_by="link.report_overflows")

    def test_corrupt_rx(self) -> None:
        self.survive("corrupt-rx", shown_by="rx.malformed_urbs")

    def test_garbled_rx_until_a_reset(self) -> None:
        """TCP falls silent, so frames from the far end must keep the transfers coming."""
        flood = "ping", "-q", "-i", "0.005", "-w", "60", NEAR_IPV4
        with self.driver() as usbeth:
            own = self.bed.link()["address"]
            self.bed.far.ip(f"neighbour replace {NEAR_IPV4} lladdr {own} dev wire nud permanent")
            with self.bed.far.background(*flood):
                self.bed.inject("garbled-rx-until-reset")
                usbeth.wait_for("malformed transfers; resetting the adapter")
                self.bed.wait_online()
            self.bed.far.ip(f"neighbour delete {NEAR_IPV4} dev wire")

    def test_phy_off(self) -> None:
        self.assertIn("PHY", self.survive("phy-off")["cause"])

    def test_unplug_during_a_recovery(self) -> None:
        with self.driver() as usbeth, echoed_stream(self.bed):
            self.bed.inject("protocol-error")
            self.bed.inject("unplug")
            wait_until("the adapter to go", lambda: "return" in str(usbeth.stats()))
            time.sleep(1)
            self.bed.wait_online()

    def test_a_long_run_of_pause_frames(self) -> None:
        with self.driver(), echoed_stream(self.bed):
            self.bed.inject("pause-flood")
            wait_until("PAUSE to stop the traffic", lambda: not self.bed.near.pings(FAR_IPV4))
            self.bed.wait_online()

    def test_ten_seconds_of_sigstop_are_no_hang(self) -> None:
        with self.driver() as usbeth, echoed_stream(self.bed):
            before = usbeth.stats()["recoveries"]
            with self.bed.held():
                time.sleep(10)
            self.bed.wait_online()
            time.sleep(1)
            self.assertEqual(usbeth.stats()["recoveries"], before)


class Scheduled(unittest.TestCase):
    def test_the_fault_option_strikes_after_the_first_carrier(self) -> None:
        with BedTest.bed.driven_by_usbeth("--fault", "stall@0.5") as usbeth:
            wait_until("the stall", lambda: usbeth.stats()["usb_errors"]["stall"] > 0)
            BedTest.bed.wait_online()
