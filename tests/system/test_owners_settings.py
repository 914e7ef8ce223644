"""What the owner has set with ethtool holds under usbeth, and what is set on the TAP goes back."""

import signal
from pathlib import Path
from typing import Any

import traffic
from bed import FAR_IPV4, Usbeth, wait_until
from routing import ADAPTER, PortTest
from test_takeover import USBETH

OFFLOADS = "ethtool -k eth0 | grep -E '^(tx-checksumming|tcp-segm|generic-receive)' | cut -d' ' -f2"


class Ethtool(PortTest):
    """On an RTL8153, with an AX88179 as eth1."""

    def offloads(self) -> list[str]:
        return self.look(OFFLOADS).split()

    def chip_link(self) -> Any:
        self.bed.wait_for_ping(FAR_IPV4)
        return self.lab.emulator()["link"]

    def merges(self, usbeth: Usbeth) -> bool:
        before = usbeth.stats()["rx"]
        self.bed.near.run("iperf3", "--client", FAR_IPV4, "--reverse", "--bytes", "2M")
        now = usbeth.stats()["rx"]
        return bool(now["packets"] - before["packets"] < now["frames"] - before["frames"])

    def test_offloads_and_pause_that_are_off_stay_off(self) -> None:
        self.set_up(
            "ethtool -A eth0 rx off tx off; ethtool -K eth0 tso off tx off rx off gro off",
            "ethtool -A eth0 rx on tx off; ethtool -K eth0 tso on tx on rx on gro on",
        )
        with self.standing_in() as usbeth:
            self.assertFalse(self.chip_link()["offers_pause"])
            self.assertEqual(self.offloads(), ["off"] * 3)
            settings = usbeth.stats()["settings"]
            for name in "flow_control", "tso", "checksum_offload", "rx_checksum_offload", "gro":
                self.assertIs(settings[name], False, name)
            self.assertFalse(self.merges(usbeth))
            traffic.exchange_streams(self.bed, FAR_IPV4, 100_000)
        self.assertFalse(self.chip_link()["offers_pause"])
        self.assertEqual(self.offloads(), ["off"] * 3)

    def test_eee_that_was_switched_on_stays_on(self) -> None:
        self.set_up("ethtool --set-eee eth1 advertise 0x028", "ethtool --set-eee eth1 advertise 0")
        with self.taken("--port", "2-2") as usbeth:
            self.assertIs(usbeth.stats()["settings"]["eee"], True)

    def test_the_tap_obeys_and_its_changes_go_back_but_not_the_options(self) -> None:
        self.set_up("true", "ethtool -K eth0 gro on tso on; ethtool -s eth0 advertise 0x02f")
        with self.standing_in("--no-gro", "--speed", "100"):
            self.assertEqual(self.offloads(), ["on", "on", "off"])
        self.assertEqual((self.offloads(), self.chip_link()["speed"]), (["on"] * 3, 1000))

        with self.standing_in() as usbeth:
            self.assertTrue(self.chip_link()["offers_pause"])
            self.assertTrue(self.merges(usbeth))
            self.bed.near.shell("ethtool -K eth0 gro off tso off")
            wait_until("it to obey", lambda: not usbeth.stats()["settings"]["gro"])
            self.assertFalse(self.merges(usbeth))
            self.bed.near.shell("ethtool -s eth0 speed 100 duplex full autoneg on")
            usbeth.wait_for("link up: 100 Mbit/s")
        self.assertEqual(self.offloads(), ["on", "off", "off"])
        wait_until("100 Mbit/s", lambda: self.chip_link()["speed"] == 100)

    def test_they_go_back_after_a_kill_too(self) -> None:
        self.set_up("true", "ethtool -K eth0 gro on")
        journal = Path("/run/usbeth/journal/port-2-1.undo")
        with self.taken(*ADAPTER, tap=None, stop=signal.SIGKILL, status=-signal.SIGKILL):
            self.bed.near.shell("ethtool -K eth0 gro off")
            wait_until(
                "the journal to have it", lambda: '"rx-gro"],"features_on' in journal.read_text()
            )
        self.bed.near.run(USBETH, "restore")
        self.assertEqual(self.offloads(), ["on", "on", "off"])
