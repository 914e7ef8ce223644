"""Carrier and speed follow the cable."""

import unittest

import traffic
from bed import FAR_IPV4, PATIENCE, TAP, BedTest, Machine, Usbeth, wait_until


class LinkTest(BedTest):
    def check_speed(self) -> None:
        expected = [f"Speed: {self.bed.link_speed}Mb/s", "Duplex: Full", "Link detected: yes"]

        def reported() -> bool:
            report = self.bed.near.run("ethtool", self.bed.interface)
            return all(line in report for line in expected)

        wait_until(f"ethtool to say {expected}", reported)


class Speed(LinkTest):
    def test_ethtool_shows_the_negotiated_speed(self) -> None:
        self.check_speed()


class Cable(LinkTest):
    def test_the_link_returns_at_each_speed_after_the_cable_is_pulled(self) -> None:
        for speed in sorted({10, 100, 1000, self.bed.top_speed}):
            with self.subTest(speed=speed):
                self.lab.pull_cable()
                if self.bed.usbeth:
                    self.assertFalse(self.bed.usbeth.stats()["link"]["up"])
                self.lab.plug_cable(speed)
                self.check_speed()
                traffic.exchange_streams(self.bed, FAR_IPV4, 300_000)


class Ethtool(LinkTest):
    def test_what_is_set_on_the_tap_reaches_the_chip(self) -> None:
        usbeth = self.bed.usbeth
        assert usbeth

        def check(words: str, mbit: int, full_duplex: bool = True) -> None:
            self.bed.near.run("ethtool", "-s", self.bed.interface, *words.split())
            link = {"up": True, "mbit": mbit, "full_duplex": full_duplex}
            wait_until(f"'{words}'", lambda: usbeth.stats()["link"].items() >= link.items())
            self.bed.wait_for_ping(FAR_IPV4)

        check("autoneg off speed 10 duplex half", 10, False)
        self.assertIn("Auto-negotiation: off", self.bed.near.run("ethtool", self.bed.interface))
        check("autoneg on advertise 0x00a", 100)
        check("autoneg off speed 5000", 100)
        usbeth.wait_for("the chip has no such link mode")
        check("autoneg on speed 1000 duplex full", 1000)
        check("autoneg on", self.bed.top_speed)
        self.check_speed()


class DeletedTap(unittest.TestCase):
    def test_usbeth_ends_even_if_that_happens_during_the_bring_up(self) -> None:
        """An AX88179's takes 0.7 s."""
        with Usbeth("--chip", "ax88179", "--emulate", "wire") as usbeth:
            wait_until(
                "the TAP", lambda: not Machine().attempt("ip", "link", "del", TAP).returncode
            )
            self.assertEqual(usbeth.process.wait(PATIENCE), 0)
            self.assertIn(f"{TAP} was deleted", usbeth.log())
