"""What scripts/package makes, at work: the archive on BusyBox, and the .deb on the board."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from bed import FAR_IPV4, BedTest, Machine, wait_until
from benching import BRIEF
from busybox_root import FOLDER, USBETH, busybox_root, inside, newest
from installing import write


def kernels_interface() -> str:
    """Empty while usbeth has the adapter."""
    return next((p.name for p in Path("/sys/bus/usb/devices").glob("2-1:*/net/*")), "")


def is_tuned() -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/sys/class/net/{kernels_interface()}/threaded").read_text() == "1\n"
    return False


def untune() -> None:
    """As a reboot would."""
    Path(f"/sys/class/net/{kernels_interface()}/threaded").write_text("0")


class PackagedTest(BedTest):
    machine: ClassVar[Machine]
    program: ClassVar[str]

    def usbeth(self, *words: str) -> str:
        return self.machine.run(self.program, *words)

    def wait_driven(self) -> None:
        wait_until("the takeover", Path("/sys/class/net/eth0/tun_flags").exists)
        self.bed.wait_for_ping(FAR_IPV4)

    def wait_given_back(self) -> None:
        wait_until("the hand-back", lambda: kernels_interface() == "eth0")
        self.bed.wait_online()

    @contextlib.contextmanager
    def driving(self) -> Iterator[subprocess.Popen[str]]:
        before = self.bed.link()["ifindex"]
        with self.machine.background(self.program, "--chip", self.bed.chip) as driver:
            self.wait_driven()
            yield driver
        self.assertEqual(driver.returncode, 0)
        self.wait_given_back()
        self.assertEqual(self.bed.link()["ifindex"], before)

    def bench(self, *options: str) -> Any:
        server = () if "--server" in options else ("--server", FAR_IPV4)
        self.usbeth("bench", *server, *BRIEF, "--seconds=1", "--output=/tmp/result.json", *options)
        return json.loads(self.machine.run("cat", "/tmp/result.json"))["runs"]

    def check_drives_and_benches(self) -> None:
        with self.driving() as driver:
            self.assertEqual(Path(f"/proc/{driver.pid}/comm").read_text(), "usbeth\n")
            self.machine.run("iperf3", "-c", FAR_IPV4, "-n", "1M", "-R")
            stats = json.loads(self.usbeth("stats", "--json"))
            self.assertGreater(stats["rx"]["frames"], 600)
        runs = self.bench("--workload", "tcp-rx,rtt-idle", "--no-trace")
        self.assertEqual(
            sorted((run["driver"], run["status"]) for run in runs),
            [("kernel", "ok")] * 2 + [("kernel-tuned", "ok")] * 2 + [("usbeth", "ok")] * 2,
        )
        self.assertIn("rtt-idle", self.usbeth("report", "/tmp/result.json", "--format", "csv"))
        self.wait_given_back()


class BusyBoxTest(PackagedTest):
    program = USBETH

    @classmethod
    def setUpClass(cls) -> None:
        cls.machine = cls.enterClassContext(busybox_root())


class OnBusyBox(BusyBoxTest):
    def test_it_takes_an_adapter_carries_traffic_benches_and_gives_it_back(self) -> None:
        self.check_drives_and_benches()


class Deb(PackagedTest):
    machine = Machine()

    def test_it_takes_an_adapter_carries_traffic_benches_and_gives_it_back(self) -> None:
        folder = self.enterContext(tempfile.TemporaryDirectory())
        unpack = 'busybox ar p "$0" data.tar.gz | tar -xz -C "$1"'
        self.machine.run("sh", "-c", unpack, str(newest("arm64/usbeth_*_arm64.deb")), folder)
        Deb.program = f"{folder}/usr/bin/usbeth"
        self.check_drives_and_benches()


class Persistence(BusyBoxTest):
    def setUp(self) -> None:
        super().setUp()
        self.machine.shell("rm -rf /etc/*")
        self.addCleanup(self.machine.attempt, USBETH, "restore")

    def files(self) -> str:
        return self.machine.shell("find /etc | sort; cat /etc/mdev.conf 2>/dev/null || true")

    @contextlib.contextmanager
    def persisting(self, program: str = USBETH) -> Iterator[str]:
        before = self.files()
        output = self.machine.run(program, "tune", "--persist")
        self.assertTrue(is_tuned(), output)
        yield output
        self.usbeth("restore")
        self.assertFalse(is_tuned())
        self.assertEqual(self.files(), before)

    def test_with_nothing_to_hook_into_it_tunes_and_prints_a_line_that_works(self) -> None:
        with self.persisting() as output:
            self.assertIn("add this line to /etc/inittab:\n  ::once:/etc/usbeth/tune\n", output)
            untune()
            self.machine.run("/etc/usbeth/tune")
            self.assertTrue(is_tuned())

    def test_if_it_cannot_write_it_still_tunes(self) -> None:
        write(inside("/etc/usbeth"), "a file, where a folder should be")
        done = self.machine.attempt(USBETH, "tune", "--persist", "--json")
        self.assertEqual((done.returncode, is_tuned()), (1, True))
        report = json.loads(done.stdout)
        self.assertIn("cannot write /etc/usbeth/tune", report["steps"][-1]["reason"])
        untune()
        self.machine.shell(report["to_add"][0]["line"])
        self.assertTrue(is_tuned())

    def test_hotplug_d_runs_a_copy_of_an_archive_that_others_could_replace(self) -> None:
        self.machine.shell("mkdir -p /etc/hotplug.d/net /etc/hotplug.d/iface")
        self.machine.run("cp", "-R", FOLDER, "/tmp/usbeth")
        with self.persisting("/tmp/usbeth/usbeth"):
            self.machine.run("rm", "-r", "/tmp/usbeth")
            for kind, event in [
                ("net", f"ACTION=add IFINDEX={self.bed.link()['ifindex']}"),
                ("iface", "ACTION=ifup INTERFACE=loopback"),
            ]:
                untune()
                # As OpenWrt's hotplug-call does.
                self.machine.shell(f"export {event}; . /etc/hotplug.d/{kind}/90-usbeth-tune")
                wait_until(f"tuning on {event}", is_tuned)
                wait_until("its end", lambda: not self.machine.attempt("pidof", "usbeth").stdout)
        self.assertFalse(inside("/lib/usbeth-tune").exists())


class Tools(BusyBoxTest):
    def test_list_doctor_and_top(self) -> None:
        self.assertIn("eth0", self.usbeth("list"))
        self.assertIn("xhci", self.machine.attempt(USBETH, "doctor").stdout)
        self.assertIn("\neth0 ", self.usbeth("top", "--count=1", "--interval=.1"))

    def test_on_a_terminal_without_terminfo_top_prints_lines(self) -> None:
        on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
        top = *self.machine.prefix, "TERM=xterm", USBETH, "top", "--count=1", "--interval=.1"
        output = self.bed.near.run(sys.executable, "-c", on_terminal, *top)
        self.assertRegex(output, r"(?s)terminfo.*\neth0 ")

    def test_selftest(self) -> None:
        self.assertTrue(
            json.loads(self.usbeth("selftest", "--server", FAR_IPV4, "--json"))["passed"]
        )
        self.wait_given_back()

    def test_a_file_saved_on_windows(self) -> None:
        text = self.machine.run("iperf3", "-c", FAR_IPV4, "-t1", "-J", "--title", "café")
        self.machine.run("cp", "-R", FOLDER, "/tmp/plain")  # GCONV_PATH cannot hold a colon
        for encoding in "utf-16", "cp1252":
            inside("/tmp/saved.json").write_text(text, encoding)
            self.assertIn(
                "Mbit", self.machine.run("/tmp/plain/usbeth", "report", "/tmp/saved.json")
            )

    def test_bench_with_a_name_a_trace_and_pings_under_load(self) -> None:
        write(inside("/etc/hosts"), f"{FAR_IPV4} pc\n")
        runs = self.bench("--server", "pc", "--workload", "rtt-load")
        self.assertEqual({run["status"] for run in runs}, {"ok"}, runs)

    def test_bench_finds_with_busyboxs_ping_that_jumbo_frames_are_lost(self) -> None:
        rule = "icmp type echo-request ip length > 1500 drop"
        chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
        self.bed.far.run("nft", f"table ip switch {{ {chain}; }}")
        self.addCleanup(self.bed.far.run, "nft", "delete table ip switch")
        options = "--workload=tcp-rx", "--sweep=mtu=1500,4000", "--driver=kernel", "--no-trace"
        runs = self.bench(*options)
        statuses = {(run["sweep"]["value"], run["status"]) for run in runs if "sweep" in run}
        self.assertEqual(statuses, {("1500", "ok"), ("4000", "skipped")})
        self.assertIn("4000 bytes do not get through", json.dumps(runs))

    def test_it_recovers_from_a_replug_and_restore_from_a_kill(self) -> None:
        with self.machine.background(USBETH, "--chip", self.bed.chip) as driver:
            self.wait_driven()
            self.bed.near.run("lab-replug", "eth0", "rtl8153a")
            wait_until("a replug", lambda: self.lab.emulator()["connection"] > 1)
            self.bed.wait_for_ping(FAR_IPV4)
            self.assertEqual(kernels_interface(), "")
            driver.kill()
        self.usbeth("restore")
        self.wait_given_back()

    def test_without_run_the_journal_stays_out_of_flash(self) -> None:
        self.machine.shell("mkdir /var; mv /run /var")
        self.addCleanup(self.machine.shell, "rm -rf /run; mv /var/run /; rmdir /var")
        self.usbeth("tune")
        self.assertFalse(inside("/run").exists())
        self.usbeth("restore")
        self.assertFalse(is_tuned())

    def test_alone_the_launcher_says_what_it_lacks(self) -> None:
        self.machine.run("cp", USBETH, "/tmp/alone")
        self.assertIn("beside the archive's lib", self.machine.attempt("/tmp/alone").stderr)
