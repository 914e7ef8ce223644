"""Where the system tests run: a near end with the adapter, and a far end across its cable.

The tests run as root at the near end, which is either the lab's guest or a network namespace
with `usbeth --emulate`. They reach both ends only through a Bed, so each is written once.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

NEAR_IPV4, FAR_IPV4 = "198.18.0.1", "198.18.0.2"
NEAR_IPV6, FAR_IPV6 = "2001:db8::1", "2001:db8::2"
TAP = "tap0"
PATIENCE = 30.0  # seconds; only a failing test waits this long
BUILD = Path(os.environ.get("USBETH_BUILD", Path(__file__).resolve().parents[2] / "build"))


def wait_until(what: str, condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds:g} s for {what}")
        time.sleep(0.1)


class Machine:
    """One end of the cable."""

    def __init__(self, *prefix: str) -> None:
        self.prefix = prefix

    def attempt(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.prefix, *command], input=stdin, capture_output=True, text=True, timeout=120
        )

    def run(self, *command: str, stdin: str = "") -> str:
        """Returns the output of a command that must succeed."""
        done = self.attempt(*command, stdin=stdin)
        if done.returncode != 0:
            raise AssertionError(f"{command} gave {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def shell(self, script: str) -> str:
        return self.run("sh", "-ec", script)

    def ip(self, *lines: str) -> None:
        self.run("ip", "-batch", "-", stdin="\n".join(lines) + "\n")

    def ip_json(self, *arguments: str) -> Any:
        return json.loads(self.run("ip", "-json", *arguments))

    def pings(self, address: str, *options: str) -> bool:
        return self.attempt("ping", "-n", "-c1", "-W1", *options, address).returncode == 0

    @contextlib.contextmanager
    def background(self, *command: str) -> Iterator[subprocess.Popen[str]]:
        """Runs a command, with its output in a pipe, for no longer than the block."""
        with subprocess.Popen(
            [*self.prefix, *command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.terminate()


class Usbeth:
    """A usbeth process that drives a TAP. As a context manager, it does not outlive the block."""

    def __init__(self, *options: str, tap: str | None = TAP, prefix: Sequence[str] = ()) -> None:
        self.naming = ("--tap", tap) if tap else ()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self.process = subprocess.Popen(
            [*prefix, BUILD / "usbeth", *self.naming, *options],
            stdin=subprocess.DEVNULL,
            stderr=self._log,
        )

    def __enter__(self) -> "Usbeth":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()

    def log(self) -> str:
        # usbeth shares the file's offset, so after a seek it would write over its own lines.
        file = self._log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode()

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise AssertionError(f"usbeth ended with {self.process.returncode}: {self.log()}")

    def wait_for(self, text: str, times: int = 1) -> None:
        def logged() -> bool:
            self.check_running()
            return self.log().count(text) >= times

        wait_until(f"usbeth to log '{text}' {times} times", logged)

    def stats(self) -> Any:
        return json.loads(Machine().run(str(BUILD / "usbeth"), "stats", *self.naming, "--json"))

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


class Bed:
    """An adapter whose `interface` is up and has the near addresses."""

    def __init__(self, chip: str, far: Machine, interface: str) -> None:
        self.chip = chip
        self.near = Machine()
        self.far = far  # its interface is called "wire"
        self.interface = interface
        self.usbeth: Usbeth | None = None  # None on the kernel's driver
        self.link_speed = self.top_speed = 2500 if chip == "r8156" else 1000

    def violations(self) -> int:
        raise NotImplementedError

    def inject(self, fault: str) -> None:
        raise NotImplementedError

    def driven_by_usbeth(self, *options: str) -> contextlib.AbstractContextManager[Usbeth]:
        """For the block, usbeth drives the adapter. It must then exit cleanly."""
        raise NotImplementedError

    def link(self, interface: str | None = None) -> Any:
        """What `ip address` says of an interface, or nothing if it does not exist."""
        done = self.near.attempt("ip", "-json", "address", "show", interface or self.interface)
        return json.loads(done.stdout)[0] if done.returncode == 0 else {}

    def has_carrier(self, interface: str | None = None) -> bool:
        if self.usbeth:
            self.usbeth.check_running()
        return "LOWER_UP" in self.link(interface).get("flags", [])

    def wait_online(self) -> None:
        wait_until(f"carrier on {self.interface}", self.has_carrier)
        for address in FAR_IPV4, FAR_IPV6:
            self.wait_for_ping(address)

    def wait_for_ping(self, address: str, *options: str) -> None:
        wait_until(f"{address} to answer {options}", lambda: self.near.pings(address, *options))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Stops usbeth for the block, so that it finds what was sent meanwhile all at once."""
        if self.usbeth:
            self.usbeth.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            if self.usbeth:
                self.usbeth.process.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def _running(self, options: Sequence[str]) -> Iterator[Usbeth]:
        before = self.interface
        with Usbeth("--chip", self.chip, *options) as usbeth:
            self.usbeth, self.interface = usbeth, TAP
            try:
                wait_until(f"carrier on {TAP}", self.has_carrier)
                yield usbeth
                usbeth.check_running()
                if (status := usbeth.stop()) != 0:
                    raise AssertionError(f"usbeth exited with {status} on SIGTERM")
            finally:
                self.usbeth, self.interface = None, before
                print(usbeth.log(), end="", file=sys.stderr)


class LabBed(Bed):
    """Inside `usbeth-lab run`. The kernel's driver has the adapter until usbeth takes it."""

    def __init__(self, chip: str) -> None:
        super().__init__(chip, Machine("far"), "eth0")
        self.link_speed = self.emulator()["link_speed"]

    def emulator(self) -> Any:
        return json.loads(self.near.run("lab-emulator"))["eth0"]

    def violations(self) -> int:
        return int(self.emulator()["counters"]["violations"])

    def inject(self, fault: str) -> None:
        self.near.run("lab-fault", fault)

    def pull_cable(self) -> None:
        self.near.run("lab-cable", "down")
        wait_until("the loss of carrier", lambda: not self.has_carrier())

    def plug_cable(self, speed: int) -> None:
        self.near.run("lab-cable", "up", str(speed))
        self.link_speed = speed
        self.wait_online()

    def join_cables(self) -> None:
        """Puts both in one switch at the first far end, for good: for the last test of a plan."""
        with self.far.background("sh", "-c", "echo $$; exec sleep 600") as holder:
            assert holder.stdout
            process = holder.stdout.readline().strip()
            Machine("far1").ip(f"link set wire down name wire1 netns {process}")
        self.far.ip(
            "address flush dev wire",
            "link add switch type bridge",
            "link set wire master switch",
            "link set wire1 master switch up",
            f"address add {FAR_IPV4}/24 dev switch",
            "link set switch up",
        )

    def _identity(self) -> object:
        link = self.link()
        addresses = [
            (a["local"], a["prefixlen"]) for a in link["addr_info"] if a["scope"] != "link"
        ]
        return link["address"], link["mtu"], sorted(addresses)

    @contextlib.contextmanager
    def driven_by_usbeth(self, *options: str) -> Iterator[Usbeth]:
        """Configures nothing: takeover and hand-back must carry the addresses across."""
        before = self._identity()

        def check_online() -> None:
            self.wait_online()
            if (now := self._identity()) != before:
                raise AssertionError(f"{self.interface} has {now} in place of {before}")

        with self._running(options) as usbeth:
            check_online()
            yield usbeth
        check_online()


class EmulatedBed(Bed):
    """Inside new network and PID namespaces. There is an adapter only while usbeth runs."""

    def __init__(self, chip: str, variant: Sequence[str] = ()) -> None:
        self._variant = variant
        # /proc belongs to the outer PID namespace, so the server must say where it is in there.
        script = "read -r pid _ </proc/self/stat; echo $pid; exec iperf3 --server >/dev/null 2>&1"
        self._server = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", script], stdout=subprocess.PIPE
        )
        assert self._server.stdout
        namespace = f"/proc/{int(self._server.stdout.readline())}/ns/net"
        super().__init__(chip, Machine("nsenter", f"--net={namespace}"), TAP)
        for machine in self.near, self.far:
            machine.ip("link set lo up")

    def violations(self) -> int:
        assert self.usbeth
        return int(self.usbeth.stats()["emulator"]["violations"])

    def inject(self, fault: str) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
            control.connect(f"\0usbeth/{TAP}")
            control.send(f"fault {fault}".encode())
            control.recv(1)

    @contextlib.contextmanager
    def driven_by_usbeth(self, *options: str) -> Iterator[Usbeth]:
        self.link_speed = 1000 if "high" in options else self.top_speed
        if "--link-speed" in options:
            self.link_speed = int(options[options.index("--link-speed") + 1])
        with self._running(["--emulate", "wire", *self._variant, *options]) as usbeth:
            self.near.ip(
                f"link set wire netns {self._server.pid}",
                f"address add {NEAR_IPV4}/24 dev {TAP}",
                f"address add {NEAR_IPV6}/64 dev {TAP} nodad",
            )
            self.far.ip(
                "link set wire up",
                f"address add {FAR_IPV4}/24 dev wire",
                f"address add {FAR_IPV6}/64 dev wire nodad",
            )
            self.wait_online()
            yield usbeth


class BedTest(unittest.TestCase):
    """A test that leaves the bed as it found it, and causes no violation of the chip's protocol."""

    bed: ClassVar[Bed]  # set by run.py
    _violations: ClassVar[int] = 0

    @property
    def lab(self) -> LabBed:
        assert isinstance(self.bed, LabBed), "this test belongs in a plan for the lab"
        return self.bed

    def setUp(self) -> None:
        self.addCleanup(self._check_violations)

    def _check_violations(self) -> None:
        before, BedTest._violations = BedTest._violations, self.bed.violations()
        self.assertLessEqual(BedTest._violations, before, "the emulator reported a violation")
