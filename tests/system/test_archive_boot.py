"""The archive from boot: under BusyBox's init and mdev, under OpenRC, and with a mock of procd."""

import contextlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bed import BUILD, wait_until
from busybox_root import FOLDER, ROOT, inside, libraries_of
from installing import write
from test_archive import BusyBoxTest, is_tuned, kernels_interface, untune

RUN = "/usr/lib/usbeth/usbeth-run"
# Only what the init script uses of OpenWrt's rc.common and procd.
RC_COMMON = """. "$1"
procd_open_instance() { instance=$1; }
procd_set_param() { if [ "$1" = command ]; then shift; "$@" & echo $! >"/run/$instance.pid"; fi; }
procd_close_instance() { :; }
case $2 in
  start) start_service >/dev/null 2>&1 && service_started ;;
  stop) kill $(cat /run/*.pid) ;;
esac
"""


class InstalledArchive(BusyBoxTest):
    def install(self) -> str:
        """Returns its advice."""
        write(inside("/etc/usbeth/eth0.conf"), "# Mine\nUSBETH_OPTIONS=--chip r8153 \\\n --wait")
        self.addCleanup(self.machine.run, f"{FOLDER}/install", "--remove")
        return self.machine.run(f"{FOLDER}/install")

    def driver(self) -> str:
        return self.machine.attempt("pidof", "usbeth").stdout.strip()

    def wait_stopped(self) -> None:
        self.wait_given_back()
        wait_until("its end", lambda: self.machine.attempt("pidof", "usbeth-run").returncode != 0)


class BusyBoxInit(InstalledArchive):
    @contextlib.contextmanager
    def booted(self, line: str) -> Iterator[None]:
        write(inside("/etc/inittab"), f"{line}\n")
        command = "unshare", "--pid", "--kill-child", *self.machine.prefix, "init"
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as init:
            try:
                yield
            finally:
                init.kill()

    def test_the_printed_line_drives_and_starts_again_after_a_crash(self) -> None:
        with self.booted(self.install().splitlines()[-1].strip().replace("eth1", "eth0")):
            self.wait_driven()
            first = self.driver()
            self.machine.run("kill", "-KILL", first)
            wait_until("the hand-back", kernels_interface)
            wait_until("a new start", lambda: not kernels_interface())
            self.wait_driven()
            self.machine.shell("kill $(pidof usbeth-run)")
            self.wait_stopped()

    def test_options_stay_text_and_wrong_ones_are_not_tried_again(self) -> None:
        self.install()
        for options, complaint in [
            ("--chip '$(touch /tmp/ran) *'", "$(touch /tmp/ran) *"),
            ('"--chip r8153 --rx-urbs `touch`"', "`touch`"),
        ]:
            write(inside("/etc/usbeth/eth0.conf"), f"USBETH_OPTIONS={options}\n")
            done = self.machine.attempt(RUN, "eth0")
            self.assertEqual(done.returncode, 2, done)
            self.assertIn(complaint, done.stderr)
        self.assertFalse(inside("/tmp/ran").exists())

    def test_a_file_from_windows_is_read_and_a_mistyped_line_is_named(self) -> None:
        self.install()
        for text, complaint in [
            ('\ufeff# Mine\r\nUSBETH_OPTIONS="--rx-urbs \\\r\n many"\r\n', "--rx-urbs: .*many"),
            ("\ufeffUSBETH_OPTIONS = --rx-urbs 'many\nLANG=C\n", "--rx-urbs: .*many"),
            ("USBETH_BUFFERS=plenty\n", "USBETH_BUFFERS: .*plenty"),
            ("--chip r8153\n", r"line 1 \(--chip r8153\) would be ignored"),
        ]:
            write(inside("/etc/usbeth/eth0.conf"), text)
            done = self.machine.attempt("timeout", "10", RUN, "eth0")
            self.assertEqual(done.returncode, 2, done)
            self.assertRegex(done.stderr, complaint)


class MockOfProcd(InstalledArchive):
    def test_the_tap_is_there_when_start_returns_and_remove_leaves_only_settings(self) -> None:
        write(inside("/etc/rc.common"), RC_COMMON)
        self.machine.shell("mkdir -p /etc/init.d /lib/upgrade/keep.d /usr/lib /usr/sbin")
        self.assertIn("service usbeth enable", self.install())
        self.machine.run("/etc/init.d/usbeth", "start")
        self.assertTrue(Path("/sys/class/net/eth0/tun_flags").exists())
        self.wait_driven()
        self.machine.run("/usr/lib/usbeth/install", "--remove")
        self.wait_stopped()
        left = self.machine.shell("find /etc /lib /usr ! -type d | sort")
        self.assertEqual(left.split(), ["/etc/rc.common", "/etc/usbeth/eth0.conf"])


class OpenRc(InstalledArchive):
    """Debian's, which brings its C library into the root."""

    def setUp(self) -> None:
        super().setUp()
        unpacked = BUILD / "openrc"
        for folder in "bin", "sbin", "lib", "usr/lib":
            shutil.copytree(unpacked / folder, inside(folder), dirs_exist_ok=True)
        for program in "sbin/openrc-run", "sbin/supervise-daemon":
            for library in libraries_of(unpacked / program):
                inside(library).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(library, inside(library))
        permit = next(Path("/lib").glob("*/security/pam_permit.so"))
        shutil.copy(permit, inside("/lib"))
        rules = (f"{kind} required /lib/pam_permit.so\n" for kind in ("auth", "account", "session"))
        write(inside("/etc/pam.d/other"), "".join(rules))
        inside("/var/log").mkdir(parents=True)
        inside("/var/run").symlink_to("/run")
        self.addCleanup(
            lambda: print(self.machine.shell("cat /var/log/* || true"), file=sys.stderr)
        )
        write(inside("/run/openrc/softlevel"), "default")
        write(inside("/etc/passwd"), "root:x:0:0::/:/bin/sh\n")
        for name in "localmount", "networking":
            provides = "depend() { provide net; }" if name == "networking" else ""
            script = f"{provides}\nstart() {{ ls /sys/class/net/eth0/ >/run/{name}.saw; }}\n"
            write(inside(f"/etc/init.d/{name}"), f"#!/sbin/openrc-run\n{script}")
            inside(f"/etc/init.d/{name}").chmod(0o755)
        self.machine.shell("mkdir -p /etc/runlevels/default; rc-update add networking default")

    def test_it_starts_after_the_network_or_early_before_it(self) -> None:
        self.assertIn("rc-update add usbeth.eth1", self.install())
        for service, early in ("usbeth.eth0", False), ("usbeth-early.eth0", True):
            log = self.machine.shell(
                f"ln -s usbeth /etc/init.d/{service}; rc-update add {service} default;"
                "rc-update -u; openrc default 2>&1"
            )
            self.assertIn(f"Starting {service}", log)
            self.wait_driven()
            self.assertEqual("tun_flags" in inside("/run/networking.saw").read_text(), early)
            self.machine.run("rc-service", service, "status")
            self.machine.run("rc-service", service, "stop")
            self.assertEqual(kernels_interface(), "eth0", "it stopped before the hand-back")
            self.wait_stopped()
            self.machine.shell(f"rc-update del {service} default; rc-service networking stop")


class Replug(InstalledArchive):
    """Last, as it leaves the interface without addresses."""

    def test_local_d_tunes_at_boot_and_mdev_on_replug(self) -> None:
        settings = "SUBSYSTEM=net;.* 0:0 600 @touch /run/mine\n"
        write(inside("/etc/mdev.conf"), settings)
        inside("/etc/local.d").mkdir()
        self.install()
        self.assertIn("rc-update add local", self.machine.run("usbeth", "tune", "--persist"))
        untune()
        self.machine.run("/etc/local.d/usbeth-tune.start")
        self.assertTrue(is_tuned())

        # A /dev of its own, as mdev resets the modes of all nodes.
        mdev = "mount -t tmpfs dev /dev; mknod /dev/null c 1 3; exec mdev -df"
        with self.machine.background("unshare", "-m", "sh", "-c", mdev) as daemon:
            wait_until("mdev", Path(f"/proc/{daemon.pid}/root/dev/zero").exists)
            self.bed.near.run("lab-replug", "eth0", "rtl8153a")
            wait_until("the unplug", lambda: not is_tuned())
            wait_until("tuning after the replug", is_tuned)
            wait_until("the user's own rule", (ROOT / "run/mine").exists)
            wait_until("its end", lambda: not self.driver())
        self.machine.run("usbeth", "restore")
        self.assertFalse(is_tuned())
        self.assertEqual(inside("/etc/mdev.conf").read_text(), settings)
