"""Runs `usbeth bench` in the lab's guest, for the tests of the rig."""

import contextlib
import json
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bed import BUILD, FAR_IPV4

# One run of each, as short as can be. Later options may not repeat these.
BRIEF = ("--repeats", "1", "--warm-up", "0")


def controller_interrupts() -> int:
    rows = [row.split() for row in Path("/proc/interrupts").read_text().splitlines()]
    cores = len(rows[0])
    return sum(int(count) for row in rows if "xhci_hcd" in row for count in row[1 : cores + 1])


class Bench:
    """One running `usbeth bench`, whose log is read as it comes."""

    def __init__(self, process: subprocess.Popen[str], output: Path) -> None:
        self.process = process
        self.output = output
        self.log = ""

    def read_until(self, text: str) -> str:
        """Returns the next line of the log that has the text."""
        assert self.process.stdout
        for line in self.process.stdout:
            self.log += line
            if text in line:
                return line
        raise AssertionError(f"usbeth bench ended without '{text}':\n{self.log}")

    @contextlib.contextmanager
    def stopped_in_window(self) -> Iterator[None]:
        """Waits for the next measured window, and keeps it open for the block."""
        self.read_until("the window is open")
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def finish(self, status: int = 0) -> Any:
        """Waits for that exit status, and returns the result."""
        assert self.process.stdout
        self.log += self.process.stdout.read()
        if self.process.wait() != status:
            raise AssertionError(f"usbeth bench gave {self.process.returncode}:\n{self.log}")
        return json.loads(self.output.read_text())


@contextlib.contextmanager
def running_bench(
    options: str, server: str = FAR_IPV4, seconds: float = 1, prefix: tuple[str, ...] = ()
) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.json")
        command = [*prefix, str(BUILD / "usbeth"), "bench", "-v", "--output", str(output), *BRIEF]
        command += ["--seconds", str(seconds), "--server", server, *options.split()]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                yield Bench(process, output)
            finally:
                process.terminate()


def bench(options: str, server: str = FAR_IPV4, seconds: float = 1, status: int = 0) -> Any:
    with running_bench(options, server, seconds) as running:
        return running.finish(status)
