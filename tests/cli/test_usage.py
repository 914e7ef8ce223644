"""What holds for every command."""

import contextlib
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from bed import BUILD
from commands import command_names, usbeth

REPORTING = ["list", "doctor", "tune", "top", "stats", "trace", "selftest", "restore"]


class Usage(unittest.TestCase):
    def test_each_command_has_help_with_an_example(self) -> None:
        self.assertLessEqual({*REPORTING, "bench", "report", "capture"}, set(command_names()))
        for name in command_names():
            done = usbeth(name, "--help")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertRegex(done.stdout, rf"\nExamples?:\n  .*usbeth {name}", name)
            if name in REPORTING:
                self.assertIn("--json", done.stdout)

    def test_version(self) -> None:
        self.assertRegex(usbeth("--version").stdout, r"\Ausbeth \d+\.\d+\.\d+\n\Z")

    def test_a_mistyped_word_gets_the_choices(self) -> None:
        for words, choice in [
            ("docter", "doctor"),
            ("--chip r8135", "r8153"),
            ("--tap tap0 --cpu 1..3", "such as 2, 1-3 or 1,3"),
            ("selftest --chip asix", "ax88179"),
            ("tune --skip irg", "irq"),
            ("tune --qdisc fair", "fq_codel"),
            ("tune --clock fast", "MHz or max"),
            ("selftest --server pc", "IPv4 address"),
        ]:
            done = usbeth(*words.split())
            self.assertEqual((done.returncode, done.stdout), (2, ""), words)
            self.assertIn(choice, done.stderr)

    def test_a_wrong_buffer_mode_in_the_environment_is_named_unless_overridden(self) -> None:
        with mock.patch.dict(os.environ, USBETH_BUFFERS="stage"):
            words = ["--tap", "tap0", "--emulate", "tap0"]  # wrong too, so that nothing starts
            self.assertIn("USBETH_BUFFERS: give auto", usbeth(*words).stderr)
            self.assertIn("the same interface", usbeth(*words, "--buffers", "auto").stderr)

    def test_colour_appears_only_on_a_terminal_and_honours_no_color(self) -> None:
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "proc").mkdir()
        (root / "proc/interrupts").write_text("CPU0\n 9: 5 GICv2 1 Edge xhci_hcd\n")

        def on_a_terminal(**environment: str) -> bytes:
            ours, theirs = pty.openpty()
            command: list[str | Path] = [BUILD / "usbeth", "doctor", "--root", root]
            subprocess.run(command, stdout=theirs, env={"TERM": "xterm", **environment}, check=True)
            os.close(theirs)
            output = b""
            with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
                while more := terminal.read(4096):
                    output += more
            self.assertIn(b"interrupt 9", output)
            return output

        self.assertIn(b"\x1b[", on_a_terminal())
        self.assertNotIn(b"\x1b", on_a_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", usbeth("doctor", "--root", root).stdout)


if __name__ == "__main__":
    unittest.main()
