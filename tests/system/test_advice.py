"""Causes a fault, carries out what `usbeth doctor` advises, and sees the finding go.

The lab has two cores and threaded interrupts. `Sample` has the adapter on USB 2, and `Each` on
USB 3 with a disk beside it.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import patch_files
from bed import BUILD, FAR_IPV4, NEAR_IPV4, NEAR_IPV6, BedTest, Machine, Usbeth, wait_until
from test_care import NOBODY, ask, interrupt

SHELL = Machine("env", f"PATH={BUILD}:{os.environ['PATH']}")


def complaints() -> dict[str, Any]:
    """The notes and problems by topic, and under "first" the likeliest cause."""
    report = ask("doctor")
    found = {each["topic"]: each for each in report["findings"] if each["level"] != "ok"}
    return found | {"first": report["likeliest_cause"]}


def device() -> Path:
    (path,) = Path("/sys/bus/usb/devices").glob("[12]-1")
    return path


def driver() -> str:
    return ",".join(path.resolve().name for path in device().glob("*/net/*/device/driver"))


class AdviceTest(BedTest):
    def carry_out(self, finding: Any) -> str:
        print(f"{finding['topic']}: {finding['fact']}: {finding['fix']}")
        return SHELL.shell(finding["command"].replace("ADDRESS", FAR_IPV4))

    def cure(self, *topics: str) -> None:
        found = complaints()
        for topic in topics:
            self.carry_out(found[topic])
        self.bed.wait_for_ping(FAR_IPV4)
        self.assertEqual(complaints().keys() & topics, set())

    def wait_for_speed(self, mbit: int) -> None:
        speed = Path("/sys/class/net", self.bed.interface, "speed")
        wait_until("the link", lambda: self.bed.has_carrier() and int(speed.read_text()) == mbit)

    def flap(self, times: int) -> None:
        for _ in range(times):
            self.lab.pull_cable()
            self.bed.near.run("lab-cable", "up")
            wait_until("carrier", self.bed.has_carrier)

    def bring_up(self) -> None:
        wait_until("eth0", self.bed.link)
        self.bed.near.ip(
            "link set eth0 up",
            f"address replace {NEAR_IPV4}/24 dev eth0",
            f"address replace {NEAR_IPV6}/64 dev eth0 nodad",
        )
        self.bed.wait_online()

    def replug(self, variant: str = "rtl8153a") -> None:
        def number() -> str | None:
            with contextlib.suppress(OSError, ValueError):
                return (device() / "devnum").read_text() if driver() else None
            return None

        before = number()
        self.bed.near.run("lab-replug", variant)
        wait_until("the new adapter", lambda: number() not in (before, None))
        self.bring_up()


class Sample(AdviceTest):
    def test_each_setting_is_mended_by_its_command_and_tune_is_advised_only_once(self) -> None:
        (device() / "power/control").write_text("auto")
        Path("/sys/module/usbcore/parameters/usbfs_memory_mb").write_text("1")
        self.bed.near.run("tc", "qdisc", "add", "dev", "eth0", "root", "pfifo")
        self.addCleanup(self.bed.near.run, "tc", "qdisc", "del", "dev", "eth0", "root")
        self.addCleanup(ask, "restore")
        self.bed.near.run("ethtool", "-s", "eth0", "advertise", "0x2")
        self.wait_for_speed(10)

        found = complaints()
        self.assertEqual((found["first"]["topic"], found["first"]["level"]), ("link", "problem"))
        self.assertNotIn("USB 3", json.dumps(found))
        mended = "link", "autosuspend", "usbfs-memory", "rps", "qdisc"
        for topic in mended:
            self.carry_out(found[topic])
        self.wait_for_speed(1000)
        found = complaints()
        self.assertEqual(found.keys() & mended, set())
        self.assertNotIn("usbeth tune", json.dumps(found))
        self.assertEqual(found["first"]["topic"], "usb-speed")

    def test_an_adapter_that_keeps_recovering_comes_first(self) -> None:
        with self.bed.driven_by_usbeth() as usbeth:
            for count in 1, 2:
                self.bed.inject("stall")
                self.bed.wait_for_ping(FAR_IPV4)
                wait_until("a recovery", lambda n=count: usbeth.stats()["recoveries"] >= n)  # type: ignore[misc]
            first = complaints()["first"]
            self.assertEqual((first["topic"], first["level"]), ("recoveries", "problem"))
            self.assertIn("stall", first["fact"])
            self.assertIn("cured by", self.carry_out(first))


class Each(AdviceTest):
    def setUp(self) -> None:
        super().setUp()
        self.replug()  # so that its counters start at zero
        self.addCleanup(ask, "restore")

    def test_a_link_that_flaps(self) -> None:
        self.assertNotIn("carrier", complaints())
        self.bed.near.run("ethtool", "--set-eee", "eth0", "eee", "on")
        self.flap(5)
        first = complaints()["first"]
        self.assertEqual((first["topic"], first["level"]), ("carrier", "problem"))
        self.carry_out(first)
        self.assertIsNone(complaints()["carrier"]["command"])
        self.replug()
        self.assertNotIn("carrier", complaints())
        with self.bed.driven_by_usbeth():
            self.assertNotIn("carrier", complaints())
            self.flap(5)
            self.assertIn("dropped 5 times", complaints()["first"]["fact"])

    def test_a_recovery_is_not_taken_for_a_bad_cable(self) -> None:
        with self.bed.driven_by_usbeth() as usbeth:
            for count in 2, 3, 4:
                self.bed.inject("phy-off")
                usbeth.wait_for("link up", count)
            found = complaints()
        self.assertEqual(found["first"]["topic"], "recoveries")
        self.assertNotIn("carrier", found)

    def test_a_transmit_timeout_of_the_kernels_driver(self) -> None:
        self.assertNotIn("recoveries", complaints())
        timeouts = Path("/sys/class/net/eth0/queues/tx-0/tx_timeout")
        self.bed.inject("tx-hang")

        def timed_out() -> bool:
            self.bed.near.attempt("ping", "-nq", "-c2000", "-l2000", "-s1", "-w1", FAR_IPV4)
            return int(timeouts.read_text()) > 0

        self.bed.near.run("ip", "link", "set", "eth0", "txqueuelen", "1")
        wait_until("a timeout", timed_out)
        self.assertIn("timed out", complaints()["recoveries"]["fact"])
        self.replug()
        self.assertNotIn("recoveries", complaints())

    def test_damaged_frames(self) -> None:
        with self.bed.driven_by_usbeth() as usbeth:
            self.assertNotIn("errors", complaints())

            def damaged() -> bool:
                self.bed.inject("corrupt-rx")
                self.bed.far.attempt("ping", "-nq", "-c8", "-i0.05", "-W0.1", NEAR_IPV4)
                return bool(usbeth.stats()["rx"]["malformed_urbs"] >= 10)

            wait_until("ten damaged transfers", damaged)
            self.assertEqual(complaints()["errors"]["level"], "problem")

    def test_no_link(self) -> None:
        self.bed.near.ip("link set eth0 down")
        self.cure("link")
        self.lab.pull_cable()
        wait_until("the state to follow", lambda: self.bed.link()["operstate"] == "DOWN")
        self.assertEqual(
            complaints()["first"]["fix"], "check the cable, and the port at its far end"
        )
        self.bed.near.run("lab-cable", "up")

    def test_a_slow_far_end_is_not_blamed_on_a_setting(self) -> None:
        self.bed.near.run("ethtool", "-s", "eth0", "advertise", "0x2c")
        self.bed.near.run("lab-cable", "up", "100")
        self.addCleanup(self.bed.near.run, "lab-cable", "up", "2500")
        self.wait_for_speed(100)
        self.assertIn("use a gigabit port", complaints()["first"]["fix"])
        self.bed.near.run("lab-cable", "up", "1000")
        self.wait_for_speed(1000)
        self.assertNotIn("link", complaints())

    def test_a_link_that_is_set_slow(self) -> None:
        for variant, top in ("rtl8156", 2500), ("rtl8152", 100), ("rtl8153a", 1000):
            self.replug(variant)
            self.bed.near.shell("ethtool -s eth0 autoneg off speed 10 duplex half")
            self.wait_for_speed(10)
            self.carry_out(complaints()["link"])
            self.wait_for_speed(top)
            self.assertEqual(complaints().keys() & {"link", "usb-speed"}, set())
        with Usbeth("--speed", "100", tap=None) as usbeth:
            usbeth.wait_for("link up: 100 ")
            self.carry_out(complaints()["link"])
            usbeth.wait_for("link up: 1000 ")
            self.assertNotIn("link", complaints())

    def test_a_generic_configuration(self) -> None:
        for variant, state in ("rtl8156", "the generic cdc_ncm"), ("rtl8153a", "has no driver"):
            self.replug(variant)
            (device() / "bConfigurationValue").write_text("2")
            found = complaints()["chip"]
            self.assertIn(state, found["fact"])
            self.carry_out(found)
            wait_until("r8152", lambda: driver() == "r8152")
            self.assertNotIn("chip", complaints())

    def test_a_driver_that_is_not_loaded(self) -> None:
        self.addCleanup(self.bed.near.run, "modprobe", "r8153_ecm")
        self.bed.near.run("modprobe", "--remove", "r8153_ecm", "r8152")
        self.carry_out(complaints()["chip"])
        wait_until("r8152", lambda: driver() == "r8152")
        self.assertNotIn("chip", complaints())

    def test_no_driver(self) -> None:
        Path("/sys/bus/usb/drivers/r8152/unbind").write_text(f"{device().name}:1.0")
        self.carry_out(complaints()["first"])
        self.assertEqual(driver(), "r8152")
        (device() / "bConfigurationValue").write_text("-1")
        self.assertEqual(complaints()["first"]["fix"], "replug it")
        self.replug()
        self.assertNotIn("chip", complaints())

    def test_a_chip_that_no_other_driver_knows_gets_no_command(self) -> None:
        for variant in "rtl8157", "rtl8153-unknown":
            self.replug(variant)
            found = complaints()
            self.assertIsNone(found["chip"]["command"])
            self.assertEqual(found.keys() & {"firmware", "link"}, set())

    def test_where_r8152_lacks_the_id_the_benchmark_decides(self) -> None:
        self.replug("rtl8156")
        (device() / "bConfigurationValue").write_text("2")
        wait_until("cdc_ncm", lambda: driver() == "cdc_ncm")
        self.bring_up()
        aliases = Path("/lib/modules", os.uname().release, "modules.alias")
        Path("/tmp/aliases").write_text("alias usb:v0BDAp8153d*dc*dsc*dp*ic*isc*ip*in* r8152\n")
        self.bed.near.run("mount", "--bind", "/tmp/aliases", str(aliases))
        found = complaints()["chip"]
        self.bed.near.run("umount", str(aliases))
        self.assertIn("slower at requests", found["fix"])
        found["command"] += " --workload tcp-rx --seconds 0.5 --repeats 1 --no-trace"
        found["command"] += " --output /tmp/a.json"
        self.carry_out(found)
        runs = json.loads(Path("/tmp/a.json").read_text())["runs"]
        self.assertGreaterEqual({run["driver"] for run in runs}, {"kernel", "usbeth"})
        self.assertEqual({run["status"] for run in runs}, {"ok"})

    def test_firmware(self) -> None:
        """The guest has no apt, so the test does the package's work."""
        self.addCleanup(shutil.rmtree, "/lib/firmware/rtl_nic")
        patch_files.install("rtl8153b-2")  # another chip's
        self.assertIn("not installed", complaints()["firmware"]["fact"])
        patch_files.path_of("rtl8153a-4").write_bytes(bytes(100))
        self.assertIn("damaged", complaints()["firmware"]["fact"])
        patch_files.install("rtl8153a-4")
        for variant in "rtl8153a", "rtl8153a-1":  # the second takes none
            self.replug(variant)
            self.assertNotIn("firmware", complaints())

    def test_no_tun_module(self) -> None:
        self.bed.near.run("modprobe", "--remove", "tun")
        self.cure("permissions")

    def test_no_access(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        program = shutil.copy(BUILD / "usbeth", folder)
        findings = json.loads(Machine(*NOBODY).run(program, "doctor", "--json"))["findings"]
        fixes = [each["fix"] for each in findings if each["topic"] == "permissions"]
        self.assertIn("run usbeth with sudo: sudo usbeth doctor", fixes)
        self.assertNotIn("permissions", complaints())

    def test_rules_that_name_the_old_interface(self) -> None:
        self.bed.near.ip("rule add iif eth0 lookup 7")
        self.addCleanup(self.bed.near.ip, "rule del iif eth0 lookup 7")
        with self.bed.driven_by_usbeth("--force"):
            self.assertIn("without --tap", complaints()["firewall"]["fix"])
        with Usbeth("--chip", "r8153", tap=None) as usbeth:
            usbeth.wait_for("link up")
            self.assertNotIn("firewall", complaints())

    def test_a_shared_interrupt(self) -> None:
        self.cure("sharing")

    def test_a_shaper_is_left_alone(self) -> None:
        self.bed.near.run("tc", "qdisc", "add", "dev", "eth0", "root", "htb")
        self.assertNotIn("qdisc", complaints())

    @contextlib.contextmanager
    def stuck_interrupt(self) -> Iterator[None]:
        affinity = interrupt() / "smp_affinity_list"
        affinity.write_text("0")
        self.bed.wait_online()  # the thread follows at the next interrupt
        self.bed.near.run("mount", "--bind", "-o", "ro", str(affinity), str(affinity))
        try:
            yield
        finally:
            self.bed.near.run("umount", str(affinity))

    def test_an_interrupt_that_will_not_move(self) -> None:
        with self.stuck_interrupt():
            self.cure("affinity")
            self.assertNotIn("usbeth tune", json.dumps(complaints()))
            ask("restore")
            with self.bed.driven_by_usbeth():
                self.assertNotIn("affinity", complaints())


class Limits(BedTest):
    def test_top_and_doctor_see_a_full_wire(self) -> None:
        """Any host can fill 10 Mbit/s for some half of a second."""
        self.lab.plug_cable(10)
        self.addCleanup(self.lab.plug_cable, 2500)

        def top() -> tuple[Any, ...]:
            line = ask("top", "--count=1", "--interval=0.5")
            return line["link_mbit"], line["usb_mbit"], line["limit"]

        def doctor() -> str:
            return "".join(f["fact"] for f in ask("doctor")["findings"] if f["topic"] == "limit")

        self.assertEqual((top(), doctor()), ((10, 5000, None), ""))
        with self.bed.near.background("iperf3", "-c", FAR_IPV4, "-R", "-u", "-b12M", "-t100"):
            wait_until("top to see it", lambda: top() == (10, 5000, "wire"))
            wait_until(
                "doctor to see it", lambda: "wire is full, at a link of only 10 " in doctor()
            )
