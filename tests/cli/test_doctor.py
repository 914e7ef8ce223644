"""`usbeth doctor --root`, on copies of /proc/interrupts."""

import json
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import Any

from commands import usbeth
from samples import SAMPLES, require_samples

TABLE = """\
           CPU0       CPU1
 38:          7        900     GICv2 189 Level     eth0
 46:       5000          0  BRCM STB PCIe MSI 524288 Edge      xhci_hcd
 50:          1         20     GICv2 105 Level     fe980000.usb, dwc2_hsotg:usb3
"""


class Doctor(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "proc").mkdir()

    def examine(self, table: bytes) -> Any:
        (self.root / "proc/interrupts").write_bytes(table)
        done = usbeth("doctor", "--root", self.root, "--json")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return json.loads(done.stdout)

    def interrupts(self, table: bytes) -> dict[int, tuple[str, int | None]]:
        rows = self.examine(table)["usb_interrupts"]
        return {row["number"]: (row["controller"], row["busiest_cpu"]) for row in rows}

    def test_real_machines(self) -> None:
        require_samples("interrupts")
        found = {
            "-".join(path.name.split("-")[:2]): self.interrupts(path.read_bytes())
            for path in (SAMPLES / "interrupts").iterdir()
        }
        kinds = {name: {n: row[0] for n, row in rows.items()} for name, rows in found.items()}
        self.assertEqual(found["pi4-5.15"], {46: ("xhci", 0)})
        self.assertEqual(kinds["pi4-brcm"], {37: "dwc2", 57: "xhci"})
        self.assertEqual(kinds["pi3-dwc_otg"], {62: "dwc_otg"})
        self.assertEqual(kinds["x86-amd"], {18: "ehci"} | dict.fromkeys(range(32, 37), "xhci"))
        self.assertEqual([n for n in range(32, 37) if found["x86-amd"][n][1] is not None], [32])
        self.assertEqual(kinds["odroid-xu4"], {80: "ehci", 150: "xhci", 151: "xhci"})
        never_fired = {26: ("ehci", None), 27: ("ohci", None)}
        self.assertEqual(found["rk3328-nanopi"], {25: ("xhci", 3)} | never_fired)

    def test_a_stuck_interrupt_gets_the_advice_to_thread_it(self) -> None:
        for chip in "BRCM STB PCIe MSI", "BRCM-PCI-MSI-0000:01:00.0", "Brcm_MSI":
            findings = self.examine(TABLE.replace("BRCM STB PCIe MSI", chip).encode())["findings"]
            (advice,) = (each for each in findings if each["topic"] == "affinity")
            self.assertEqual(advice["subject"], "interrupt 46")
            self.assertIn("threadirqs", advice["fix"])

    def test_a_file_saved_on_windows_reads_the_same(self) -> None:
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            table = TABLE.replace("\n", "\r\n").encode(encoding)
            self.assertEqual(self.interrupts(table), {46: ("xhci", 0), 50: ("dwc2", 1)}, encoding)

    def test_a_damaged_file_is_read_as_far_as_it_goes(self) -> None:
        cut = TABLE[: TABLE.index(" 50:") + 12].encode()
        for table in cut, b"$ cat /proc/interrupts\n" + cut, cut + b"\xff\0\x1b[2J" * 50:
            self.assertEqual(self.interrupts(table), {46: ("xhci", 0)})

    def test_a_table_reads_the_same_however_it_is_wrapped(self) -> None:
        whole = self.examine(TABLE.encode())["usb_interrupts"]
        for width in range(24, 82):
            lines = TABLE.splitlines()
            by_terminal = [line[at : at + width] for line in lines for at in range(0, 99, width)]
            by_mail = [
                part
                for line in lines
                for part in textwrap.wrap(line, width, break_on_hyphens=False)
            ]
            for parts in by_terminal, by_mail:
                text = "\n".join([*filter(None, parts), "pi@host:~ $"])
                self.assertEqual(self.examine(text.encode())["usb_interrupts"], whole, text)

    def test_a_chip_may_be_named_like_a_trigger(self) -> None:
        report = self.examine(b"62: 139 0 ARMCTRL-level 64 Edge dwc_otg, dwc_otg_hcd:usb1")
        self.assertEqual(report["usb_interrupts"][0]["handlers"], ["dwc_otg", "dwc_otg_hcd:usb1"])

    def test_words_after_the_table_are_no_part_of_its_last_row(self) -> None:
        whole = self.examine(TABLE.encode())["usb_interrupts"]
        self.assertEqual(self.examine(f"{TABLE}Thanks".encode())["usb_interrupts"], whole)

    def test_it_opens_by_saying_what_it_could_not_read(self) -> None:
        heading, other, row, _ = TABLE.splitlines()
        for last, words in [
            (row.replace("5000", "668,625"), "'668,625' stands where a plain count should"),
            (row.replace("5000", "668 625"), "its counts cannot be matched with the CPUs"),
            (row.replace("  0  ", "1.2M "), "'1.2M' stands where"),
            (row[:40], "none of the interrupts that could be read serves a USB controller"),
        ]:
            report = self.examine("\n".join([heading, other, last]).encode())
            self.assertEqual(report["usb_interrupts"], [])
            text = usbeth("doctor", "--root", self.root).stdout
            self.assertRegex(text, rf"\ACannot tell the cause: .*{words}")
            self.assertIn("\n1 problem,", text)

    def test_it_opens_with_the_likeliest_cause(self) -> None:
        zone = self.root / "sys/class/thermal/thermal_zone0"
        zone.mkdir(parents=True)
        (zone / "temp").write_text("85000\n")
        self.assertEqual(self.examine(TABLE.encode())["likeliest_cause"]["topic"], "temperature")
        first, _, fix, *_ = usbeth("doctor", "--root", self.root).stdout.splitlines()
        self.assertEqual(first, "Likeliest cause: machine: the processor is at 85 C")
        self.assertIn("fan", fix)

    def test_what_cannot_be_read_or_saved_is_named(self) -> None:
        self.assertIn("nothing to go by", usbeth("doctor", "--root", self.root).stderr)
        self.assertIn("not a folder", usbeth("doctor", "--root", self.root / "none").stderr)
        self.examine(TABLE.encode())
        done = usbeth("doctor", "--root", self.root, "--save", self.root)
        self.assertEqual(done.returncode, 1)
        self.assertIn("is not empty", done.stderr)


if __name__ == "__main__":
    unittest.main()
