"""The facts from the makers' drivers that unit tests cannot check."""

import json
import os
import time
import unittest
from pathlib import Path
from unittest import mock

import traffic
from bed import BUILD, FAR_IPV4, BedTest


class Usbfs(BedTest):
    def test_without_scatter_gather_no_urb_is_cut_in_two(self) -> None:
        preload = BUILD / "tests/system/libno_scatter_gather.so"
        with mock.patch.dict(os.environ, LD_PRELOAD=str(preload)):
            usbeth = self.enterContext(self.bed.driven_by_usbeth())
        settings = usbeth.stats()["settings"]
        self.assertEqual((settings["rx_urb_size"], settings["tx_urb_size"]), (16384, 16384))
        traffic.exchange_streams(self.bed, FAR_IPV4, 300_000)

    def test_slow_answers_are_awaited_and_a_mute_adapter_is_still_given_back(self) -> None:
        with self.bed.driven_by_usbeth() as usbeth:
            self.assertGreater(usbeth.stats()["settings"]["rx_urb_size"], 16384)
            self.bed.inject("control-slow")
            time.sleep(3.5)
            traffic.exchange_streams(self.bed, FAR_IPV4, 300_000)
            self.assertEqual(usbeth.stats()["recoveries"], 0)
            self.bed.inject("control-timeout")

    def test_list_names_a_driver_disc(self) -> None:
        device = Path("/tmp/devices/2-1")
        device.mkdir(parents=True, exist_ok=True)
        (device / "idVendor").write_text("0bda\n")
        (device / "idProduct").write_text("8151\n")
        script = 'mount --bind /tmp/devices /sys/bus/usb/devices; exec "$0" list "$@"'
        command = "unshare", "--mount", "sh", "-ec", script, str(BUILD / "usbeth")
        self.assertRegex(self.bed.near.run(*command), "2-1 .*driver disc.*usb_modeswitch")
        (disc,) = json.loads(self.bed.near.run(*command, "--json"))["driver_discs"]
        self.assertEqual(disc["usb_id"], "0bda:8151")


class LinkModes(BedTest):
    def test_an_offer_of_2500_or_its_lack_lasts_through_a_takeover(self) -> None:
        def offers() -> str:
            report = self.bed.near.run("ethtool", self.bed.interface)
            return " ".join(report.split("Advertised link modes:")[1].split("Adv")[0].split())

        self.addCleanup(self.bed.near.run, "ethtool", "-s", "eth0", "advertise", "0x80000000002f")
        for mask, speed in ("0x2f", 1000), ("0x800000000020", 2500):
            self.bed.near.run("ethtool", "-s", "eth0", "advertise", mask)
            before = offers()
            self.assertEqual("2500baseT/Full" in before, speed == 2500)
            with self.bed.driven_by_usbeth() as usbeth:
                self.assertEqual((offers(), usbeth.stats()["link"]["mbit"]), (before, speed))
            self.assertEqual(offers(), before)


class Manual(unittest.TestCase):
    def test_it_names_the_bit_that_leaves_native_checksums_alone(self) -> None:
        page = Path(__file__).resolve().parents[2] / "docs/chips.md"
        self.assertIn("names bit 31 of a record", " ".join(page.read_text().split()))
