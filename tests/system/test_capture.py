"""`usbeth capture`, read back by tshark and tcpdump."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import peer
import traffic
from bed import BUILD, PATIENCE, BedTest, Machine, wait_until

CAPTURE = (str(BUILD / "usbeth"), "capture", "--quiet", "--json")


def tshark(path: Path, *fields: str) -> list[list[str]]:
    command = ["tshark", "-n", "-r", str(path), "-Tfields", *(f"-e{field}" for field in fields)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def outer_id(pid: int) -> str:
    """/proc may belong to an outer PID namespace."""
    handle = os.pidfd_open(pid)
    try:
        return str(re.findall(r"Pid:\s(\d+)", Path(f"/proc/self/fdinfo/{handle}").read_text())[0])
    finally:
        os.close(handle)


class Generated(unittest.TestCase):
    """From the emulator's generator, whose PAUSE makes sure that nothing is lost on the way."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = [*CAPTURE, "--chip", BedTest.bed.chip, "--emulate", "feed"]

    def capture(self, options: str, *more: str | Path) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *options.split(), *more]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    def totals(self, options: str, *more: str | Path) -> Any:
        done = self.capture(options, *more)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_both_formats_hold_every_frame_in_order_and_cut_to_the_snap_length(self) -> None:
        for name in "all.pcap", "all.pcapng":
            path = self.folder / name
            path.write_bytes(b"an older and longer file" * 100_000)
            totals = self.totals("--generate 5000x101 --count 5000 --snap-length 63 -w", path)
            self.assertEqual((totals["received"], totals["written"]), (5000, 5000))
            self.assertEqual(path.read_bytes()[:4] == b"\n\r\r\n", name.endswith("ng"))
            rows = tshark(path, "frame.len", "frame.cap_len", "udp.payload")
            self.assertEqual({(row[0], row[1]) for row in rows}, {("101", "63")})
            self.assertEqual([int(row[2][:8], 16) for row in rows], list(range(5000)))

    def test_it_takes_the_longest_frames_of_the_chip_and_owns_up_to_longer_ones(self) -> None:
        longest = {"ax88179": 4106, "r8153": 9212, "r8156": 12284}[BedTest.bed.chip]
        totals = self.totals(f"--generate 10x{longest} --seconds 1 -w /dev/null")
        self.assertEqual((totals["written"], totals["longest_frame"]), (10, longest))
        text = Machine().run(
            *(word for word in self.command if word != "--json"),
            *f"--generate 10x{longest + 1} --seconds 1 -w /dev/null".split(),
        )
        self.assertIn(f"frames of more than {longest} bytes could not be captured", text)
        counts = BedTest.bed.chip != "ax88179"
        self.assertIn("10 that it rejected" if counts else "an unknown number in the chip", text)

    def test_a_link_that_went_down_is_named(self) -> None:
        self.assertEqual(self.totals("--seconds 1 -w /dev/null")["gaps"], 0)
        self.assertEqual(self.totals("--fault link-flap@0 --seconds 2 -w /dev/null")["gaps"], 1)

    def test_it_sends_no_pause_unless_asked_and_its_file_is_private(self) -> None:
        path = self.folder / "new.pcap"
        stats = CAPTURE[0], "stats", "--tap", "capture:feed", "--json"
        for options in [], ["--flow-control"]:
            with Machine().background(*self.command, *options, "-w", str(path)):
                wait_until("the capture", lambda: Machine().attempt(*stats).returncode == 0)
                settings = json.loads(Machine().run(*stats))["settings"]
            self.assertEqual(settings["flow_control"], bool(options))
        self.assertEqual(path.stat().st_mode & 0o077, 0)

    def test_the_filter_decides_and_the_rest_is_counted(self) -> None:
        path = self.folder / "some.pcap"
        totals = self.totals("--generate 1000 --seconds 1 -w", path, "--filter", "udp[11] & 3 = 0")
        counts = [totals[key] for key in ("received", "filtered_out", "written")]
        self.assertEqual(counts, [1000, 750, 250])

    def test_a_reader_that_falls_behind_costs_only_counted_frames(self) -> None:
        command = [*self.command, "--generate", "30000x1000", "--count", "30000", "-w", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            with self.assertRaises(subprocess.TimeoutExpired):
                process.wait(3)
            output, log = process.communicate()
        totals = json.loads(log.splitlines()[-1])
        self.assertGreater(totals["drops"]["output"], 0)
        self.assertEqual(totals["written"] + totals["drops"]["output"], 30000)
        self.assertEqual(len(output), 24 + totals["written"] * 1016)

    def test_a_full_disk_is_an_error_and_nothing_counts_as_written(self) -> None:
        done = self.capture("--generate 10 --seconds 9 -w /dev/full")
        self.assertEqual((done.returncode, json.loads(done.stdout)["written"]), (1, 0))
        self.assertIn("cannot write /dev/full: No space left", done.stderr)

    def test_a_disk_that_fills_holds_whole_records_and_exactly_those_count(self) -> None:
        script = f"""mount -t tmpfs -o size=1m none {self.folder}
            "$@" -w {self.folder}/a.pcap; stat -c %s {self.folder}/a.pcap"""
        options = "--generate", "9000x200", "--count", "9000"
        command = ["unshare", "--mount", "sh", "-c", script, "-", *self.command, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        self.assertIn("No space left", done.stderr)
        line, size = done.stdout.splitlines()
        totals, fitting = json.loads(line), (2**20 - 24) // 216
        self.assertEqual((totals["written"], int(size)), (fitting, 24 + fitting * 216))
        self.assertEqual(totals["written"] + totals["drops"]["output"], totals["received"])

    def test_it_lets_go_of_the_adapter_before_it_drains_and_a_second_signal_ends_that(self) -> None:
        cores = sorted(os.sched_getaffinity(0))
        command = [*self.command, "--generate", "3000x1000", "--cpu", str(cores[0]), "-w", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout and process.stderr

            def received() -> Any:
                done = Machine().attempt(CAPTURE[0], "stats", "--tap", "capture:feed", "--json")
                return done.returncode == 0 and json.loads(done.stdout)["rx"]["frames"]

            wait_until("every frame", lambda: received() >= 3000)
            process.terminate()
            self.assertTrue(any(b"writing the rest" in line for line in process.stderr))
            self.assertEqual(BedTest.bed.link("feed"), {})
            # Only the packet thread and the writer are left.
            tasks = Path(f"/proc/{outer_id(process.pid)}/task").glob("*/status")
            lists = [re.findall(r"Cpus_allowed_list:\s(.*)", task.read_text())[0] for task in tasks]
            self.assertEqual(lists.count(str(cores[0])), 1 if len(cores) > 1 else 2, lists)
            process.terminate()
            self.assertEqual(process.wait(PATIENCE), 0)
            output, totals = process.stdout.read(), json.loads(process.stderr.read())
        self.assertEqual(len(output), 24 + totals["written"] * 1016)
        self.assertEqual(totals["written"] + totals["drops"]["output"], totals["received"])
        self.assertGreater(totals["drops"]["output"], 2000)

    def test_a_capture_that_cannot_start_leaves_an_earlier_file_alone(self) -> None:
        path = self.folder / "kept.pcap"
        path.write_text("precious")
        for option, complaint in ("--filter=port", "--filter: "), ("--variant=x", "variant"):
            done = self.capture(f"{option} -w", path)
            self.assertEqual(done.returncode, 2)
            self.assertIn(complaint, done.stderr)
            self.assertEqual(path.read_text(), "precious")


class Mirrored(BedTest):
    def test_frames_for_others_are_captured_and_the_adapter_is_given_back(self) -> None:
        path = Path("/run/mirror.pcap")
        to, source = peer.mac_bytes("02:00:00:00:00:77"), peer.mac_bytes("02:00:00:00:00:99")
        [frame] = peer.make_frames(to, source, [60])
        options = ("--filter", "ether proto 0x88b5", "--count", "1", "-w", str(path))
        with self.bed.near.background(*CAPTURE, *options) as process:

            def captured() -> bool:
                traffic.call_far(self.bed, peer.send_frames, [frame.hex()])
                return process.poll() is not None

            wait_until("the capture's end", captured)
        self.assertEqual((process.returncode, path.read_bytes()[40:]), (0, frame))
        self.bed.wait_online()
