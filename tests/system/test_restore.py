"""However usbeth ends, and whoever runs it, the machine can be had back as it was.

These tests start usbeth themselves. The lab has an RTL8153 as eth0 and an AX88179 as eth1.
"""

import contextlib
import json
import mmap
import os
import signal
import socket
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bed import PATIENCE, Machine, Usbeth, wait_until
from test_takeover import NOBODY_READING, USBETH, TakeoverTest

JOURNALS = Path("/run/usbeth/journal")
CAP_NET_ADMIN = 1 << 12


@dataclass(frozen=True)
class Slot:
    """One of the lab's USB ports, and the adapter in it."""

    chip: str
    port: str
    interface: str
    tap: str
    far: str
    network: str

    @property
    def device(self) -> Path:
        return Path("/sys/bus/usb/devices", self.port)

    @property
    def link_power(self) -> Path:
        return Path(f"/sys/bus/usb/devices/2-0:1.0/usb2-port{self.port[-1]}/usb3_lpm_permit")

    def driver(self) -> str:
        return "".join(link.resolve().name for link in self.device.glob("*.0/driver"))

    def name(self) -> str:
        return "".join(folder.name for folder in self.device.glob("*.0/net/*"))

    def emulator(self) -> Any:
        return json.loads(Machine().run("lab-emulator"))[self.interface]


REALTEK = Slot("r8153", "2-1", "eth0", "tap0", "far", "198.18.0")
ASIX = Slot("ax88179", "2-2", "eth1", "tap1", "far1", "198.19.0")
BOTH = REALTEK, ASIX


class Driver(Usbeth):
    def __init__(self, slot: Slot, *prefix: str) -> None:
        super().__init__("--chip", slot.chip, tap=slot.tap, prefix=prefix)

    def privileges(self) -> list[tuple[int, ...]]:
        """For each thread."""
        keys = "CapEff", "CapPrm", "CapBnd", "CapInh", "CapAmb", "NoNewPrivs"
        threads = [
            dict(line.split(":", 1) for line in status.read_text().splitlines())
            for status in Path(f"/proc/{self.process.pid}/task").glob("*/status")
        ]
        return [tuple(int(thread[key], 16) for key in keys) for thread in threads]


class Emulated(Driver):
    def __init__(self, *options: str) -> None:
        Usbeth.__init__(self, "--chip", "r8153", "--emulate", "wire", *options)


class RestoreTest(TakeoverTest):
    def keep(self, driver: Driver) -> Driver:
        self.enterContext(driver)
        self.addCleanup(lambda: print(driver.log(), end="", file=sys.stderr))
        return driver

    def start(self, *slots: Slot) -> list[Driver]:
        drivers = [self.keep(Driver(slot)) for slot in slots]
        for driver in drivers:
            driver.wait_for("link up")
        return drivers

    def restore(self, *prefix: str, status: int = 0) -> Any:
        done = self.bed.near.attempt(*prefix, USBETH, "restore", "--json")
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def reach(self, *slots: Slot) -> None:
        for slot in slots:
            self.bed.wait_for_ping(f"{slot.network}.2")

    def tearDown(self) -> None:
        """Leaves each adapter on the kernel's driver, with its name and its IPv4 address."""
        self.doCleanups()
        self.assertEqual(list(JOURNALS.glob("*")), [])
        self.assertEqual([slot.link_power.read_text() for slot in BOTH], ["u1_u2\n"] * 2)
        for slot in BOTH:
            wait_until(f"an interface on port {slot.port}", slot.name)
        bare = [slot for slot in BOTH if not self.bed.link(slot.name())["addr_info"]]
        if bare:
            self.bed.near.ip(
                *(f"link set {slot.name()} name was-{slot.interface}" for slot in bare),
                *(f"link set was-{slot.interface} name {slot.interface} up" for slot in bare),
                *(f"address add {slot.network}.1/24 dev {slot.interface}" for slot in bare),
            )


class Killed(RestoreTest):
    def tap_state(self, tap: str) -> Any:
        details = self.bed.near.ip_json("-details", "link", "show", tap)[0]["linkinfo"]
        return self.settings(tap), details, self.bed.near.run("ethtool", tap)

    def test_restore_returns_two_adapters_a_persistent_tap_and_settings(self) -> None:
        self.change(
            "link set eth0 down; link set eth0 name lan0 mtu 1400 address 02:00:00:00:00:09 up; "
            "route add 10.1.0.0/16 via 198.18.0.2 table 7; tuntap add tap0 mode tap; "
            "address add 192.0.2.1/24 dev tap0",
            "link del tap0; link set lan0 down; link set lan0 name eth0 mtu 1500 up",
        )
        before = self.settings("lan0"), self.settings("eth1"), self.tap_state("tap0")
        drivers = self.start(*BOTH)
        running = self.restore()
        self.assertEqual((running["restored"], len(running["running"])), ([], 4), running)
        self.reach(*BOTH)
        for driver in drivers:
            driver.stop(signal.SIGKILL)
        self.assertEqual([slot.driver() for slot in BOTH], ["", ""])

        # As the rig leaves it when killed. It can be undone only once eth1 is back.
        file = {"path": "/sys/class/net/eth1/gro_flush_timeout", "value": "77"}
        body = json.dumps(
            [{"time": 0, "half_undone": False, "change": {"Setting": {"FileValue": file}}}]
        )
        version = Machine().run(USBETH, "--version").split()[1]
        journal = JOURNALS / f"net{Path('/proc/self/ns/net').stat().st_ino}-bench.undo"
        journal.parent.mkdir(exist_ok=True)
        journal.write_text(f"usbeth-journal {version} {zlib.crc32(body.encode()):08x}\n{body}")

        self.assertEqual(len(self.restore()["restored"]), 6)
        after = self.settings("lan0"), self.settings("eth1"), self.tap_state("tap0")
        self.assertEqual(after, before)
        self.assertEqual(Path("/sys/class/net/eth1/gro_flush_timeout").read_text(), "77\n")
        self.reach(*BOTH)
        self.assertEqual(self.bed.near.run(USBETH, "restore"), "nothing to restore\n")

    def test_a_new_start_carries_on_and_deleting_the_tap_gives_back_the_original(self) -> None:
        route = "10.2.0.0/16 via 198.18.0.2"
        self.change(f"route add {route}", f"route del {route}")
        before = self.settings("eth0")
        self.start(REALTEK)[0].stop(signal.SIGKILL)
        (second,) = self.start(REALTEK)
        self.assertEqual(self.settings("tap0"), before)
        self.reach(REALTEK)
        self.bed.near.ip("link del tap0")
        self.assertEqual(second.process.wait(PATIENCE), 0)
        self.assertEqual(self.settings("eth0"), before)

    def test_without_a_sound_journal_the_kernel_still_gets_the_adapters(self) -> None:
        for driver in self.start(*BOTH):
            driver.stop(signal.SIGKILL)
        (JOURNALS / "port-2-2.undo").unlink()
        damaged = JOURNALS / "port-2-1.undo"
        damaged.write_bytes(damaged.read_bytes()[:-40])
        report = self.restore(status=1)
        self.assertIn(f"{damaged} is damaged", report["failed"][0])
        self.assertEqual([slot.driver() for slot in BOTH], ["r8152", "ax88179_178a"])
        damaged.unlink()
        for slot in BOTH:
            slot.link_power.write_text("u1_u2")


class Running(RestoreTest):
    def test_too_small_a_usbfs_budget_is_refused_with_the_fix(self) -> None:
        budget = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
        self.addCleanup(budget.write_text, budget.read_text())
        budget.write_text("1")
        line = self.refusal("--chip", "r8153", "--rx-urbs", "64", "--rx-urb-size", "32768")
        self.assertIn("need 3 MiB and usbfs allows 1", line)
        self.assertIn(f"echo 4 | sudo tee {budget}", line)

    def test_so_is_a_budget_that_another_program_has_used_up(self) -> None:
        node = os.open("/dev/bus/usb/001/001", os.O_RDWR)
        self.addCleanup(os.close, node)
        with contextlib.ExitStack() as held:
            for _ in range(62):
                held.enter_context(mmap.mmap(node, 256 << 10))
            self.assertIn("other programs hold too much", self.refusal("--chip", "r8153"))

    def test_every_thread_gives_up_privileges_and_a_moved_tap_is_still_followed(self) -> None:
        driver = self.keep(Emulated("--rt-priority", "1"))
        driver.wait_for("driving")
        self.assertEqual(os.sched_getscheduler(driver.process.pid), os.SCHED_FIFO)
        self.assertGreater(len(driver.privileges()), 1)
        self.assertEqual(set(driver.privileges()), {(CAP_NET_ADMIN,) * 3 + (0, 0, 1)})
        with self.bed.near.background("unshare", "--net", "sh", "-c", "echo; exec sleep 60") as box:
            assert box.stdout and box.stdout.readline()
            self.bed.near.ip(f"link set tap0 netns {box.pid}")
            Machine("nsenter", "--net", "-t", str(box.pid)).ip("link set tap0 mtu 20000")
            driver.wait_for("cannot do MTU 20000")

    def test_clients_can_neither_steer_without_the_right_nor_stall_traffic(self) -> None:
        (driver,) = self.start(REALTEK)
        stats = *NOBODY_READING, USBETH, "stats", "--json"
        refused = self.bed.near.attempt(*stats, "--probes", "on")
        self.assertEqual(refused.returncode, 1)
        self.assertIn("only root and the driver's own user", refused.stderr)
        # None of them reads a reply, or hangs up.
        for request in (None, b"", b"stats", b"\xff\0" * 30000, b"probes") * 8:
            client = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            client.connect("\0usbeth/tap0")
            if request is not None:
                client.send(request)
        self.reach(REALTEK)
        self.assertIs(json.loads(self.bed.near.run(*stats))["probes"]["on"], False)
        self.assertEqual(driver.stop(), 0)

    def test_a_user_who_holds_the_sockets_name_neither_stops_it_nor_is_believed(self) -> None:
        impostor = """if True:
            import socket
            server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            server.bind("\\0usbeth/tap0")
            server.listen()
            print(flush=True)
            for client, _ in iter(server.accept, None):
                if client.recv(256):
                    client.send(b'+{"pid": 1}')
        """
        near = self.bed.near
        with near.background(*NOBODY_READING, sys.executable, "-c", impostor) as squatter:
            assert squatter.stdout and squatter.stdout.readline()
            asked = near.attempt(USBETH, "stats", "--tap", "tap0", "--json")
            self.assertEqual((asked.returncode, asked.stdout), (1, ""))
            self.assertIn("neither root, you nor the owner", asked.stderr)
            self.assertEqual(self.restore()["running"], [])
            (driver,) = self.start(REALTEK)
            self.assertIn("another user holds the socket", driver.log())
            for prefix in (), NOBODY_READING:
                stats = json.loads(near.run(*prefix, USBETH, "stats", "--json"))
                self.assertEqual(stats["pid"], driver.process.pid)
            self.assertEqual(driver.stop(), 0)

    def receives(self, slot: Slot) -> bool:
        """Whether frames from the cable get into the chip."""

        def tally() -> tuple[int, int]:
            counters = slot.emulator()["counters"]
            return counters["drops.rx_stopped"], counters["drops.rx_no_link"]

        before = tally()
        Machine(slot.far).attempt("ping", "-bqc3", "-i0.01", "-W0.01", f"{slot.network}.255")
        return tally() == before

    def test_the_receiver_is_stopped_on_every_exit_but_a_kill(self) -> None:
        # With no driver to go back to, the chip stays as usbeth leaves it.
        for slot in BOTH:
            (slot.device / f"{slot.port}:1.0/driver/unbind").write_text(f"{slot.port}:1.0")
        for ending in signal.SIGQUIT, None, signal.SIGKILL:
            for slot, driver in zip(BOTH, self.start(*BOTH), strict=True):
                if ending is None:
                    self.bed.near.ip(f"link del {slot.tap}")
                    driver.process.wait(PATIENCE)
                status = driver.stop(ending or signal.SIGTERM)
                killed = ending == signal.SIGKILL
                self.assertEqual((status, self.receives(slot)), (-9 * killed, killed), slot)
        self.restore()
        self.assertEqual([slot.driver() for slot in BOTH], ["", ""])
        self.restore()


class Unplugged(RestoreTest):
    def test_root_takes_only_the_same_adapter_again_and_can_exit_without_it(self) -> None:
        (driver,) = self.start(REALTEK)
        self.assertEqual(set(driver.privileges()), {(CAP_NET_ADMIN,) * 3 + (0, 0, 1)})
        self.assertEqual(REALTEK.link_power.read_text(), "0\n")
        self.bed.near.run("lab-fault", "eth0", "unplug")
        REALTEK.link_power.write_text("u1_u2")  # as when its hub is replugged with it
        driver.wait_for("link up", 2)
        self.reach(REALTEK)
        self.assertEqual(REALTEK.link_power.read_text(), "0\n")

        self.bed.near.run("lab-replug", "eth0", "rtl8153b")
        self.addCleanup(self.replug_the_first)
        wait_until("the kernel to take the other", lambda: REALTEK.driver() == "r8152")
        index = self.bed.link(self.wait_for_name())["ifindex"]
        self.assertIn("another usbeth has port 2-1", self.refusal("--chip", "r8153"))
        self.assertEqual(driver.stop(), 0)
        other = self.bed.link(REALTEK.name())
        self.assertEqual((other["ifindex"], other["addr_info"]), (index, []))
        self.assertEqual(driver.log().count("link up"), 2)

    def wait_for_name(self) -> str:
        wait_until("an interface", REALTEK.name)
        return REALTEK.name()

    def replug_the_first(self) -> None:
        self.bed.near.run("lab-replug", "eth0", "rtl8153a")
        release = REALTEK.device / "bcdDevice"
        wait_until("its return", lambda: Machine().attempt("cat", str(release)).stdout == "3000\n")

    def test_under_udevd_a_user_and_root_both_get_their_adapters_again(self) -> None:
        self.renew_interface()
        rules = Path("/run/udev/rules.d/99-test.rules")
        rules.parent.mkdir(parents=True, exist_ok=True)
        rules.write_text('SUBSYSTEM=="usb", ATTR{idVendor}=="0bda", OWNER="65534"\n')
        control = Path("/run/udev/control")
        self.addCleanup(control.unlink, missing_ok=True)
        self.enterContext(self.bed.near.background("/lib/systemd/systemd-udevd"))
        wait_until("udevd", control.exists)
        os.chown(f"/dev/bus/usb/002/{int((REALTEK.device / 'devnum').read_text()):03}", 65534, 0)
        Path("/dev/net/tun").chmod(0o666)
        runtime = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/run")))
        os.chown(runtime, 65534, 0)
        self.change("tuntap add tap0 mode tap user 65534; link set tap0 up", "link del tap0")
        before = self.settings("eth1")

        nobody = "env", f"XDG_RUNTIME_DIR={runtime}", *NOBODY_READING
        user, root = self.keep(Driver(REALTEK, *nobody)), self.keep(Driver(ASIX))
        for slot, driver in zip(BOTH, (user, root), strict=True):
            driver.wait_for("link up")
            self.bed.near.run("lab-fault", slot.interface, "unplug")
        self.assertIn("cannot switch USB link power management off", user.log())
        self.assertEqual(len(list(runtime.glob("usbeth/journal/*.undo"))), 2)
        self.assertEqual(user.privileges()[0][:2], (0, 0))
        self.bed.near.ip("address add 198.18.0.1/24 dev tap0")
        for driver in user, root:
            driver.wait_for("link up", 2)
        self.reach(*BOTH)
        probes = self.bed.near.run(*nobody, USBETH, "stats", "--tap=tap0", "--json", "--probes=on")
        self.assertIs(json.loads(probes)["probes"]["on"], True)
        self.bed.near.run(USBETH, "stats", "--tap=tap0")  # root believes the TAP's owner

        self.assertEqual((user.stop(), root.stop()), (0, 0))
        self.assertEqual((REALTEK.driver(), self.settings("eth1")), ("r8152", before))
        self.assertEqual(list(runtime.glob("usbeth/journal/*")), [])
        wait_until("udevd to name the interface", lambda: REALTEK.name().startswith("enx"))
