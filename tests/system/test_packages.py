"""The files that scripts/package has made on an x86-64 machine."""

import re
import tarfile
import tempfile
import unittest
from pathlib import Path

from bed import Machine
from busybox_root import newest

host = Machine()


class CrossBuilt(unittest.TestCase):
    def setUp(self) -> None:
        self.native = str(newest("usbeth_*_amd64.deb"))
        self.cross = str(newest("arm64/usbeth_*_arm64.deb"))

    def test_it_is_for_arm64_and_needs_the_same_packages(self) -> None:
        def needs(deb: str) -> set[str]:
            return set(re.sub(r" \(.*?\)", "", host.run("dpkg-deb", "-f", deb, "Depends")).split())

        self.assertEqual(host.run("dpkg-deb", "-f", self.cross, "Architecture"), "arm64\n")
        self.assertEqual(needs(self.cross), needs(self.native))
        self.assertRegex(host.run("dpkg-deb", "-f", self.cross, "Depends"), r"libc6 \(>= 2\.\d+\)")

    def test_only_the_program_differs(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, deb in ("native", self.native), ("cross", self.cross):
            host.run("dpkg-deb", "--raw-extract", deb, str(folder / name))
        # A man page has the month in which it was made.
        differences = host.attempt("diff", "-rq", "-I^.TH", f"{folder}/native", f"{folder}/cross")
        names = [line.split()[1].split("/native/")[-1] for line in differences.stdout.splitlines()]
        self.assertEqual(names, ["DEBIAN/control", "DEBIAN/md5sums", "usr/bin/usbeth"])
        self.assertIn("aarch64", host.run("file", str(folder / "cross/usr/bin/usbeth")))


class Archives(unittest.TestCase):
    def test_both_hold_the_same_files_with_notices_and_are_roots(self) -> None:
        listings = []
        for machine in "x86_64", "aarch64":
            with tarfile.open(newest(f"usbeth-*-{machine}.tar.gz")) as archive:
                self.assertEqual({(file.uid, file.mode & 0o022) for file in archive}, {(0, 0)})
                listings.append({name.partition("/")[2] for name in archive.getnames()})
        self.assertEqual(listings[0], listings[1])
        for notice in "libc6", "libusb-1.0-0", "libjs-chart.js", "common/LGPL-2.1":
            self.assertIn(f"licenses/{notice}", listings[0])


if __name__ == "__main__":
    unittest.main()
