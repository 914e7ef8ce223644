"""`usbeth trace --read`, as a command."""

import json
import subprocess
import unittest
from pathlib import Path

from bed import BUILD
from samples import SAMPLES, require_samples

CAPTURES = SAMPLES / "usbmon"
TWO_URBS = b"""\
ffff0001 1000 S Bi:2:005:1 -115 16384 <
ffff0002 1100 S Bi:2:005:1 -115 16384 <
ffff0001 1300 C Bi:2:005:1 0 1000 = 00010203
ffff0002 2000 C Bi:2:005:1 -32 0
"""


def trace(*options: str | Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command: list[str | Path] = [BUILD / "usbeth", "trace", *options]
    return subprocess.run(command, input=given, capture_output=True, timeout=60)


class RealFiles(unittest.TestCase):
    def setUp(self) -> None:
        super().setUp()
        require_samples("usbmon")

    def test_each_gives_its_known_counts_by_name_and_through_a_pipe(self) -> None:
        for name, counts in [
            ("umockdev-usbkbd.pcapng", (90, 87)),
            ("usbmon-tools-test1.pcapng", (8, 8)),
            ("scanner-enumerate.usbmon.txt", (35, 35)),
        ]:
            for path in CAPTURES / name, Path("-"):
                done = trace("--read", path, "--json", given=(CAPTURES / name).read_bytes())
                self.assertEqual((done.returncode, done.stderr), (0, b""))
                urbs = json.loads(done.stdout)["urbs"]
                self.assertEqual((urbs["submitted"], urbs["completed"]), counts)

    def test_a_windows_capture_is_refused_by_name(self) -> None:
        done = trace("--read", CAPTURES / "usbmon-tools-usbpcap1.pcapng")
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertIn(b"Windows USBPcap", done.stderr)


class Command(unittest.TestCase):
    def test_the_json_of_an_endpoint(self) -> None:
        (endpoint,) = json.loads(trace("--read=-", "--json", given=TWO_URBS).stdout)["endpoints"]
        place = [endpoint[key] for key in ("bus", "device", "endpoint", "direction", "type")]
        self.assertEqual(place, [2, 5, 1, "in", "bulk"])
        self.assertEqual(endpoint["urbs"]["completed_per_s"], 2000)
        self.assertEqual(endpoint["urbs"]["bytes_per_s"], 1e6)
        self.assertEqual(endpoint["errors"], {"stall": 1})
        self.assertEqual(endpoint["in_flight"], {"mean": 1.2, "max": 2})
        self.assertEqual(endpoint["size_bytes"]["p50"], 1000)
        self.assertEqual(endpoint["completion_us"]["p50"], 300)
        self.assertIsNone(endpoint["spacing_us"])

    def test_the_wait_of_a_receive_urb_is_not_shown_as_a_delay(self) -> None:
        self.assertNotIn(b"completion time", trace("--read=-", given=TWO_URBS).stdout)
        sent = TWO_URBS.replace(b"Bi", b"Bo")
        self.assertIn(b"completion time", trace("--read=-", given=sent).stdout)

    def test_a_damaged_file_gives_what_it_has_and_fails(self) -> None:
        done = trace("--read=-", given=TWO_URBS[:-12])
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"2 URBs submitted and 1 completed", done.stdout)
        self.assertIn(b"line 4 is cut short", done.stderr)

    def test_wrong_usage(self) -> None:
        for wrong in "--duration=1", "--source=xhci", "--port=2-1", "--timeline=t.json":
            self.assertEqual(trace("--read=-", wrong).returncode, 2, wrong)
        for wrong in "--duration=0", "--duration=nan", "--source=dtrace", "--port=eth0":
            self.assertEqual(trace(wrong).returncode, 2, wrong)


if __name__ == "__main__":
    unittest.main()
