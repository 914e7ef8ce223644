"""A unit drives only the adapter that it is named for, with the options that were meant."""

import json
import shutil
from pathlib import Path

from bed import BUILD, FAR_IPV4, Machine, Usbeth, wait_until
from installing import EXAMPLES, UNITS, unit_log, write
from test_installed import UNIT, InstalledTest

USBETH = "/usr/local/bin/usbeth"


class Names(InstalledTest):
    """The lab's one adapter is eth0, and is of the chip that the example names."""

    def setUp(self) -> None:
        super().setUp()
        options = (EXAMPLES / "eth1.conf").read_text().rstrip()
        write("/etc/usbeth/eth1.conf", f"{options} --firmware none\n")
        shutil.copy("/usr/local/lib/systemd/system/usbeth-early@.service", UNITS)
        self.system.run("systemctl", "daemon-reload")

    def test_the_units_of_an_absent_adapter_leave_another_alone(self) -> None:
        for unit in "usbeth@eth1", "usbeth-early@eth1":
            write("/run/units.log", "")
            self.start(unit)
            self.assertEqual(self.interface(), "eth0")
            self.assertIn("waiting for an adapter called eth1", unit_log())
            self.system.run("systemctl", "stop", unit)

    def test_without_wait_that_is_an_error(self) -> None:
        write("/etc/usbeth/wan.conf", "USBETH_OPTIONS=--uplink\n")
        done = self.bed.near.attempt("timeout", "20", USBETH, "unit", "wan")
        self.assertEqual((done.returncode, self.interface()), (1, "eth0"))
        self.assertIn("is called wan", done.stderr)

    def test_an_early_tap_that_is_deleted_ends_the_wait(self) -> None:
        with Usbeth("--port", "9-9", "--early", tap="eth1") as usbeth:
            usbeth.wait_for("waiting for")
            self.bed.near.ip("link del eth1")
            self.assertEqual(usbeth.process.wait(20), 0)


class Files(InstalledTest):
    def complaint(self) -> str:
        """What the unit logs, as it ends for wrong usage."""
        write("/run/units.log", "")
        self.addCleanup(self.system.attempt, "systemctl", "stop", UNIT)
        self.assertNotEqual(self.system.attempt("systemctl", "start", UNIT).returncode, 0)
        self.assertEqual(self.show("ExecMainStatus"), "2", unit_log())
        self.system.run("systemctl", "reset-failed", UNIT)
        return unit_log()

    def test_one_that_systemd_reads_as_empty_stops_the_unit(self) -> None:
        for text, cause in [
            ("\ufeffUSBETH_OPTIONS=--port 9-9\n", "byte-order mark"),
            ("export USBETH_OPTIONS=--port 9-9\n", "`export`"),
            ("USBETH_OPTION=--port 9-9\n", "sets USBETH_OPTION but"),
        ]:
            write("/etc/usbeth/tap0.conf", text)
            self.assertRegex(self.complaint(), f"/etc/usbeth/tap0.conf: .*{cause}")
            self.assertEqual(self.interface(), "eth0")

    def test_without_systemd_usbeth_gets_the_same_words(self) -> None:
        """It names those that it does not know."""
        for text in [
            '# a\r\n LANG=C\nUSBETH_OPTIONS = a\\\\ b \'c "d\' e\\\n f"g h" $i ${j} `k` # l \r\n',
            'USBETH_OPTIONS=no\n;\nUSBETH_OPTIONS="a\\"b c\\" \\$d \\e\n f" \'g\\\\h\' \'i j',
        ]:
            write("/etc/usbeth/tap0.conf", text)
            done = self.bed.near.attempt(USBETH, "unit", "tap0")
            self.assertIn("not expected", done.stderr)
            self.assertIn(done.stderr, self.complaint())


class Upgrade(InstalledTest):
    def run_script(self, name: str, action: str) -> None:
        script = str(BUILD / "packaging/debian" / name)
        self.system.run("env", "PATH=/usr/local/bin:/usr/bin", "sh", script, action, "0.1.0")

    def test_the_package_restores_first_and_then_drives_and_tunes_again(self) -> None:
        write("/etc/usbeth/tap0.conf", "USBETH_OPTIONS=--firmware none --no-window-clamp\n")
        Path("/run/systemd/system").mkdir(exist_ok=True)
        rule = Path("/etc/udev/rules.d/90-usbeth-tune.rules")
        threaded = Path("/sys/class/net/eth0/threaded")
        self.addCleanup(self.system.run, USBETH, "restore")
        self.system.run(USBETH, "tune", "--persist")
        saved = rule.read_text()
        self.start(UNIT)

        self.run_script("preinst", "upgrade")
        self.assertEqual(list(Path("/run/usbeth/journal").iterdir()), [])
        self.assertEqual((rule.read_text(), threaded.read_text()), (saved, "0\n"))

        self.run_script("postinst", "configure")
        self.assertEqual(json.loads(Machine().run(USBETH, "stats", "--json"))["tap"], "tap0")
        self.system.run("systemctl", "stop", UNIT)
        wait_until("the tuning", lambda: threaded.read_text() == "1\n")
        self.bed.wait_for_ping(FAR_IPV4)
