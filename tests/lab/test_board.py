"""What the lab promises of its boards. Each test is one boot."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from bed import BUILD
from namespaces import require_board, require_namespaces

LAB = str(BUILD / "usbeth-lab")


def lab(*arguments: object) -> None:
    subprocess.run([LAB, *map(str, arguments)], stdin=subprocess.DEVNULL, check=True)


def window_of(profile: str, label: str) -> dict[tuple[str, str], list[float]]:
    """By file and function: the figure for all cores, and for each."""
    text = profile.partition(f"## {label}: instructions per byte")[2].partition("\n\n")[0]
    rows = re.findall(r"^((?: +[\d.]+)+) +(user space|\S+) +(.+)$", text, re.MULTILINE)
    return {(file, name): list(map(float, figures.split())) for figures, file, name in rows}


class Boards(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" a, b")))

    def test_the_pi_is_as_documented(self) -> None:
        options = "--board pi4 --board-mhz 1000 --chip ax88179 --chip r8153 --variant rtl8153b"
        script = Path(__file__).with_name("on_board.py")
        lab(
            "run",
            *options.split(),
            "--share",
            self.folder,
            "--",
            "python3",
            "-B",
            script,
            self.folder,
        )
        self.assertEqual((self.folder / "out").read_text(), "from the board")

    def test_a_result_and_its_profile_agree_and_name_the_board(self) -> None:
        result, profile = self.folder / "result.json", self.folder / "profile"
        options = "--board rockpro64 --chip r8153 --workload tcp-tx --set irq-cpu=1 --no-trace"
        brief = "--driver kernel,usbeth --repeats 1 --seconds 0.1 --warm-up 0.05"
        lab("bench", *options.split(), *brief.split(), "--output", result, "--profile", profile)

        saved = json.loads(result.read_text())
        self.assertEqual((saved["board"], saved["emulated"]), ("rockpro64", True))
        cores = [(core["type"], core["max_mhz"]) for core in saved["machine"]["cores"]]
        self.assertEqual(cores, [("little", 1416)] * 4 + [("big", 1800)] * 2)
        self.assertEqual(saved["drivers"][1]["details"]["buffers"], "staged")

        report = subprocess.check_output([BUILD / "usbeth", "report", result, "--format=json"])
        expected = {
            "kernel": [("[r8152]", "r8152_poll")],
            "usbeth": [("[tun]", "tun_do_read"), ("libc.so.6", "memcpy"), ("usbeth", "usbeth::")],
        }
        for cell in json.loads(report)["cells"]:
            figures = {name: each["median"] for name, each in cell["metrics"].items()}
            self.assertGreater(figures["cpu1_interrupts_per_s"], 0)
            self.assertEqual(figures["cpu0_interrupts_per_s"], 0)
            window = window_of(profile.read_text(), f"eth0 {cell['driver']} tcp-tx, run 1")
            counted = [figures[f"cpu{cpu}_instructions_per_byte"] for cpu in range(6)]
            for ours, theirs in zip(
                window["all", "(total)"], [sum(counted), *counted], strict=True
            ):
                self.assertAlmostEqual(ours, theirs, delta=0.02 * sum(counted))
            for file, part in [*expected.pop(cell["driver"]), ("kernel", "tcp_ack")]:
                self.assertTrue(any(file == f and part in name for f, name in window), part)
        self.assertEqual(expected, {})

    def test_the_napi_thread_takes_a_tunnel_and_leaves_the_tap_working(self) -> None:
        result, profile = self.folder / "result.json", self.folder / "profile"
        options = "--board pi4 --chip r8153 --driver usbeth --workload tunnel-rx,request --no-trace"
        lab("bench", *options.split(), "--repeats=1", "--output", result, "--profile", profile)
        self.assertEqual(
            [run["status"] for run in json.loads(result.read_text())["runs"]], ["ok"] * 2
        )
        for workload, threaded in ("tunnel-rx", True), ("request connections=1", False):
            window = window_of(profile.read_text(), f"eth0 usbeth {workload}, run 1")
            self.assertIn(("all", "(total)"), window)
            self.assertEqual(any("napi_threaded_poll" in name for _, name in window), threaded)


if __name__ == "__main__":
    require_namespaces()
    require_board()
    unittest.main(verbosity=2)
