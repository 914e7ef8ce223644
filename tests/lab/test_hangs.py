"""A guest that stops responding is reported, with where its cores are."""

import subprocess
import unittest

from bed import BUILD
from namespaces import require_board, require_namespaces


class Hangs(unittest.TestCase):
    def test_a_halted_guest_is_reported(self) -> None:
        # The report takes most of a minute, so the two wait together.
        lab = [str(BUILD / "usbeth-lab"), "run", "--chip=r8153", "--timeout=240"]
        places = {
            "--cpus=1": r"CPU0 is at 0x\w+, in \w*(halt|stop_this_cpu)\w* \(kernel\)$",
            "--board=pi4": r"CPU0 is at 0x\w+, in machine_halt \(kernel\); .*; CPU3 is at",
        }
        runs = [
            subprocess.Popen(
                [*lab, option, "--", "busybox", "halt", "-f"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            for option in places
        ]
        outcomes = [(run.communicate()[1], run.returncode) for run in runs]
        for (errors, status), place in zip(outcomes, places.values(), strict=True):
            self.assertEqual(status, 1, errors)
            self.assertRegex(errors, f"the guest has stopped responding: .*{place}")

    def test_a_reboot_at_fixed_speed_is_no_hang(self) -> None:
        run = subprocess.run(
            [BUILD / "usbeth-lab", "run", "--board=pi4", "--chip=r8153", "--", "reboot", "-f"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.assertEqual(run.returncode, 1, run.stderr)
        self.assertIn("stopped before the command ended (QEMU's exit status is 0)", run.stderr)


if __name__ == "__main__":
    require_namespaces()
    require_board()
    unittest.main(verbosity=2)
