"""The build refuses a folder that uses a later one, and no include goes around that."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from samples import TOP


class Layers(unittest.TestCase):
    def configure_with(self, folder: str, uses: str) -> str:
        """Returns the errors of a copy of the project in which the folder also uses that target."""
        copy = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in "bench", "cmake", "drivers", "include", "packaging", "src":
            shutil.copytree(TOP / name, copy / name)
        shutil.copy(TOP / "CMakeLists.txt", copy)
        listing = copy / folder / "CMakeLists.txt"
        listing.write_text(listing.read_text().replace(" USES ", f" USES usbeth::{uses} "))
        options = ["-G", "Ninja", "-DUSBETH_LAB=OFF", "-DUSBETH_TESTS=OFF"]
        done = subprocess.run(
            ["cmake", "-S", copy, "-B", copy / "build", *options], capture_output=True, text=True
        )
        self.assertNotEqual(done.returncode, 0)
        return done.stderr

    def test_a_tool_may_not_use_the_benchmark(self) -> None:
        self.assertIn(
            "top may not use usbeth::result", self.configure_with("src/tools/top", "result")
        )

    def test_the_emulators_may_not_use_the_drivers_code(self) -> None:
        self.assertIn("may use only base and netlink", self.configure_with("src/emu", "net"))

    def test_no_include_leaves_its_folder_by_a_relative_path(self) -> None:
        sources = [path for top in ("src", "bench", "drivers") for path in (TOP / top).rglob("*pp")]
        self.assertGreater(len(sources), 300)
        leaving = [path for path in sources if re.search(r'#include "[^"]*\.\./', path.read_text())]
        self.assertEqual(leaving, [])


if __name__ == "__main__":
    unittest.main()
