"""What `cmake --install` leaves."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from bed import BUILD
from commands import command_names


class Installed(unittest.TestCase):
    def setUp(self) -> None:
        self.prefix = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # A component has a manifest of its own, so that of a real install stays.
        options: list[str | Path] = ["--component", "usbeth", "--prefix", self.prefix]
        subprocess.run(["cmake", "--install", BUILD, *options], check=True, capture_output=True)

    def test_each_command_has_a_man_page_with_its_options(self) -> None:
        pages = self.prefix / "share/man/man1"
        expected = {"usbeth.1", *(f"usbeth-{name}.1" for name in command_names())}
        self.assertEqual({page.name for page in pages.iterdir()}, expected)
        self.assertIn(r"\fB\-\-persist\fR", (pages / "usbeth-tune.1").read_text())

    def test_the_udev_rules_are_only_an_example_and_run_nothing(self) -> None:
        (example,) = self.prefix.rglob("*.rules")
        self.assertEqual(example.parent, self.prefix / "share/doc/usbeth/examples")
        rules = example.read_text()
        for vendor, product in ("0bda", "8153"), ("0b95", "1790"), ("2357", "0601"):
            self.assertIn(f'"{vendor}", ATTR{{idProduct}}=="{product}", GROUP="netdev"', rules)
        self.assertNotRegex(rules, "RUN|SYSTEMD")

    def test_bash_completes_commands_options_and_chips(self) -> None:
        script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _usbeth "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}" """
        completion = self.prefix / "share/bash-completion/completions/usbeth"
        for typed, offered in [
            ("re", "report restore"),
            ("tune --pe", "--persist"),
            ("--tap tap0 --em", "--emulate"),
            ("capture --chip a", "ax88179"),
        ]:
            words = [str(completion), str(self.prefix / "bin/usbeth"), *typed.split()]
            output = subprocess.check_output(["bash", "-c", script, *words], text=True)
            self.assertEqual(output, offered + "\n")


if __name__ == "__main__":
    unittest.main()
